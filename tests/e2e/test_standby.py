"""An active server and its standby, on a real PostgreSQL."""

import contextlib
import itertools
import os
import signal
import subprocess
import threading

import pytest
from harness import base_environment, wait_until
from machine import free_port
from postgres import running_postgres
from relay import Relay
from standbys import is_active, start_standby, states

# A machine as busy as CI's could miss a lease by itself.
pytestmark = pytest.mark.slow

COUNT_UNTIL_TOLD = "n=0; until [ -e {end} ]; do n=$((n+1)); echo $n; sleep 0.05; done; echo end $n"


class Pair:
    """The first server reaches the database through `link`, and the second directly."""

    def __init__(self, site, postgres, link):
        site.use_postgres(postgres)
        self.postgres, self.link, direct = postgres, link, site.database
        site.port, site.database = free_port(), direct.replace(str(postgres.port), str(link.port))
        site.args = ["--advertise", site.url]
        self.first = site.start()
        self.second = start_standby(site, direct)

    def close(self):
        self.link.silent = False
        lone, other = sorted((self.first, self.second), key=is_active, reverse=True)
        other.kill()
        try:
            lone.close()
        finally:
            print(self.second.log_file.read_text())
            self.first.process = None


@pytest.fixture
def pair(make_site):
    site = make_site(start=False)
    with (
        running_postgres() as postgres,
        Relay(postgres.port) as link,
        contextlib.closing(Pair(site, postgres, link)) as pair,
    ):
        yield pair


@contextlib.contextmanager
def steady_changes(user):
    """Makes secrets by the CLI all the while. Yields the names of those that were acknowledged."""
    acknowledged, over = [], threading.Event()

    def work():
        for name in map("S{}".format, itertools.count()):
            with contextlib.suppress(subprocess.TimeoutExpired):
                if user.berth("secret", "set", name, input="x", code=None).returncode == 0:
                    acknowledged.append(name)
            if over.wait(0.1):
                return

    thread = threading.Thread(target=work)
    thread.start()
    try:
        wait_until(lambda: acknowledged)
        yield acknowledged
    finally:
        over.set()
        thread.join()


def await_more(acknowledged):
    before = len(acknowledged)
    wait_until(lambda: len(acknowledged) > before + 1, "changes to be taken again", timeout=120)


def kill(pair):
    pair.first.kill()


def freeze(pair):
    os.kill(pair.first.process.pid, signal.SIGSTOP)


def partition(pair):
    pair.link.silent = True


@pytest.mark.parametrize("fault", [kill, freeze, partition])
def test_the_standby_takes_over_and_nothing_is_lost(pair, fault):
    old, new, end = pair.first, pair.second, pair.first.share / "end"
    assert [each["state"] for each in old.admin.json("server", "ls")] == ["active", "standby"]
    assert str(old.port) in new.admin.api("GET", "/jobs", status=503).message
    job = old.admin.submit(COUNT_UNTIL_TOLD.format(end=end), gpus=1)
    followed = old.folder / "followed"
    with (
        followed.open("w") as file,
        old.admin.popen("logs", "--follow", job, stdout=file) as follower,
        contextlib.ExitStack() as undo,
    ):
        undo.callback(follower.kill)
        wait_until(followed.read_text, "the first line")
        with steady_changes(old.admin) as acknowledged:
            fault(pair)
            wait_until(lambda: is_active(new), "the standby to take over")
            await_more(acknowledged)
        end.touch()
        follower.wait(60)
    *numbers, last = followed.read_text().splitlines()
    assert numbers == [str(n) for n in range(1, int(last.removeprefix("end ")) + 1)]
    assert new.admin.wait(job, "succeeded")["attempt"] == 1
    assert set(acknowledged) <= {each["name"] for each in new.admin.json("secret", "ls")}
    assert old.admin.run("echo served") == "served\n"

    pair.link.silent = False
    if fault is partition:
        wait_until(lambda: states(new) == {new.port: "active", old.port: "standby"}, "its return")
    else:
        assert old.process.poll() == -signal.SIGKILL
    assert not is_active(old)


def test_a_restart_of_the_database_is_ridden_out(pair):
    admin, end = pair.first.admin, pair.first.share / "end"
    job = admin.submit(COUNT_UNTIL_TOLD.format(end=end))
    admin.berth("server", "ls")
    admin.wait_for_output(job, "1\n")
    for outlasts_the_lease in (False, True):
        with steady_changes(admin) as acknowledged:
            pair.postgres.stop()
            if outlasts_the_lease:
                wait_until(lambda: "stepping down" in pair.first.log_file.read_text())
            pair.postgres.start()
            await_more(acknowledged)
        assert set(acknowledged) <= {each["name"] for each in admin.json("secret", "ls")}
    end.touch()
    admin.berth("wait", job)
    assert admin.json("show", job)["attempt"] == 1
    assert [is_active(pair.first), is_active(pair.second)].count(True) == 1


@pytest.mark.local_only("the same on both engines")
def test_a_database_that_is_wrong_is_refused_without_its_password(postgres, make_site):
    def refusal(site, database):
        command = [*site.command(), "--database", database]
        done = subprocess.run(command, env=base_environment(), capture_output=True, text=True)
        assert done.returncode == 1 and "ss%20word" not in done.stderr, done.stderr
        return done.stderr

    site, other = (make_site(containers=False, start=False) for _ in range(2))
    site.use_postgres(postgres)
    site.start()
    assert "another state folder" in refusal(other, site.database)
    assert "does not exist" in refusal(other, postgres.url("missing"))
    assert "cannot reach" in refusal(other, postgres.url("site0", port=1))
    assert "cannot be read" in refusal(other, "postgresql://berth:p%ss%20word@127.0.0.1/x")
    site.stop()
    assert "the database is empty" in refusal(site, postgres.create_database())
