"""kill -9 of the server or the agent, at any point, changes nothing for a job."""

import contextlib
import http.client
import itertools
import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from gangs import await_file
from harness import has_exited, wait_until
from services import COMMAND, await_service, client_of

KILLS = {"local": 12, "kubernetes": 6}
MODES = pytest.mark.parametrize("containers", [True, False], ids=["containers", "single-user"])


def numbered(count):
    return "".join(f"{n}\n" for n in range(1, count + 1))


def assert_ran_undisturbed(user, job, exit_code, log):
    state = "failed" if exit_code else "succeeded"
    seen = user.wait(job, state)
    assert (seen["exit_code"], seen["attempt"]) == (exit_code, 1), seen
    assert user.log(job) == log
    kinds = [event["kind"] for event in user.events(job) if event["kind"] != "reserved"]
    assert kinds == ["pending", "starting", "running", state]


def submit_until_acknowledged(site, key, script):
    def attempt():
        with contextlib.suppress(OSError, http.client.HTTPException):
            spec, headers = {"command": script, "gpus": 1}, {"Idempotency-Key": key}
            answer = site.admin.api("POST", "/jobs", spec, status=any, headers=headers)
            return answer.status < 300 and answer.json["id"]
        return None

    return wait_until(attempt, "a submission to be acknowledged")


def submit_until_told(site, chance, enough):
    """Returns (job, exit code, lines) for each job. Each notes in the share that it has run."""
    jobs = []
    while not enough.wait(chance.uniform(0.02, 0.12) * site.slowness):
        exit_code, lines = chance.choice([0, 0, 3]), chance.choice([0, 1, 400, 4000])
        script = (
            f"echo $BERTH_JOB_ID >> {site.share}/runs; for n in $(seq {lines}); do echo $n; "
            f"case $n in *00) sleep 0.01; esac; done; exit {exit_code}"
        )
        jobs.append((submit_until_acknowledged(site, f"key-{len(jobs)}", script), exit_code, lines))
    return jobs


def crash(site, victim):
    if victim == "server":
        site.kill()
        site.start()
    else:
        agent = site.agent_pid()
        site.kill_agent()
        wait_until(lambda: site.agent_pid() != agent, "a new agent")


@pytest.mark.slow(on="kubernetes")
@MODES
@pytest.mark.parametrize("victim", ["server", "agent"])
def test_kills_at_random_points_lose_repeat_and_disturb_nothing(make_site, victim, containers):
    seed = int(os.environ.get("BERTH_SEED", "1"))
    site = make_site(containers=containers)
    (site.share / "runs").touch()
    (site.share / "runs").chmod(0o666)
    chance, enough = random.Random(seed), threading.Event()
    pace = 0.005 * site.slowness
    steady = site.admin.submit(
        f"n=0; until [ -e {site.share}/end ]; do n=$((n+1)); echo $n; sleep {pace}; done; "
        f"echo $n > {site.share}/count"
    )
    with ThreadPoolExecutor() as pool:
        submitting = pool.submit(submit_until_told, site, random.Random(-seed - 1), enough)
        try:
            for _ in range(KILLS[site.engine]):
                time.sleep(chance.uniform(0, 0.4))  # Chooses the point; nothing depends on it.
                crash(site, victim)
        finally:
            enough.set()
    jobs = submitting.result()

    for job, exit_code, lines in jobs:
        assert_ran_undisturbed(site.admin, job, exit_code, numbered(lines))
    runs = sorted(map(int, (site.share / "runs").read_text().split()))
    assert runs == [job for job, _, _ in jobs]
    (site.share / "end").touch()
    site.admin.wait(steady)
    assert_ran_undisturbed(site.admin, steady, 0, numbered(int((site.share / "count").read_text())))
    assert len(site.admin.json("ls")) == len(jobs) + 1
    wait_until(lambda: not any((site.agent_folder() / "workers").iterdir()), "the spools to go")


@MODES
def test_an_exit_during_an_outage_is_recorded_once(make_site, containers):
    site = make_site(containers=containers)
    job = site.admin.submit(f"seq 5; {await_file(site.share / 'go')}; seq 6 50000; exit 9")
    site.admin.wait_for_output(job, "5\n")
    launcher, agent = site.launcher_pid(), site.agent_pid()

    site.kill()
    if site.engine == "local":
        wait_until(lambda: has_exited(agent), "the agent to follow the server")
    (site.share / "go").touch()
    wait_until(lambda: has_exited(launcher), "the job to end")

    for _ in range(2):
        site.start()
        assert_ran_undisturbed(site.admin, job, 9, numbered(50000))
        site.kill()


@pytest.mark.slow(on="kubernetes")
def test_a_job_prints_on_while_the_agent_is_frozen(any_site, admin):
    go, done = any_site.share / "go", any_site.share / "done"
    job = admin.submit(f"{await_file(go)}; seq 1000000; touch {done}")
    admin.wait(job, "running")
    agent = any_site.agent_pid()
    os.kill(agent, signal.SIGSTOP)
    try:
        go.touch()
        wait_until(done.exists, "the job to print everything")
    finally:
        any_site.kill_agent()
    assert_ran_undisturbed(admin, job, 0, numbered(1000000))


@pytest.mark.slow(on="kubernetes")
def test_a_job_can_be_entered_and_stopped_after_a_crash(any_site):
    job = any_site.admin.submit(["sleep", "600"])
    any_site.admin.wait(job, "running")
    crash(any_site, "server")
    assert any_site.admin.berth("exec", job, "--", "echo", "inside").stdout == "inside\n"
    any_site.admin.berth("stop", job)
    assert any_site.admin.wait(job, "stopped")["attempt"] == 1


def test_a_killed_launcher_fails_its_job_and_keeps_the_output(any_site, admin):
    job = admin.submit("echo so far; exec sleep 600")
    admin.wait_for_output(job, "so far\n")
    os.kill(any_site.launcher_pid(), signal.SIGKILL)
    admin.wait(job, "failed")
    assert admin.log(job) == "so far\n"


def replace_services_until_cut_off(user, made):
    """Makes one after another, and removes each once the next is acknowledged."""
    with contextlib.suppress(OSError, http.client.HTTPException):
        for number in itertools.count():
            user.api("POST", "/services", {"name": f"s{number}", "command": COMMAND})
            made.append(f"s{number}")
            if number:
                user.api("DELETE", f"/services/s{number - 1}")


@pytest.mark.slow
def test_a_service_that_was_being_made_is_absent_or_serves(site):
    chance = random.Random(int(os.environ.get("BERTH_SEED", "1")))
    for _ in range(KILLS[site.engine]):
        with ThreadPoolExecutor() as pool:
            making = pool.submit(replace_services_until_cut_off, site.admin, made := [])
            try:
                wait_until(made.copy, "a first service")
                time.sleep(chance.uniform(0, 0.05))  # Chooses the point.
            finally:
                site.kill()
        making.result()
        admin = site.start().admin
        names = [each["name"] for each in admin.api("GET", "/services").json["items"]]
        assert made[-1] in names and len(names) <= 2
        for name in names:
            await_service(admin, name, state="running", ready=1)
            assert client_of(admin, name).fetch().status == 200
            admin.api("DELETE", f"/services/{name}")
    wait_until(lambda: not any((site.agent_folder() / "workers").iterdir()), "the spools to go")
