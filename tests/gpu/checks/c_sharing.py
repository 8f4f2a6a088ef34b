"""What sharers do to each other."""

import time

from rig.checks import check, expect, skip_unless
from rig.machine import MIB
from rig.site import Job, Site, wait_for

EIGHTH = "--gpus", "0.125"
# Beside a neighbour that is held to an eighth, the ideal is 8/7.
THROTTLED_SLOWDOWN_MAX = 1.5
SETTLING_S = 10


def skip_without_torch(site: Site) -> None:
    skip_unless(site.machine.has("torch") or not site.machine.is_real, "there is no torch")


def speed_of(job: Job, seconds: float) -> float:
    """Steps a second, by the job's own clock."""
    first = job.hear("progress")
    time.sleep(seconds)
    last = job.hear("progress")
    if last["steps"] == first["steps"]:
        raise job.failure(f"it took no step in {seconds} s")
    return (last["steps"] - first["steps"]) / (last["time"] - first["time"])


def expect_one_card(jobs: list[Job]) -> None:
    cards = {job.hear("ready")["card"] for job in jobs}
    expect(len(cards) == 1, f"the jobs were given {len(cards)} cards")


@check
def eight_sharers(site: Site) -> str:
    skip_without_torch(site)
    jobs = [site.train(*EIGHTH) for _ in range(8)]
    expect_one_card(jobs)
    usages = [wait_for(job.busy_usage, f"the usage of job {job.number}") for job in jobs]

    greedy, *others = jobs
    greedy.tell("overrun")
    full = greedy.hear("full")
    expect(full["held"] < greedy.hear("ready")["total"], "it overran its slice")
    # These outlast the watchdog's patience, which must not run out for one that was refused.
    speeds = [speed_of(job, 1.5) for job in others]
    for job in jobs:
        job.finish()
    shares = "/".join(f"{usage['gpu_utilisation']:.0f}" for usage in usages)
    return (
        f"one was refused after {full['held'] // MIB} MiB more, while seven trained at "
        f"{min(speeds):.1f} to {max(speeds):.1f} steps/s; Berth saw {shares}% of the card"
    )


@check
def busy_neighbour(site: Site) -> str:
    skip_without_torch(site)
    sharer = site.train("--gpus", "0.875")
    sharer.hear("ready")
    alone = speed_of(sharer, 4)
    neighbour = site.train(*EIGHTH, load="flood")
    expect_one_card([sharer, neighbour])
    free = alone / speed_of(sharer, 4)
    site.throttle(True)
    time.sleep(SETTLING_S)
    throttled = alone / speed_of(sharer, 8)
    figures = f"{free:.2f} times as slow beside it, and {throttled:.2f} with the throttle"
    expect(throttled < min(free, THROTTLED_SLOWDOWN_MAX), figures)
    for job in sharer, neighbour:
        job.finish()
    return figures
