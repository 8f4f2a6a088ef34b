"""Who goes first, what a job waits for, and its time limit."""

import pytest
from harness import wait_until
from scheduling import SLEEP, enqueue, from_now, items, kinds, refusal, start, stop

pytestmark = pytest.mark.slow(on="kubernetes")


@pytest.fixture
def admin(make_site):
    return make_site(containers=False).admin


def order_of_starts(admin, jobs):
    for job in jobs:
        admin.wait(job)
    return sorted(jobs, key=lambda job: admin.job(job)["started_at"])


def test_jobs_start_by_priority_after_the_one_put_first(admin):
    blocker = start(admin, gpus=8)
    priorities = ["normal", "normal", "high", "urgent", "normal"]
    normal, raised, high, urgent, first = jobs = [
        admin.submit("true", gpus=8, priority=priority) for priority in priorities
    ]
    admin.api("PATCH", f"/jobs/{raised}", {"priority": "highest"})
    admin.api("POST", f"/jobs/{first}/first")
    admin.api("POST", f"/jobs/{blocker}/first", status=409)
    admin.site.kill()
    admin.site.start()
    stop(admin, blocker)
    assert order_of_starts(admin, jobs) == [first, urgent, raised, high, normal]


def test_the_queue_lists_jobs_as_they_then_start_and_names_only_the_visible(site):
    admin, ada = site.admin, site.add_user("ada")
    admin.api("POST", "/groups", {"name": "lab", "members": ["ada"]})
    admin.api("PATCH", "/pools/default", {"order": "round-robin"})
    blocker = start(admin, gpus=8, time="1h")
    held = ada.submit("true", begin="1h")
    ada.api("POST", f"/jobs/{held}/hold")
    owners = (admin, admin, ada, ada, admin)
    one, two, hers, her_next, first = jobs = [u.submit("true", gpus=8, time="1h") for u in owners]
    assert [item["job"] for item in items(admin, "/queue")][:2] == [hers, one]
    admin.api("POST", f"/jobs/{first}/first")
    admin.api("PUT", f"/jobs/{two}/shares/lab", {"access": "view"})

    listed = admin.json("queue", "--pool", "default")
    assert [item["position"] for item in listed] == [1, 2, 3, 4, 5, None]
    assert listed[-1]["held"] and "is held" in listed[-1]["reason"]
    expected = [item["expected_start_at"] for item in listed[:5]]
    assert expected == sorted(set(expected)) and expected[0] > from_now(3500)
    seen = items(ada, "/queue")
    assert [item["job"] for item in seen] == [None, hers, None, her_next, two, held]
    assert not any(seen[0][key] for key in ("name", "user", "group", "reason"))
    front = ada.berth("queue", "-n", 2)
    assert "waits for 8 GPUs" in front.stdout and "first 2 of 6" in front.stderr
    assert "no pool" in ada.berth("queue", "--pool", "nope", code=1).stderr

    stop(admin, blocker)
    assert order_of_starts(admin, jobs) == [item["job"] for item in listed[:5]]
    assert admin.api("GET", "/queue").json["total"] == 1


def test_fair_share_remembers_usage_across_a_restart(admin):
    for name in ("busy", "idle"):
        admin.api("POST", "/groups", {"name": name, "members": ["admin"]})
    admin.wait(admin.submit("sleep 0.2", gpus=8, group="busy"))
    node = f"/nodes/{items(admin, '/nodes')[0]['name']}"
    admin.api("POST", f"{node}/cordon")
    busy, idle = (admin.submit("true", gpus=8, group=group) for group in ("busy", "idle"))
    admin.site.stop()
    admin.site.start()
    admin.api("POST", f"{node}/uncordon")
    assert order_of_starts(admin, [busy, idle]) == [idle, busy]


def test_a_large_job_is_reserved_for_and_only_short_jobs_pass_it(admin):
    running = start(admin, gpus=4, time="1h")
    large = admin.submit(SLEEP, gpus=8)
    wait_until(lambda: "reserved" in kinds(admin, large))
    long = enqueue(admin, f"behind job {large}", gpus=1, time="2h")
    assert admin.wait(admin.submit("true", gpus=1, time="10m"))["state"] == "succeeded"
    stop(admin, running)
    admin.wait(large, "running")
    assert admin.job(long)["state"] == "pending"


def test_who_may_give_a_priority_hold_a_job_or_lengthen_it(site):
    admin = site.admin
    owner, member, outsider = map(site.add_user, ("olga", "max", "otto"))
    admin.api("POST", "/groups", {"name": "lab", "owners": ["olga"]})
    admin.api("POST", "/groups", {"name": "team", "parent": "lab", "members": ["max"]})
    admin.api("PATCH", "/pools/default", {"max_time": "4h"})
    job = member.submit(SLEEP, begin="1h", time="1h")
    path = f"/jobs/{job}"

    assert "owner of the job's group" in refusal(member, 403, priority="high")
    member.api("PATCH", path, {"priority": "high"}, 403)
    outsider.api("PATCH", path, {"priority": "normal"}, 404)
    assert "no job" in refusal(outsider, 400, after=[job])
    seen = owner.api("PATCH", path, {"priority": "highest"}).json
    assert (seen["priority"], "spec" in seen, "name" in seen) == ("highest", False, False)
    owner.api("PATCH", path, {"time": "1m"}, 403)
    owner.api("PATCH", path, {"priority": "urgent"}, 403)
    member.api("PATCH", "/users/max", {"urgent": True}, 403)
    assert admin.api("PATCH", "/users/max", {"urgent": True}).json["urgent"]
    member.api("PATCH", path, {"priority": "urgent"})

    member.api("PATCH", path, {"time": "4h"})
    assert "at most 4h" in member.api("PATCH", path, {"time": "5h"}, 403).message
    assert admin.api("PATCH", path, {"time": "5h"}).json["time_limit_s"] == 5 * 3600
    running = start(member, time="10m")
    admin.api("POST", "/windows", {"name": "fans", "start": from_now(3600), "end": from_now(7200)})
    assert "fans" in member.api("PATCH", f"/jobs/{running}", {"time": "2h"}, 403).message

    assert member.api("POST", f"{path}/hold").json["held"]
    assert not member.api("POST", f"{path}/release").json["held"]
    admin.api("POST", f"{path}/hold")
    member.api("POST", f"{path}/hold")
    member.api("POST", f"{path}/release", status=403)
    stop(member, job)
    admin.api("PATCH", path, {"time": "1h"})
    assert member.api("POST", f"{path}/restart").json["held"]


