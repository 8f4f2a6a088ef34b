"""What a slice costs a training loop, against a process that Berth has nothing to do with.

Two runs of one program differ by more than the target. So several of each kind are started at
once, and take short turns on the card and on the same processors."""

import contextlib
import itertools
import math
import os
import signal
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator

from rig.checks import check, expect, skip_unless
from rig.site import Site, Talker

OVERHEAD_MAX = 0.01
KINDS = "sliced", "watched", "bare"
OF_EACH_KIND, ROUNDS = 6, 6
CATCHING_UP_S = 0.3


class Team:
    """Processes of one kind."""

    def __init__(self, talkers: list[Talker]):
        self.talkers, self.turns = talkers, itertools.count()

    def sweep(self) -> list[float]:
        """Each one's speed in a turn of its own."""
        turn, speeds = next(self.turns), []
        for talker in self.talkers:
            talker.tell(f"go-{turn}")
            speeds.append(talker.hear(f"done-{turn}")["speed"])
        return speeds


@contextlib.contextmanager
def outside_berth(site: Site, arguments: list[str]) -> Iterator[Talker]:
    talker = Talker(site.new_folder())
    command = sys.executable, site.share / "workloads/turns.py", *arguments
    variables = {**site.variables_for(talker), "CUDA_VISIBLE_DEVICES": site.machine.cards[0].uuid}
    with subprocess.Popen(command, env=variables, umask=0) as process:
        try:
            yield talker
        finally:
            process.kill()


@contextlib.contextmanager
def paused(pid: int) -> Iterator[None]:
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)
        time.sleep(CATCHING_UP_S)


def race(inside: Team, outside: Team, agent: int) -> dict[str, list[float]]:
    """Each process's speed over all its turns. The agent's questions to NVML could slow the card
    too, so it rests during the bare ones."""
    sweeps: dict[str, list[list[float]]] = {kind: [] for kind in KINDS}
    for first in range(ROUNDS):
        for kind in (KINDS[(first + i) % len(KINDS)] for i in range(len(KINDS))):
            with paused(agent) if kind == "bare" else contextlib.nullcontext():
                sweeps[kind].append((inside if kind == "sliced" else outside).sweep())
    return {
        kind: [statistics.harmonic_mean(own) for own in zip(*sweeps[kind], strict=True)]
        for kind in KINDS
    }


def judge(speeds: dict[str, list[float]]) -> str:
    sliced, bare = speeds["sliced"], speeds["bare"]
    cost = 1 - statistics.mean(sliced) / statistics.mean(bare)
    error = math.sqrt((statistics.variance(sliced) + statistics.variance(bare)) / OF_EACH_KIND)
    doubt = 2 * error / statistics.mean(bare)
    lists = (f"{kind} {' '.join(f'{speed:.2f}' for speed in speeds[kind])}" for kind in KINDS)
    figures = f"{cost:.2%} ± {doubt:.2%}; steps/s: {'; '.join(lists)}"
    expect(cost - doubt <= OVERHEAD_MAX, figures)
    skip_unless(cost + doubt <= OVERHEAD_MAX, f"too noisy to tell: {figures}")
    return figures


@check
def overhead(site: Site) -> str:
    skip_unless(site.machine.has("torch") or not site.machine.is_real, "there is no torch")
    agent, eighth = site.agent_pid(), ("--gpus", "0.125")
    arguments = [site.trainer, *map(str, sorted(os.sched_getaffinity(0))[-4:])]
    with contextlib.ExitStack() as processes:
        jobs = [site.start(eighth, "turns.py", *arguments) for _ in range(OF_EACH_KIND)]
        others = [processes.enter_context(outside_berth(site, arguments)) for _ in jobs]
        for talker in *jobs, *others:
            has_library = talker.hear("ready")["has_library"]
            expect(has_library == (talker in jobs), "the wrong process has the library")
        return judge(race(Team([*jobs]), Team(others), agent))
