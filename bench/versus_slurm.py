#!/usr/bin/env python3
"""Measures Berth and a tuned Slurm on this machine, one after the other, and prints the ratios.

Needs root. docs/benchmarks.md explains each row.
"""

import argparse
import json
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from systems import BUILD, TOP, Berth, Slurm, System, await_true, output_of, resident_mib

TESTBED = str(TOP / "tests/testbed/slurm-testbed")
CLIENTS = 4
Figures = dict[str, float]

# Key, label, and whether more is better.
ROWS = [
    ("start_ms", "command line to running process, median (ms)", False),
    ("start_worst_ms", "  the worst of them (ms)", False),
    ("jobs_per_s", "1,000 trivial jobs with teardown (jobs/s)", True),
    ("command_jobs_per_s", "  both by command line (jobs/s)", True),
    ("submits_per_s", "submissions from 4 clients (/s)", True),
    ("commands_per_s", "  both by command line (/s)", True),
    ("slow_submits_per_s", "  with a 5 ms fsync (/s)", True),
    ("slow_crowd_per_s", "  with a 5 ms fsync, 32 clients (/s)", True),
    ("list_ms", "list 10,000 pending jobs, median (ms)", False),
    ("idle_mib", "daemons' idle resident memory (MiB)", False),
    ("used_mib", "  after those jobs (MiB)", False),
]


def rate_of(submit: Callable[[int], None], total: int, clients: int = CLIENTS) -> float:
    workers = [
        multiprocessing.get_context("fork").Process(target=submit, args=(total // clients,))
        for _ in range(clients)
    ]
    began = time.monotonic()
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
        if worker.exitcode != 0:
            raise RuntimeError("a submission failed")
    return total / (time.monotonic() - began)


def start_ms(system: System, stamp: Path) -> float:
    began = time.time_ns()
    system.submit(f"date +%s%N >{stamp}")
    await_true(lambda: stamp.exists() and stamp.read_text(), 0.02)
    await_true(system.is_idle, 0.1)
    return (int(stamp.read_text()) - began) / 1e6


def jobs_per_second(system: System, submit: Callable[[int, str], None], total: int) -> float:
    proof = Path("ran").absolute()
    proof.write_text("")
    proof.chmod(0o666)
    began = time.monotonic()
    rate_of(lambda count: submit(count, f"printf . >>{proof}"), total)
    await_true(lambda: proof.stat().st_size == total, 0.02)
    await_true(system.is_idle, 0.05)
    return total / (time.monotonic() - began)


def fill_machine(system: System) -> None:
    system.submit("touch full; exec sleep 3600", cpus=64)
    await_true(Path("full").exists)


def list_ms(system: System, expected: int) -> float:
    began = time.monotonic()
    listing = output_of(*system.list_command())
    elapsed = time.monotonic() - began
    if listing.count("\n") != expected + 1:
        raise RuntimeError(f"expected {expected} jobs in the listing")
    return elapsed * 1000


def measure(system: System) -> Figures:
    figures = {"idle_mib": resident_mib(system)}
    starts = [start_ms(system, Path(f"stamp-{n}").absolute()) for n in range(30)]
    figures["start_ms"], figures["start_worst_ms"] = statistics.median(starts), max(starts)
    figures["jobs_per_s"] = jobs_per_second(system, system.submit_quickly, 1000)
    figures["command_jobs_per_s"] = jobs_per_second(system, system.submit_by_command, 1000)
    figures["used_mib"] = resident_mib(system)
    fill_machine(system)
    figures["commands_per_s"] = rate_of(system.submit_by_command, 1000)
    figures["submits_per_s"] = rate_of(system.submit_quickly, 9000)
    figures["list_ms"] = statistics.median(list_ms(system, 10000) for _ in range(9))
    return figures


def measure_on_slow_disk(system: System) -> Figures:
    fill_machine(system)
    return {
        "slow_submits_per_s": rate_of(system.submit_quickly, 2000),
        "slow_crowd_per_s": rate_of(system.submit_quickly, 3200, clients=32),
    }


def preload(slow_disk: bool) -> dict[str, str]:
    return {"LD_PRELOAD": str(BUILD / "bench/libslow-fsync.so")} if slow_disk else {}


def measure_inside(name: str, folder: Path, slow_disk: bool) -> Figures:
    """Runs in the system's own network namespace."""
    os.chdir(folder / "share")
    scenario = measure_on_slow_disk if slow_disk else measure
    if name == "slurm":
        return scenario(Slurm(folder / "state"))
    berth = Berth(folder / "state", folder / "share", preload(slow_disk))
    try:
        return scenario(berth)
    finally:
        berth.close()


def measure_afresh(name: str, slow_disk: bool) -> Figures:
    print(f"Measuring {name}{' with a 5 ms fsync' if slow_disk else ''}", file=sys.stderr)
    os.sync()
    with tempfile.TemporaryDirectory(prefix="berth-bench-", dir="/var/tmp") as folder:
        os.chmod(folder, 0o755)
        os.mkdir(f"{folder}/share")
        os.chmod(f"{folder}/share", 0o1777)
        inside = [sys.executable, "-B", __file__, "--only", name, "--inside", folder]
        inside += ["--slow-disk"] * slow_disk
        if name == "berth":
            return dict(json.loads(output_of("unshare", "--net", "--mount", *inside)))
        up = [TESTBED, "up", "--state", f"{folder}/state", "--profile", "tuned"]
        subprocess.run(up, check=True, env={**os.environ, **preload(slow_disk)})
        try:
            return dict(json.loads(output_of(TESTBED, "run", *inside)))
        finally:
            subprocess.run([TESTBED, "down"], check=True)


def report(figures: dict[str, Figures]) -> None:
    both = len(figures) == 2
    print(f"{'':48}" + "".join(f"{name:>9}" for name in figures) + "  advantage" * both)
    for key, label, more_is_better in ROWS:
        line = f"{label:48}" + "".join(f"{of[key]:9.1f}" for of in figures.values())
        if both:
            ratio = figures["berth"][key] / figures["slurm"][key]
            line += f"{ratio if more_is_better else 1 / ratio:10.2f}x"
        print(line)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["berth", "slurm"], help="measure just this one")
    parser.add_argument("--inside", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--slow-disk", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        print(json.dumps(measure_inside(options.only, options.inside, options.slow_disk)))
        return
    if os.geteuid() != 0:
        parser.error("containers and the Slurm testbed need root")
    subprocess.run([TOP / "scripts/install-packages", "runtime", "bench"], check=True)
    if "BERTH_BUILD" not in os.environ:
        subprocess.run([TOP / "scripts/build"], check=True, stdout=subprocess.DEVNULL)
    names = [options.only] if options.only else ["berth", "slurm"]
    report({name: measure_afresh(name, False) | measure_afresh(name, True) for name in names})


if __name__ == "__main__":
    main()
