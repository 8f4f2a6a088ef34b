"""The policy that warns and stops environments. Its arithmetic is in a unit test."""

import pytest
from environments import await_state, inside, shown
from harness import wait_until

pytestmark = pytest.mark.slow(on="kubernetes")


@pytest.fixture
def alice(make_site):
    return make_site(config={"sample_seconds": 0.25}).add_user("alice")


def test_an_idle_one_is_warned_and_stopped_and_work_or_input_keeps_one(alice):
    names = ("working", "typing", "extended", "idle")
    for name in names:
        alice.berth("env", "create", name, "--cpus", 0.1)
    inside(alice, "working", "nohup sh -c 'while :; do :; done' >/dev/null 2>&1 &")
    alice.berth("env", "extend", "extended", "1h")
    assert "at most 1d" in alice.berth("env", "extend", "extended", "2d", code=1).stderr
    policy = ("--idle-after", "4s", "--notice", "2s")
    with (
        alice.popen("env", "exec", "typing", "--", "cat", stdin=-1) as typist,
        alice.popen("env", "exec", "idle", "--", "cat", stdin=-1) as onlooker,
    ):

        def type_until(condition):
            wait_until(lambda: print(file=typist.stdin, flush=True) or condition())

        alice.site.admin.berth("env", "policy", *policy)
        type_until(lambda: shown(alice, "idle")["warning"] == "idle")
        assert shown(alice, "idle")["stops_at"] is None
        assert "idle; stop it" in alice.berth("env", "ls").stdout
        alice.site.admin.berth("env", "policy", "--idle-action", "stop")
        type_until(lambda: shown(alice, "idle")["state"] == "stopped")
        assert [shown(alice, name)["state"] for name in names[:3]] == ["running"] * 3
        typist.stdin.close()
        onlooker.wait(30)

    stopped = shown(alice, "idle")
    assert "idle for over 4s" in stopped["reason"]
    assert any("stops in 2s" in event["message"] for event in alice.events(stopped["job"]))
    started = alice.api("POST", "/environments/idle/start").json
    assert (started["warning"], await_state(alice, "idle", "running")["warning"]) == (None, None)


def test_the_maximum_age_stops_even_one_at_work(alice):
    assert alice.json("env", "policy")["max_age"] is None
    alice.site.admin.berth("env", "policy", "--max-age", "2s")
    alice.berth("env", "create", "dev", "--cpus", 0.1)
    stopped = await_state(alice, "dev", "stopped")
    assert stopped["reason"] == "stopped at the maximum age of 2s"
    assert "warning" in [event["kind"] for event in alice.events(stopped["job"])]
    alice.site.admin.berth("env", "policy", "--unset", "max-age")
    assert alice.json("env", "policy")["max_age"] is None