def test_a_held_job_is_passed_over_until_it_is_released(admin):
    blocker = start(admin, gpus=8)
    held, other = (admin.submit("true", gpus=8) for _ in range(2))
    admin.api("POST", f"/jobs/{held}/hold")
    stop(admin, blocker)
    admin.wait(other)
    assert "held" in admin.job(held)["reason"]
    admin.api("POST", f"/jobs/{held}/release")
    assert admin.wait(held)["state"] == "succeeded"


def test_dependencies_start_or_end_the_jobs_that_have_them(admin):
    go = admin.site.share / "go"
    first = start(admin, f"until [ -e {go} ]; do sleep 0.02; done")
    anyhow = enqueue(admin, f"job {first}", "true", after=[first])
    on_success = admin.submit("true", after_success=[first, anyhow])
    on_failure = admin.submit("true", after_failure=first)
    chained = admin.submit("true", after_success=[on_failure])
    cleanup = admin.submit("true", after=[chained])
    admin.site.kill()
    admin.site.start()
    assert admin.job(anyhow)["state"] == "pending"
    go.touch()
    assert order_of_starts(admin, [on_success, anyhow, first]) == [first, anyhow, on_success]
    assert [admin.wait(job)["cause"] for job in (on_failure, chained)] == ["dependency"] * 2
    assert admin.wait(cleanup)["state"] == "succeeded"
    assert admin.job(admin.submit("true", after_failure=[first]))["cause"] == "dependency"

    clone = admin.api("POST", f"/jobs/{on_failure}/clone").json
    assert "after_failure" not in clone["spec"]
    assert admin.wait(clone["id"])["state"] == "succeeded"
    assert admin.api("POST", f"/jobs/{on_failure}/restart").json["cause"] == "dependency"
    admin.api("DELETE", f"/jobs/{first}")
    admin.api("POST", f"/jobs/{on_failure}/restart")
    assert admin.wait(on_failure)["state"] == "succeeded"


def test_a_job_starts_at_its_begin_time_with_nothing_else_to_wake_the_server(admin):
    assert "begin: " in refusal(admin, 400, begin="soon")
    job = admin.wait(admin.submit("true", begin=from_now(0.5)))
    assert job["started_at"] >= job["begin_at"]


def test_a_job_is_warned_and_requeued_at_its_limit(admin):
    job = admin.submit('[ "$BERTH_ATTEMPT" = 2 ] || sleep 600', time="1s", requeue=True)
    assert admin.wait(job)["attempt"] == 2
    assert kinds(admin, job)[2:7] == ["running", "warning", "stopping", "exited", "pending"]


def test_the_limit_of_a_running_job_moves_and_its_warning_with_it(admin):
    script = "trap 'echo warned' USR1; echo up; while :; do sleep 0.05; done"
    job = start(admin, script, time="2h", warn_before="1h", warn_signal="SIGUSR1")
    admin.wait_for_output(job, "up")
    assert "warning" not in kinds(admin, job)
    admin.api("PATCH", f"/jobs/{job}", {"time": "1h1s"})
    admin.wait_for_output(job, "warned")
    admin.api("PATCH", f"/jobs/{job}", {"time": "1s"})
    assert admin.wait(job)["cause"] == "time_limit"
    assert kinds(admin, job).count("warning") == 1


def test_history_pages_through_attempts_and_outlives_jobs(admin):
    retried = admin.wait(admin.submit("false", retries=1, gpus=0.5, preemptible=True))["id"]
    running = start(admin)
    admin.api("DELETE", f"/jobs/{retried}")
    first = admin.api("GET", "/history?limit=1").json
    attempts = first["items"] + items(admin, f"/history?after={first['next']}")
    assert [(each["job"], each["attempt"], each["cause"]) for each in attempts] == [
        (retried, 1, "exit_code"),
        (retried, 2, "exit_code"),
        (running, 1, None),
    ]
    assert (attempts[0]["request"]["gpus"], attempts[0]["preemptible"]) == (0.5, True)
    assert [each["job"] for each in items(admin, "/history?since=2100-01-01T00:00:00Z")] == [
        running
    ]
    assert len(items(admin, "/history?since=1d")) == 3


def test_backfill_cannot_be_lengthened_to_delay_the_job_that_it_passed(site):
    admin, ada = site.admin, site.add_user("ada")
    first = start(ada, gpus=4, time="1h")
    big = enqueue(admin, "8 GPUs", gpus=8)
    short = start(ada, gpus=1, time="10m")
    assert f"ahead of job {big}" in ada.api("PATCH", f"/jobs/{short}", {"time": "2h"}, 403).message
    ada.api("PATCH", f"/jobs/{short}", {"time": "30m"})
    ada.api("PATCH", f"/jobs/{first}", {"time": "2h"})
    admin.api("PATCH", f"/jobs/{short}", {"time": "9h"})
