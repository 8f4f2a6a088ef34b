"""The same jobs in a real Slurm and in Berth, and what squeue, sinfo and scontrol say of them."""

import contextlib
import ctypes
import difflib
import re
import shlex
import socket

import pytest
from harness import wait_until

from slurm import Desk, real_slurm

CLONE_NEWUTS = 0x04000000

# Each gives its memory, whose default is the site's. {0} is the first one's id. The array is last,
# since in Berth each of its tasks takes an id.
JOBS = [
    "-J a-name-too-long -n2 -c2 --mem=1536M --gres=gpu:a100:2 -t 90 --comment='a b' job.sh x y",
    "-J packed --ntasks-per-node=2 -c3 --mem=1G -t 0:30 -H job.sh",
    "-J after -d afterok:{0} --gpus-per-task=1 -n1 --mem=1G --mail-type=END --wrap true",
    "-J later --begin=2037-01-02T03:04 -t 2-0 --gpus-per-node=1 --mem=1500M --no-requeue job.sh",
    "-J held -H -a 1-9:2,20%2 --gpus=2 --mem-per-cpu=2G -o 'o-%x.txt' -e /tmp/e job.sh",
]
LETTERS = "abcdfghijklmnorstuvwxyzABCDEFHIJKNOPRTWXYZ"
WORDS = "batchflag,derivedec,cpus-per-task,exit_code,maxcpus,ntpernode,numtasks,requeue,restartcnt"
FILES = "stdin:,stdout:|,stderr:|,tres-per-job,tres-per-task:.30,mintime,deadline"
QUERIES = [
    *(
        f"squeue -j {{all}} -S j {flags}"
        for flags in [
            "",
            "-l",
            "-r",
            "-h -t pd",
            "-t R,CG",
            "-n held,later",
            "--noconv -o '%m %.7m|%5m|'",
            "-o " + shlex.quote("|".join(f"%{letter}" for letter in LETTERS)),
            "-o 'ab %i %.3j|%5Tx%.j'",
            f"-O {WORDS}",
            f"-n a-name-too-long,after,later -O '{FILES}'",
            "-O 'jobarrayid:.40,name:.5,state:3|,partition:.'",
            "-n later -o '%S %e %L'",
        ]
    ),
    "squeue -j {all} -S -j,i -o %j",
    "squeue -j {all} -n later,held --start",
    "squeue -j {4}_3",
    "squeue -j 67000000",
    "squeue -j 67000000,67000001",
    "squeue -j abc",
    "squeue -s -j {0} -o '%i|%j|%A|%N|%P'",
    "squeue -t asleep",
    "squeue -w nowhere",
    "squeue -O nope,jobid -j {0}",
    "squeue -o %i -O jobid",
    "squeue --sta",
    "squeue -Z",
    "SLURM_TIME_FORMAT=relative squeue -j {3} -o %S",
    "SLURM_TIME_FORMAT='%a %T' squeue -j {3} -o %S",
    "SQUEUE_FORMAT='%j %t' SQUEUE_STATES=R squeue -j {all}",
    *(
        f"sinfo -p gpu {flags}"
        for flags in [
            "",
            "-l",
            "-N",
            "-s",
            "-R",
            "-Rl",
            "-t idle",
            "-t alloc -h",
            "-s -t down",
            "-N -t idle",
            "-t down -o %D",
            "-t down -o '%P|%c|%m|%z|%C|%G|%f|%l'",
            "-n nowhere",
            "-o '%P|%10R|%.5a|%c|%m|%z|%G|%A|%F|%t|%T|%l|%L|%s|%E|%u|%H|%w|%X|%Y|%Z|%g|%h|%S'",
            "-O partition,gres:.30,statecomplete:10,nodes",
        ]
    ),
    "sinfo -p nope",
    "sinfo -T",
    "scontrol show job {0}",
    "scontrol -o show job {2}",
    "scontrol show jobid={3}",
    "scontrol SHOW JOB {1}",
    "scontrol show job {4}",
    "scontrol show job 67000000",
    "scontrol show job x",
    "scontrol show part gpu",
    "scontrol show node nowhere",
    "scontrol show partition nope",
    "scontrol show hostname 'a[08-10],b,c[1-2]'",
    "scontrol show hostlist t2,t1,t2",
    "scontrol show hostlistsorted t2,t1,t2,a10,a9",
    "scontrol write batch_script {0} -",
    "scontrol show nope",
    "scontrol show",
    "scontrol nope",
]
# What is the site's own, or the moment's. Slurm counts GPUs among the TRES only with a database.
UNEQUAL = [
    (r"\b(UserId|GroupId|Priority|QOS|AllocNode:Sid|PreemptMode)=\S*", r"\1="),
    (r"\b(RunTime|AccrueTime|LastSchedEval)=\S*", r"\1="),
    (r",gres/gpu[^=]*=\d+", ""),
    (r"\b(?!2037)\d{4}-\d\d-\d\dT[\d:]{8}|\w{3} \w{3} [ \d]\d [\d:]{8} \d{4}", "TIME"),
    (r"( R|RUNNING| root) +\d+:\d\d ", r"\1 USED "),
]


def answer(done):
    text = done.stdout + done.stderr.replace("\n\n", "\n")
    for pattern, word in UNEQUAL:
        text = re.sub(pattern, word, text)
    return f"exit {done.returncode}\n{text}"


def be_localhost():
    assert ctypes.CDLL(None).unshare(CLONE_NEWUTS) == 0
    socket.sethostname("localhost")


def give_next(site, job):
    site.sql("DELETE FROM counters WHERE name = 'job'")
    site.sql(f"INSERT INTO counters (name, value) VALUES ('job', {job - 1})")


@pytest.mark.slow
@pytest.mark.local_only("the real Slurm has one node")
def test_the_commands_print_what_slurms_do(make_site):
    """Berth's node, pool, user and ids are given the names that Slurm's have."""
    site = make_site(preexec_fn=be_localhost)
    site.admin.api("POST", "/pools", {"name": "gpu", "nodes": ["localhost"]})
    desk = Desk(site.add_user("root", uid=4321))
    (desk.folder / "job.sh").write_text("#!/bin/sh\nsleep 300\n")

    def ours(line):
        return desk.run("sh", "-c", line, code=None)

    def theirs(line):
        return slurm("sh", "-c", line, code=None)

    def difference(query):
        line = query.format(*ids, all=",".join(map(str, ids)))
        sides = (answer(side(line)).splitlines(keepends=True) for side in (theirs, ours))
        return "".join(difflib.unified_diff(*sides, f"Slurm: {line}", "Berth"))

    ids = []
    with real_slurm(desk.folder) as slurm, contextlib.ExitStack() as closing:
        closing.callback(lambda: slurm("scancel", *ids, code=None))
        for flags in JOBS:
            line = f"sbatch --parsable -p gpu {flags.format(*ids)}"
            ids.append(int(theirs(line).stdout))
            give_next(site, ids[-1])
            # Both write to it, and Slurm's job is root's.
            output = desk.folder / f"slurm-{ids[-1]}.out"
            output.touch()
            output.chmod(0o666)
            assert ours(line).stdout == f"{ids[-1]}\n"
        # Slurm gives reasons only once its scheduler has been round.
        settled = "squeue -h -j {all} -S j -o %r; squeue -h -s -j {0} -o %j"
        with contextlib.suppress(AssertionError):  # What still differs is reported below.
            wait_until(lambda: not difference(settled), timeout=30, pause=0.5)
        differences = "".join(map(difference, QUERIES))
    assert not differences, differences
