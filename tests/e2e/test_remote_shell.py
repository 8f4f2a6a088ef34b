"""The shell from one worker of a gang to another, used as ssh is."""

import hashlib
import os
import shlex

import pytest
from gangs import NODE, await_file, await_output, succeed

pytestmark = pytest.mark.slow(on="kubernetes")


@pytest.fixture(scope="module", params=[True, False], ids=["containers", "plain"])
def containers(request):
    return request.param


@pytest.fixture(scope="module")
def gang(make_module_site, containers):
    """Runs a script in worker 0 of an MPI job, with the workers' names as $0, $1 and $2."""
    admin = make_module_site(containers=containers, nodes=3, simulate=NODE).admin
    job = admin.submit(
        "echo $BERTH_HOSTS; exec sleep 600",
        framework="mpi",
        workers=3,
        gpus=3,
        env={"GREETING": "hello"},
    )
    names = admin.wait_for_output(job, "\n").strip().split(",")

    def run(script, **options):
        return admin.berth("exec", job, "--", "sh", "-c", script, *names, **options)

    return run


def test_it_joins_its_arguments_and_runs_them_as_the_job_there(gang):
    script = """$BERTH_RSH $2 echo '$BERTH_RANK' '$GREETING' 'a  b' "'c  d'" ';' pwd; pwd"""
    said, there, here = gang(script).stdout.splitlines()
    assert (said, there) == ("2 hello a b c  d", here)


def test_it_keeps_the_outputs_apart_and_exits_with_the_commands_code(gang):
    ran = gang("ssh $1 'echo out; echo err >&2; exit 7'", code=7)
    assert (ran.stdout, ran.stderr) == ("out\n", "err\n")


@pytest.mark.parametrize(
    "call",
    [
        "-x $1",
        "-o PasswordAuthentication=no -o StrictHostKeyChecking=no $1 -p 2222 -i key",
        "-2 -a -x -lann $1",
        "-qp22 -tto A=b ann@$1 --",
    ],
)
def test_it_skips_the_options_that_launchers_give_ssh(gang, call):
    assert gang(f"ssh {call} printenv BERTH_RANK").stdout == "1\n"


def test_it_carries_input_whole_and_leaves_it_alone_when_told(gang):
    data = os.urandom(3 << 20)
    assert (
        hashlib.sha256(gang("ssh $1 cat", input=data, text=False).stdout).digest()
        == hashlib.sha256(data).digest()
    )
    assert gang("ssh -n $1 wc -c; cat", input="mine\n").stdout == "0\nmine\n"
    assert gang("ssh $2", input="echo $BERTH_RANK").stdout == "2\n"


def test_no_output_is_lost_when_the_input_goes_unread(gang):
    assert gang("yes | ssh $1 head -c 3000000 /dev/zero | wc -c").stdout == "3000000\n"


def test_it_waits_for_the_output_of_a_background_process(gang):
    assert gang("ssh $1 '(sleep 0.1; echo late) &'").stdout == "late\n"


def test_it_works_from_any_worker_to_any_other(gang):
    assert gang("ssh $1 ssh $2 ssh $0 ssh $0 printenv BERTH_RANK").stdout == "0\n"


def test_more_callers_than_it_serves_at_once_wait_their_turn(gang):
    script = "for n in $(seq 100); do ssh -n $1 'sleep 0.2; echo here' & done; wait"
    assert gang(script).stdout == "here\n" * 100


def test_other_hosts_are_left_to_the_images_ssh(gang):
    assert "elsewhere is not a worker" in gang("$BERTH_RSH elsewhere true", code=255).stderr
    script = """
        cd $(mktemp -d); printf '#!/bin/sh\\necho real "$@"' > ssh; chmod +x ssh
        PATH=${PATH%%:*}:$PWD ssh -p 1 elsewhere true; rm -r $PWD"""
    assert gang(script).stdout == "real -p 1 elsewhere true\n"


def test_a_caller_needs_that_workers_key(gang):
    script = """
        roster=${BERTH_ROSTER-/.berth/socket/roster}; export BERTH_ROSTER=$(mktemp)
        sed -z "s/^key=.*/key=$(printf %032d 0)/" $roster > $BERTH_ROSTER
        ssh $1 echo ran; echo $?; rm $BERTH_ROSTER"""
    ran = gang(script)
    assert ran.stdout == "255\n" and "not this worker's key" in ran.stderr


def test_a_session_outlasts_the_server_and_the_agent(any_site, admin):
    go = any_site.share / "go"
    there = shlex.quote(f"echo before; {await_file(go)}; echo after")
    job = admin.submit(f"ssh ${{BERTH_HOSTS#*,}} {there}", framework="mpi", workers=2)
    await_output(admin, job, [0], "before")
    any_site.kill_agent()
    any_site.kill()
    any_site.start()
    go.touch()
    assert succeed(admin, job) == ["before\nafter\n", ""]
