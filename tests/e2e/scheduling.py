"""What the tests of the scheduler's API share."""

import time
from datetime import UTC, datetime

from harness import wait_until

SLEEP = ["sleep", "600"]


def start(user, command=SLEEP, **spec):
    """Submits a job, and returns its id once it runs."""
    job = user.submit(command, **spec)
    user.wait(job, "running")
    return job


def enqueue(user, because, command=SLEEP, **spec):
    """Submits a job, and returns its id once it waits for a reason that has these words."""
    job = user.submit(command, **spec)
    wait_until(lambda: because in (user.job(job)["reason"] or ""), f"{because!r}", timeout=20)
    return job


def stop(user, job):
    user.api("POST", f"/jobs/{job}/stop", {"grace": "0s"})
    return user.wait(job)


def refusal(user, status, **spec):
    return user.api("POST", "/jobs", {"command": SLEEP, **spec}, status).message


def kinds(user, job):
    return [event["kind"] for event in user.events(job)]


def items(user, path):
    return user.api("GET", path).json["items"]


def the_node(user):
    (node,) = items(user, "/nodes")
    return node


def from_now(seconds):
    return datetime.fromtimestamp(time.time() + seconds, UTC).isoformat()
