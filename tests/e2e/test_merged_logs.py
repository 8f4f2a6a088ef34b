"""A gang's output is merged and searched by the server, and its first failure is quoted."""

import subprocess

import pytest
from gangs import await_file
from harness import wait_until

pytestmark = pytest.mark.slow(on="kubernetes")


def take_turns(site, admin, turns):
    """Each turn is a rank and what it prints, once the one before has reached the server."""
    script = "".join(
        f"[ $BERTH_RANK = {rank} ] && {{ {await_file(site.share / str(n))}; printf '{text}'; }}\n"
        for n, (rank, text) in enumerate(turns)
    )
    job = admin.submit(script + await_file(site.share / "end"), workers=3)
    for n, (rank, text) in enumerate(turns):
        (site.share / str(n)).touch()
        path = f"/jobs/{job}/log?worker={rank}"
        wait_until(lambda p=path, t=text: admin.api("GET", p).body.endswith(t.encode()), text)
    return job


def test_lines_are_merged_in_order_of_time(any_site, admin):
    turns = [(2, "first\n"), (0, "half "), (1, "\r1\r2\n"), (0, "whole\n"), (2, "last")]
    job = take_turns(any_site, admin, turns)
    merged = "[2] first\n[0] half whole\n[1] 2\n[2] last\n"
    assert admin.berth("logs", job).stdout == merged
    (any_site.share / "end").touch()
    admin.wait(job, "succeeded")
    assert admin.berth("logs", "-f", job).stdout == merged
    (attempt,) = admin.json("logs", job)
    assert (attempt["attempt"], attempt["output"]) == (1, merged)
    assert all(part["at"] and f"[{part['worker']}] " in merged for part in attempt["parts"])
    for flags in [(), ("-f",)]:
        assert admin.berth("logs", "--tail", 2, *flags, job).stdout == "[1] 2\n[2] last\n"
    assert admin.berth("logs", "--worker", 1, job, text=False).stdout == b"\r1\r2\n"
    assert admin.log(job) == "half whole\n"

    # As the last release stored them.
    for times in any_site.state.glob(f"logs/{job}/*/times"):
        times.unlink()
    assert admin.berth("logs", job).stdout == "[0] half whole\n[1] 2\n[2] first\n[2] last\n"


def test_following_passes_an_unfinished_line_and_outlasts_the_server(any_site, admin):
    go = any_site.share / "go"
    script = f"""
        [ $BERTH_RANK = 0 ] && {{ printf waiting; {await_file(go)}; exit; }}
        seq 1 20000; {await_file(go)}; seq 20001 40000"""
    job = admin.submit(script, workers=3)
    with admin.popen("logs", "-f", job, stderr=subprocess.DEVNULL) as following:
        try:
            lines = [following.stdout.readline() for _ in range(30000)]
            any_site.kill()
            go.touch()
            any_site.start()
            lines += following.stdout.readlines()
        finally:
            following.kill()
    assert len(lines) == 80001 and "[0] waiting\n" in lines[30000:]
    for prefix in ("[1]", "[2]"):
        own = [line for line in lines if line.startswith(prefix)]
        assert own == [f"{prefix} {n}\n" for n in range(1, 40001)]


def test_a_search_covers_every_worker_and_attempt(admin):
    script = """
        echo "Loss a.$BERTH_ATTEMPT"; echo other
        [ $BERTH_RANK$BERTH_ATTEMPT = 11 ] || touch ready; [ $BERTH_ATTEMPT = 2 ] && exit
        [ $BERTH_RANK = 0 ] && exec sleep 600; until [ -e ready ]; do sleep 0.01; done; exit 1"""
    job = admin.wait(admin.submit(script, workers=2, retries=1), "succeeded")["id"]

    def found(*flags, **options):
        return sorted(admin.berth("logs", job, *flags, **options).stdout.splitlines())

    everything = [f"[{rank}] Loss a.{attempt}" for rank in (0, 1) for attempt in (1, 2)]
    assert found("-i", "--grep", r"^loss \w") == everything
    assert found("-f", "--invert", "--grep", "other") == everything
    assert found("--grep", "Loss", "--attempt", 1, "--worker", 1) == ["Loss a.1"]
    assert found("-F", "--grep", "L.ss", code=1) == []
    assert "add --fixed" in admin.berth("logs", job, "--grep", "(", code=1).stderr
    assert "goes with --grep" in admin.berth("logs", job, "-i", code=2).stderr
    for body in [{"cursor": "0-0"}, {"cursor": "1,x"}, {"grep": "a" * 2000}, {"tail": -1}]:
        admin.api("POST", f"/jobs/{job}/log/lines", body, 400)


def test_a_pattern_that_takes_too_long_ends_the_search(admin):
    admin.run("echo " + "a" * 60 + "b")
    assert "takes too long" in admin.berth("logs", 1, "--grep", "(a+)+$", code=1).stderr
    assert admin.berth("logs", 1, "--grep", "a+b").stdout == "a" * 60 + "b\n"


def test_the_first_failure_is_quoted_safely(admin):
    script = r"""
        [ $BERTH_RANK = 1 ] || { trap 'echo bystander; exit 9' TERM; sleep 600 & wait; }
        seq 100; printf '\033[31mValueError\033[0m: \033]0;x\007\n'; exit 3"""
    ran = admin.berth("run", "--workers", 3, "--", "sh", "-c", script, code=3)
    last_lines = [*map(str, range(82, 101)), "ValueError: ?]0;x?"]
    assert admin.job(1)["failure"] == {"worker": 1, "last_lines": last_lines}
    quote = "The last lines of worker 1:\n" + "".join(f"  | {line}\n" for line in last_lines)
    assert ran.stderr.endswith("failed: worker 1: exited with code 3\n" + quote)
    assert admin.berth("wait", 1, code=3).stderr.endswith(quote)
    assert admin.berth("show", 1).stdout.endswith(quote)

    alone = admin.berth("run", "--", "sh", "-c", "echo once; exit 3", code=3)
    assert "once" not in alone.stderr and admin.job(2)["failure"] is None
