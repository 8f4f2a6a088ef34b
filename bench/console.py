#!/usr/bin/python3
"""Measures the web console in Chromium: the size of its first load, and how soon its three long
views show and how smoothly they scroll, each when it is large and when it is small."""

import contextlib
import json
import random
import sqlite3

from fleet import card_at, keep_reporting
from scene import Scene, isolate, scene
from systems import await_true

LOG_LINE = "epoch 3 step %07.0f loss 0.4312 lr 3.0e-04 1841 tok/s"


def measure(site: Scene, view: str, path: str, drawn: str) -> None:
    """`drawn` selects an element that is there only once real content shows."""
    found = json.loads(site.browse("measure.js", path, drawn))
    cells = [found[key] for key in ("shown_ms", "frames_per_s", "slow_frame_ms", "jump_ms", "kb")]
    print(f"| {view} | {' | '.join(str(round(cell)) for cell in cells)} |", flush=True)


def multiply_jobs(site: Scene, count: int) -> None:
    """Copies job 1's row, since running so many would take most of an hour."""
    site.stop()
    with contextlib.closing(sqlite3.connect(site.state / "database/berth.db")) as db, db:
        columns = [row[1] for row in db.execute("PRAGMA table_info(jobs)")]
        copied = {"id": "n", "name": "'sweep-' || n"}
        db.execute(
            "WITH RECURSIVE ids(n) AS (SELECT MAX(id) + 1 FROM jobs UNION ALL"
            " SELECT n + 1 FROM ids WHERE n < ?) INSERT INTO jobs"
            f" SELECT {', '.join(copied.get(name, name) for name in columns)}"
            " FROM ids, jobs WHERE id = 1",
            (count,),
        )
    site.start()


def measure_jobs() -> None:
    with scene() as site:
        site.run("true")
        for count in (100, 100_000):
            multiply_jobs(site, count)
            measure(site, f"{count:,} jobs", "/jobs", ".job-link")


def measure_logs() -> None:
    with scene() as site:
        for count in (1000, 1_000_000):
            job = site.run(f"seq -f '{LOG_LINE}' {count}")
            measure(site, f"{count:,} lines", f"/jobs/{job}/logs", ".line span")


def measure_map(count: int) -> None:
    with scene() as site:
        agents = [site.add_node(f"node-{n:04}", "H100") for n in range(count - 1)]
        over = keep_reporting(agents, lambda _: card_at(random.uniform(60, 100)), 5)
        await_true(lambda: len(site.api("GET", "/map")["nodes"]) == count, 1)
        for _ in range(count * 9 // 20):
            site.api("POST", "/jobs", {"command": "true", "gpus": 8, "workers": 2})
        await_true(lambda: not site.api("GET", "/queue")["total"], 1)
        await_true(
            lambda: json.dumps(site.api("GET", "/map")).count('"power"') >= 8 * len(agents), 1
        )
        for view in ("dense", "detailed"):
            measure(site, f"{count:,} nodes, {view}", f"/cluster?view={view}", ".tile")
        over.set()


def main() -> None:
    isolate()
    print("| View | Shown (ms) | Frames a second | 95% of frames (ms) | Jump (ms) | Loaded (KB) |")
    print("| --- | --- | --- | --- | --- | --- |")
    measure_jobs()
    measure_logs()
    measure_map(20)
    measure_map(1000)


if __name__ == "__main__":
    main()
