#!/usr/bin/env python3
"""Prints the scheduler's figures against their targets, and exits with 1 if one is missed.

docs/benchmarks.md explains each, and says where the traces come from.
"""

import argparse
import csv
import json
import os
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

BUILD = Path(os.environ.get("BERTH_BUILD", Path(__file__).parents[1] / "build"))
Pod = dict[str, str]


class Figure(NamedTuple):
    label: str
    value: float
    least: float | None = None
    most: float | None = None


def run(program: str, *args: object) -> Any:
    command = [str(BUILD / program), *map(str, args)]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def sim(*args: object) -> Any:
    return run("berth", "sim", *args, "--json")


def allocated(traces: Path, pods: Path, seeds: range, *flags: str) -> list[float]:
    files = ("--nodes", traces / "openb/openb_node_list_gpu_node.csv", "--pods", pods)
    return [sim("pack", *files, "--seed", seed, *flags)["allocated_percent"] for seed in seeds]


def pack(traces: Path) -> Iterator[Figure]:
    pods, seeds = traces / "openb/openb_pod_list_default.csv", range(42, 52)
    percents = allocated(traces, pods, seeds)
    yield Figure("GPUs allocated, mean of ten seeds (%)", statistics.mean(percents), least=95.4)
    yield Figure("  the least", min(percents))
    yield Figure("  the most", max(percents))
    yield Figure("  best fit", statistics.mean(allocated(traces, pods, seeds, "--fullest-first")))


def derive_mixes(pods: list[Pod]) -> dict[str, list[Pod]]:
    chance = random.Random(1)
    models = ["T4", "T4", "G2", "G2", "P100|V100M16|V100M32", "V100M16|V100M32|G3", "G2|T4"]
    fractions = ["100", "125", "200", "250", "250", "300", "333", "500", "500", "600", "700", "750"]

    def shares(pod: Pod) -> bool:
        return 0 < int(pod["gpu_milli"]) < 1000

    def favouring(chosen: Callable[[Pod], bool], times: float) -> list[Pod]:
        return chance.choices(pods, [times if chosen(pod) else 1 for pod in pods], k=len(pods))

    def changing(chosen: Callable[[Pod], bool], column: str, values: list[str]) -> list[Pod]:
        return [{**pod, column: chance.choice(values)} if chosen(pod) else pod for pod in pods]

    return {
        "more sharing": favouring(shares, 6),
        "more multi-GPU": favouring(lambda pod: int(pod["num_gpu"]) > 1, 12),
        "more CPU-only": favouring(lambda pod: pod["num_gpu"] == "0", 2.5),
        "named models": changing(
            lambda pod: pod["num_gpu"] == "1" and chance.random() < 1 / 3, "gpu_spec", models
        ),
        "other fractions": changing(shares, "gpu_milli", fractions),
    }


def mixes(traces: Path) -> Iterator[Figure]:
    with (traces / "openb/openb_pod_list_default.csv").open() as file:
        pods = list(csv.DictReader(file))
    for name, mix in derive_mixes(pods).items():
        with tempfile.NamedTemporaryFile("w", suffix=".csv") as derived:
            writer = csv.DictWriter(derived, list(pods[0]))
            writer.writeheader()
            writer.writerows(mix)
            derived.flush()
            ours, best_fit = (
                statistics.mean(allocated(traces, Path(derived.name), range(42, 45), *flags))
                for flags in ((), ("--fullest-first",))
            )
        yield Figure(f"{name}, against best fit (%)", ours, least=best_fit)


def replay(traces: Path) -> Iterator[Figure]:
    jobs, tenants = traces / "philly/philly_2017-09_10.csv.gz", traces / "philly/philly_vc.csv"
    for nodes in (88, 96, 104):
        flags = ("replay", "--jobs", jobs, "--tenants", tenants, "--nodes", nodes)
        ours, fifo = sim(*flags), sim(*flags, "--order", "fifo")
        for key, most in (("mean_wait_s", 1 / 3), ("max_wait_large_s", 1.25)):
            label = f"{nodes} nodes, {key}: {ours[key]:.0f} over FIFO's {fifo[key]:.0f}"
            yield Figure(label, ours[key] / fifo[key], most=most if nodes == 96 else None)


def week(_: Path) -> Iterator[Figure]:
    report = sim("week")
    yield Figure("longest wait of an environment (s)", report["max_environment_wait_s"], most=60)
    yield Figure("least use of a card in a day (h)", report["min_card_hours_per_day"], least=23)
    yield Figure("jobs' worth of training", report["training_jobs_worth"], least=400)


def faults(traces: Path) -> Iterator[Figure]:
    trace = "--trace", traces / "infinitehbd/fault_trace.json"
    for flags in (
        "",
        "--checkpoint 10m",
        "--checkpoint 2h",
        "--stall 30 --copy 600 --startup 15m",
        "--spares 32",
        "--spares 16",
        "--spares 8",
    ):
        reports = [sim("faults", *trace, "--seed", seed, *flags.split()) for seed in range(1, 11)]
        for key in ("goodput_percent", "waiting_percent", "restarts"):
            least = 97 if key == "goodput_percent" and not flags else None
            mean = statistics.mean(report[key] for report in reports)
            yield Figure(f"{flags or 'defaults'}: {key}", mean, least=least)


def scale(_: Path) -> Iterator[Figure]:
    for rules in ("plain", "quotas"):
        for nodes in (100, 300, 1000):
            report = run("bench/scale", nodes, nodes * 100, nodes, rules)
            for event in ("end", "submission", "rules"):
                label, times = f"{nodes} nodes, {rules}: {event}", report[event]
                if event != "rules":
                    yield Figure(f"{label}, median (ms)", times["median_ms"], most=10)
                yield Figure(f"{label}, worst (ms)", times["worst_ms"], most=1000)
                yield Figure(f"{label}, median CPU time (ms)", times["median_cpu_ms"])


PARTS = {part.__name__: part for part in (pack, mixes, replay, week, faults, scale)}


def show(figure: Figure) -> bool:
    met, target = True, ""
    if figure.least is not None:
        met, target = figure.value >= figure.least, f"at least {figure.least:.4g}"
    if figure.most is not None:
        met, target = figure.value <= figure.most, f"at most {figure.most:.4g}"
    line = f"  {figure.label:56}{figure.value:9.2f}  {target}{'' if met else '  MISSED'}"
    print(line.rstrip(), flush=True)
    return met


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "traces", type=Path, help="the folder that holds openb/, philly/ and infinitehbd/"
    )
    parser.add_argument("--only", action="append", choices=PARTS, help="repeatable")
    options = parser.parse_args()
    met = []
    for name in options.only or PARTS:
        print(name)
        met += [show(figure) for figure in PARTS[name](options.traces)]
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
