"""Limits, guarantees, and taking lent capacity back."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import wait_until
from scheduling import SLEEP, enqueue, items, kinds, refusal, start, stop, the_node

pytestmark = pytest.mark.slow(on="kubernetes")

# Stays after SIGTERM until the file is there.
LINGER = "trap 'echo saving; until [ -e %s ]; do sleep 0.05; done; exit' TERM; echo up; sleep 600"


@pytest.fixture
def admin(make_site):
    """In the groups speech and vision, which both lie within lab."""
    admin = make_site(containers=False, config={"stop_grace": "1m"}).admin
    admin.api("POST", "/groups", {"name": "lab"})
    for name in ("speech", "vision"):
        admin.api("POST", "/groups", {"name": name, "parent": "lab", "members": ["admin"]})
    return admin


def set_quota(admin, **rule):
    return admin.api("PATCH", "/quotas", rule).json


def test_limits_bind_at_every_level_and_change_live(admin):
    set_quota(admin, group="lab", max_gpus=5)
    set_quota(admin, group="vision", max_gpus="3", max_job_gpus=2)
    first = start(admin, gpus=3)
    assert admin.job(first)["group"] == "speech"
    assert "at most 2 GPUs in one job" in refusal(admin, 400, group="vision", gpus=3)
    assert "group: " in refusal(admin, 403, group="lab")
    start(admin, group="vision", gpus=2)
    waiting = enqueue(admin, 'group "lab" is using 5 of its 5', gpus=1)
    lab, vision = items(admin, "/quotas")
    assert (lab["used"]["gpus"], lab["running"], lab["queued"]) == (5, 2, 1)
    assert (vision["used"]["gpus"], vision["max_gpus"], vision["max_cpus"]) == (2, 3, None)

    assert set_quota(admin, group="lab", max_gpus=None, max_running=3)["max_gpus"] is None
    admin.wait(waiting, "running")
    fourth = enqueue(admin, "running 3 of its 3")
    admin.api("DELETE", "/quotas?group=lab")
    admin.wait(fourth, "running")


def test_a_job_is_charged_to_the_group_that_its_pool_allows(admin):
    admin.api("POST", "/pools", {"name": "eyes", "gpu_indexes": [0], "groups": ["vision"]})
    assert admin.job(admin.submit(SLEEP, pool="eyes"))["group"] == "vision"
    assert "only for the groups vision" in refusal(admin, 403, pool="eyes", group="speech")


def test_the_limit_of_queued_jobs_holds_under_concurrent_submissions_and_restarts(admin):
    finished = admin.wait(admin.submit("true"))["id"]
    set_quota(admin, user="admin", max_queued=7)

    def submit(_):
        return admin.api("POST", "/jobs", {"command": "true", "begin": "1h"}, any).status

    with ThreadPoolExecutor(24) as threads:
        statuses = sorted(threads.map(submit, range(48)))
    assert statuses == [201] * 7 + [429] * 41
    assert "7 queued jobs" in admin.api("POST", f"/jobs/{finished}/restart", status=429).message
    stop(admin, finished + 1)
    admin.api("POST", f"/jobs/{finished}/restart")


def lend_everything(admin):
    """Returns a job of speech that holds what is guaranteed to vision, and how to let it leave."""
    leave = admin.site.share / "leave"
    set_quota(admin, group="vision", guaranteed_gpus=4)
    start(admin, gpus=4)
    borrower = start(admin, LINGER % leave, gpus=4, preemptible=True)
    admin.wait_for_output(borrower, "up")
    return borrower, leave


def test_only_a_preemptible_job_borrows_a_guarantee(admin):
    set_quota(admin, group="vision", guaranteed_gpus=4)
    start(admin, gpus=4)
    enqueue(admin, "guarantees", gpus=1)
    start(admin, gpus=1, preemptible=True)


def test_a_guarantee_is_reclaimed_with_grace_and_the_victim_keeps_its_place(admin):
    borrower, leave = lend_everything(admin)
    later = enqueue(admin, "GPUs", gpus=4, preemptible=True)
    owner = admin.submit(SLEEP, group="vision", gpus=4)
    admin.wait_for_output(borrower, "saving")
    leaving = admin.job(borrower)
    assert (leaving["state"], leaving["cause"]) == ("stopping", "preempted")
    assert f"job {owner}" in leaving["reason"]
    assert admin.job(owner)["state"] == "pending"

    leave.touch()
    assert admin.wait(owner, "running")["workers"] == leaving["workers"]
    assert "reclaiming" in kinds(admin, owner)
    assert (admin.job(borrower)["state"], admin.job(borrower)["attempt"]) == ("pending", 2)
    stop(admin, owner)
    admin.wait(borrower, "running")
    assert admin.job(later)["state"] == "pending"
    attempts = [each for each in items(admin, "/history") if each["job"] == borrower]
    assert [each["cause"] for each in attempts] == ["preempted", None]


def test_a_victim_that_its_owner_stops_stays_stopped(admin):
    borrower, _ = lend_everything(admin)
    owner = admin.submit(SLEEP, group="vision", gpus=4)
    admin.wait(borrower, "stopping")
    assert stop(admin, borrower)["state"] == "stopped"
    admin.wait(owner, "running")


def test_a_crash_in_mid_preemption_loses_nothing_and_usage_equals_what_runs(admin):
    borrower, leave = lend_everything(admin)
    set_quota(admin, group="lab", max_running=10)
    owner = admin.submit(SLEEP, group="vision", gpus=3)
    admin.wait_for_output(borrower, "saving")
    admin.site.kill()
    admin.site.start()
    assert [quota["used"]["gpus"] for quota in items(admin, "/quotas")] == [8, 0]

    leave.touch()
    admin.wait(owner, "running")
    assert kinds(admin, borrower).count("stopping") == 1
    wait_until(lambda: admin.job(borrower)["attempt"] == 2)
    admin.site.kill()
    admin.site.start()
    assert [quota["used"]["gpus"] for quota in items(admin, "/quotas")] == [7, 3]
    live = [
        card for job in items(admin, "/jobs?state=running") for card in job["workers"][0]["gpus"]
    ]
    assert sorted(live) == [card["id"] for card in the_node(admin)["gpus"] if not card["free"]]


def test_members_see_the_quotas_that_bind_them_and_those_go_with_their_subject(site):
    admin, alice = site.admin, site.add_user("alice")
    admin.api("POST", "/groups", {"name": "lab"})
    admin.api("POST", "/groups", {"name": "other"})
    admin.api("POST", "/groups", {"name": "team", "parent": "lab", "owners": ["alice"]})
    for subject in ({"group": "lab"}, {"group": "other"}, {"user": "alice"}, {"user": "admin"}):
        set_quota(admin, **subject, max_gpus=2)
    assert [each["group"] or each["user"] for each in items(alice, "/quotas")] == ["lab", "alice"]
    alice.api("PATCH", "/groups/team", {"parent": None}, 403)
    assert admin.api("PATCH", "/groups/team", {"weight": 2}).json["parent"] == "lab"

    def homes():
        quotas = admin.api("GET", "/policy").json["policy"]["quotas"]
        return {each.get("group") or each["user"]: each.get("home") for each in quotas}

    assert homes() == {"lab": None, "other": None, "admin": None, "alice": "team"}
    admin.api("DELETE", "/groups/team")
    admin.api("DELETE", "/groups/other")
    assert homes() == {"lab": None, "admin": None, "alice": None}
    admin.api("DELETE", "/users/alice")
    site.stop()
    site.start()
    assert homes() == {"lab": None, "admin": None}
