"""The numbers that a job reports of itself."""

import re

import pytest
from gangs import await_file
from harness import wait_until

pytestmark = pytest.mark.slow(on="kubernetes")

# Step N has the values N, printed as `a` and appended as `b`.
REPORT = """report() {
    for n in $(seq $1 $2); do
        printf '\\r 1%%|#| 1/9 [00:01]berth: step=%d total_steps=40 a=%d\\n' $n $n
        printf '{"step": %d, "b": %d}\\r\\n' $n $n >> "$BERTH_METRICS_FILE"
    done
}
"""


def curves(user, job):
    items = user.json("curves", job)
    return {
        curve["name"]: list(zip(curve["steps"], curve["values"], strict=True)) for curve in items
    }


def up_to(last):
    return dict.fromkeys("ab", [(n, n) for n in range(1, last + 1)])


def test_numbers_survive_restarts_and_a_retry_and_go_with_their_job(any_site, admin):
    marks = [any_site.share / name for name in ("second", "third", "written", "end")]
    script = f"""{REPORT}
    [ $BERTH_ATTEMPT = 2 ] && report 25 40 && exit
    report 1 10; {await_file(marks[0])}
    report 11 20; {await_file(marks[1])}
    report 21 30; touch {marks[2]}; {await_file(marks[3])}; exit 1"""
    job = admin.submit(script, retries=1)
    wait_until(lambda: curves(admin, job) == up_to(10), "the first numbers")
    any_site.stop()
    any_site.start()
    assert curves(admin, job) == up_to(10)
    assert "[#######  " in admin.berth("show", job).stdout
    assert re.search(r"running .* 25%\]$", admin.berth("ls").stdout)

    marks[0].touch()
    any_site.kill_agent()
    wait_until(lambda: curves(admin, job) == up_to(20), "numbers through a new agent")
    any_site.kill()
    marks[1].touch()
    wait_until(marks[2].exists, "numbers while the server is away")
    any_site.start()
    wait_until(lambda: curves(admin, job) == up_to(30), "numbers through a new server")

    marks[3].touch()
    done = {"step": 40, "total_steps": 40, "expected_end_at": None, "values": {"a": 40, "b": 40}}
    assert admin.wait(job)["progress"] == done
    assert curves(admin, job) == up_to(40)
    assert "numbers" not in [event["kind"] for event in admin.events(job)]
    assert admin.api("GET", "/jobs?fields=progress").json["items"] == [{"progress": done}]
    assert re.search(
        r"^a +2 +40 +10.5 +30.5$", admin.berth("curves", job, "--points", 2).stdout, re.M
    )
    admin.berth("rm", job)
    wait_until(lambda: not list(any_site.state.glob("logs/*")), "the files to go")


def test_a_running_job_has_an_expected_end_and_odd_files_do_no_harm(any_site, admin):
    secret = any_site.share / "other"
    secret.write_text("linked=1\n")
    script = f"""f=$BERTH_METRICS_FILE
    case $BERTH_RANK in
    0) ln -s {secret} $f;;
    1) mkfifo $f;;
    2) truncate -s 1T $f; printf '\\nhuge=1\\n' >> $f;;
    3) n=0; while [ ! -e {secret}.end ]; do
           echo step=$((n += 1)) total_steps=100000 loss=nan >> $f; sleep 0.1
       done;;
    esac"""
    job = admin.submit(script, workers=4, memory="128M")
    wait_until(lambda: (admin.job(job)["progress"] or {}).get("expected_end_at"), "an estimate")
    assert re.search(r"Expected end: .*, in about \d+h", admin.berth("show", job).stdout)
    secret.with_suffix(".end").touch()
    ended = admin.wait(job)
    assert ended["state"] == "succeeded"
    assert ended["progress"]["values"] == {"loss": None, "huge": 1}
    (remark,) = (event for event in admin.events(job) if event["kind"] == "numbers")
    assert remark["message"].startswith("worker 2: a line of $BERTH_METRICS_FILE was skipped")
