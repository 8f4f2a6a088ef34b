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
from collections.abc import Iterator

from rig.checks import check, expect, skip_unless
from rig.site import Site, Talker

OVERHEAD_MAX = 0.01
OF_EACH_KIND, ROUNDS = 6, 5


class Runner:
    def __init__(self, talker: Talker):
        self.talker, self.turns = talker, itertools.count()
        self.speeds: dict[str, list[float]] = {}

    def take_turn(self, kind: str) -> None:
        turn = next(self.turns)
        self.talker.tell(f"go-{turn}")
        self.speeds.setdefault(kind, []).append(self.talker.hear(f"done-{turn}")["speed"])


@contextlib.contextmanager
def outside_berth(site: Site, arguments: list[str]) -> Iterator[Talker]:
    talker = Talker(site.new_folder())
    command = sys.executable, site.share / "workloads/turns.py", *arguments
    variables = {**site.variables_for(talker), "CUDA_VISIBLE_DEVICES": site.machine.cards[0].uuid}
    with subprocess.Popen(command, env=variables) as process:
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


def mean_and_error(runners: list[Runner], kind: str) -> tuple[float, float]:
    speeds = [statistics.median(runner.speeds[kind]) for runner in runners]
    return statistics.mean(speeds), statistics.stdev(speeds) / math.sqrt(len(speeds))


@check
def overhead(site: Site) -> str:
    """The agent's questions to NVML could slow the card too, so it rests during the bare turns."""
    skip_unless(site.machine.has("torch") or not site.machine.is_real, "there is no torch")
    arguments = [site.trainer, *map(str, sorted(os.sched_getaffinity(0))[-4:])]
    with contextlib.ExitStack() as processes:
        jobs = [
            site.start(("--gpus", "0.125"), "turns.py", *arguments) for _ in range(OF_EACH_KIND)
        ]
        others = [processes.enter_context(outside_berth(site, arguments)) for _ in jobs]
        for talker in *jobs, *others:
            has_library = talker.hear("ready")["has_library"]
            expect(has_library == (talker in jobs), "the wrong process has the library")
        inside, outside = [Runner(job) for job in jobs], [Runner(other) for other in others]
        for _, (sliced, plain) in itertools.product(
            range(ROUNDS), zip(inside, outside, strict=True)
        ):
            sliced.take_turn("sliced")
            plain.take_turn("watched")
            with paused(site.agent_pid()):
                plain.take_turn("bare")

    speed, error = mean_and_error(inside, "sliced")
    bare_speed, bare_error = mean_and_error(outside, "bare")
    cost, doubt = 1 - speed / bare_speed, 2 * math.hypot(error, bare_error) / bare_speed
    figures = (
        f"{cost:.2%} ± {doubt:.2%}: {speed:.2f} steps/s in a slice, {bare_speed:.2f} without "
        f"Berth, and {mean_and_error(outside, 'watched')[0]:.2f} with only the agent's readings"
    )
    expect(cost - doubt <= OVERHEAD_MAX, figures)
    return figures
