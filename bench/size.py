#!/usr/bin/python3
"""Measures a site at its usual size and at ten times that: in finished jobs, in users and in open
streams. Prints how much longer each request takes, and how much more memory the server has."""

import contextlib
import os
import re
import socket
import sqlite3
import statistics
import threading
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from scene import PORT, Scene, isolate, scene
from systems import await_true

JOBS, USERS, STREAMS = 100_000, 100, 100
GREEDY_CONNECTIONS = 100
YEAR_MS = 365 * 86_400_000
# A member's requests, and then an administrator's.
OWN = ("/jobs", "/jobs?state=failed", "/jobs?name=run-2", "/usage?since=30d", "/slurm/jobs")
ALL = (
    *("/jobs", "/jobs?state=running", "/jobs?total=true", "/jobs?search=none-such"),
    *("/queue", "/map", "/status", "/metrics", "/users?limit=1000", "/volumes?limit=1000"),
    *("/usage?since=30d", "/usage?since=365d&by=month", "/statement"),
)
Figures = dict[str, float]


def copy_first_job(db: sqlite3.Connection, table: str, changes: dict[str, str]) -> None:
    """`changes` gives SQL for some columns, from the copy's number `n` and its user `u`."""
    columns = [row[1] for row in db.execute(f"PRAGMA table_info({table})")]
    changes = {"id": "n", "job_id": "n", "user_id": "u.id", "user_name": "u.name", **changes}
    earlier = {name: f"t.{name} - age_ms" for name in columns if name.endswith("_ms")}
    values = ", ".join({**earlier, **changes}.get(name, f"t.{name}") for name in columns)
    db.execute(
        f"INSERT INTO {table} SELECT {values} FROM copies JOIN users u ON u.id = owner, {table} t"
        f" WHERE t.{'id' if table == 'jobs' else 'job_id'} = 1"
    )


def fill(site: Scene, jobs: int, users: int) -> None:
    """Copies one real job's rows over a year, since running so many would take all day."""
    for number in range(users - 1):
        site.api("POST", "/users", {"name": f"user-{number}"})
    site.run("true")
    site.stop()
    with contextlib.closing(sqlite3.connect(site.state / "database/berth.db")) as db, db:
        db.execute(
            "CREATE TEMP TABLE copies AS WITH RECURSIVE ids(n) AS (SELECT 2 UNION ALL SELECT n + 1"
            " FROM ids WHERE n < :jobs) SELECT n, 1 + n % :users AS owner,"
            " (:jobs - n) * (:year / :jobs) AS age_ms FROM ids",
            {"jobs": jobs, "users": users, "year": YEAR_MS},
        )
        copy_first_job(db, "jobs", {"name": "'run-' || n"})
        for table in ("workers", "job_events", "holdings"):
            copy_first_job(db, table, {})
        db.execute("UPDATE counters SET value = ? WHERE name IN ('job', 'holding')", (jobs,))


def time_ms(action: Callable[[], object]) -> float:
    began = time.monotonic()
    action()
    return (time.monotonic() - began) * 1000


def request_ms(site: Scene, path: str, token: str = "") -> float:
    return statistics.median(
        time_ms(lambda: site.fetch("GET", path, None, token)) for _ in range(5)
    )


def resident_mib(site: Scene) -> float:
    status = Path(f"/proc/{site.server.pid}/status").read_text()
    return int(re.findall(r"VmRSS:\s*(\d+)", status)[0]) / 1024


@contextlib.contextmanager
def following(site: Scene, job: int, count: int) -> Iterator[list[socket.socket]]:
    request = (
        f"GET /api/v1/jobs/{job}/log/part?offset=0&wait=60 HTTP/1.1\r\nHost: localhost\r\n"
        f"Authorization: Bearer {os.environ['BERTH_TOKEN']}\r\n\r\n"
    )
    with contextlib.ExitStack() as held:
        address = "127.0.0.1", PORT
        streams = [held.enter_context(socket.create_connection(address)) for _ in range(count)]
        for stream in streams:
            stream.sendall(request.encode())
        threads = Path(f"/proc/{site.server.pid}/task")
        await_true(lambda: len(list(threads.iterdir())) > count, 0.1)
        time.sleep(1)
        yield streams


def measure_streams(site: Scene, count: int) -> Figures:
    def end_the_job() -> None:
        site.api("POST", f"/jobs/{job}/stop", {"grace": "0s"})
        for stream in streams:
            if not stream.recv(100).startswith(b"HTTP/1.1 200"):
                raise RuntimeError("a stream was refused")

    job = site.api("POST", "/jobs", {"command": "sleep 600"})["id"]
    await_true(lambda: site.api("GET", f"/jobs/{job}")["state"] == "running", 0.1)
    with following(site, job, count) as streams:
        return {
            "Memory with the streams open (MiB)": resident_mib(site),
            "`/jobs` meanwhile (ms)": request_ms(site, "/jobs"),
            "Until all have heard of a job's end (ms)": time_ms(end_the_job),
        }


def beside_a_greedy_user(site: Scene, token: str) -> float:
    """The administrator searches all jobs, on so many connections at once and without pause."""

    def search() -> None:
        while not is_over.is_set():
            with contextlib.suppress(RuntimeError):  # Its own searches may be refused.
                site.fetch("GET", "/jobs?search=none-such", None, "")

    is_over = threading.Event()
    searches = [threading.Thread(target=search) for _ in range(GREEDY_CONNECTIONS)]
    for each in searches:
        each.start()
    time.sleep(1)
    try:
        return request_ms(site, "/jobs", token)
    finally:
        is_over.set()
        for each in searches:
            each.join()


def measure(factor: int) -> Figures:
    with scene() as site:
        fill(site, JOBS * factor, USERS * factor)
        figures = {"Start (ms)": time_ms(site.start), "Memory (MiB)": resident_mib(site)}
        member = site.api("POST", "/tokens", {"user": "user-1"})["token"]
        figures |= {f"A member's `{path}` (ms)": request_ms(site, path, member) for path in OWN}
        figures |= {f"`{path}` (ms)": request_ms(site, path) for path in ALL}
        figures["A member's `/jobs` beside a greedy user (ms)"] = beside_a_greedy_user(site, member)
        submit = {"command": "true", "begin": "1d"}
        times = (time_ms(lambda: site.api("POST", "/jobs", submit)) for _ in range(21))
        figures["A submission (ms)"] = statistics.median(times)
        figures["Memory after those (MiB)"] = resident_mib(site)
        return figures | measure_streams(site, STREAMS * factor)


def main() -> None:
    isolate()
    usual, large = measure(1), measure(10)
    print("| | Usual | Ten times | Ratio |\n| --- | --- | --- | --- |")
    for name, figure in usual.items():
        print(f"| {name} | {figure:.1f} | {large[name]:.1f} | {large[name] / figure:.1f} |")


if __name__ == "__main__":
    main()
