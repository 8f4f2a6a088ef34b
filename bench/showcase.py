#!/usr/bin/python3
"""Photographs the console on a busy site: bench/showcase.py [FOLDER]

Into FOLDER goes every view, in both themes, in Chinese and narrow. Without one, it makes the
README's pictures. The training job is real; the GPU nodes and their readings are made up."""

import os
import random
import sys
from typing import Any

from fleet import Reading, card_at, keep_reporting
from scene import Scene, isolate, scene
from systems import BUILD, TOP, await_true, output_of

GROUPS = {"vision": ["vision-1", "vision-2"], "speech": ["speech-1"], "language": ["language-1"]}
JOBS: list[tuple[str, str, dict[str, Any]]] = [
    ("language-1", "pretrain-7b", {"gpus": 8, "workers": 2, "gpu_model": "h100", "time": "3d"}),
    ("vision-1", "detector-sweep", {"gpus": 4, "gpu_model": "h100", "time": "6h"}),
    ("speech-1", "asr-finetune", {"gpus": 2, "gpu_model": "h100", "time": "12h"}),
    ("vision-2", "forgotten-shell", {"gpus": 3, "gpu_model": "a100", "time": "2d"}),
    ("vision-1", "segmenter", {"gpus": 8, "gpu_model": "a100", "time": "4h"}),
    ("speech-1", "vocoder", {"gpus": 4, "gpu_model": "a100", "time": "8h"}),
    ("language-1", "eval-suite", {"gpus": 2, "gpu_model": "a100", "time": "1h"}),
    ("vision-2", "debug", {"gpus": 0.25, "gpu_model": "a100", "time": "2h"}),
    ("language-1", "pretrain-13b", {"gpus": 8, "workers": 3, "gpu_model": "h100", "time": "7d"}),
    ("vision-1", "detector-large", {"gpus": 8, "time": "1d"}),
]
SICK_CARD = "GPU-gpu-06-7"


def add_people(site: Scene) -> dict[str, str]:
    """Returns their tokens."""
    site.api("PATCH", "/users/admin", {"password": os.urandom(16).hex()})
    tokens = {}
    for group, names in GROUPS.items():
        site.api("POST", "/groups", {"name": group})
        site.api("PATCH", "/quotas", {"group": group, "guaranteed_gpus": 4, "max_gpus": 40})
        for name in names:
            site.api("POST", "/users", {"name": name, "groups": [group]})
            tokens[name] = site.api("POST", "/tokens", {"user": name})["token"]
    return tokens


def loads_by_card(site: Scene) -> dict[str, float]:
    loads = {}
    for job in site.api("GET", "/jobs?fields=name,workers")["items"]:
        load = 0 if job["name"] == "forgotten-shell" else random.uniform(45, 96)
        loads.update({card: load for worker in job["workers"] for card in worker["gpus"]})
    return loads


def train(token: str) -> str:
    """Returns the job's id when it is well on its way."""
    os.environ["BERTH_TOKEN"], own = token, os.environ["BERTH_TOKEN"]
    flags = f"--file={TOP}/examples/fashion-mnist/job.yaml", "--pool=cpu", "--cpus=1", "--memory=8G"
    command = "/usr/bin/python3", "train.py", "--epochs=30"
    job = output_of(str(BUILD / "berth"), "run", "--detach", *flags, "--", *command).strip()
    os.environ["BERTH_TOKEN"] = own
    return job


def main() -> None:
    isolate()
    with scene(sample_seconds=1) as site:
        tokens = add_people(site)
        own_node = site.api("GET", "/nodes")["items"][0]["name"]
        site.api("POST", "/pools", {"name": "cpu", "nodes": [own_node]})
        agents = [site.add_node(f"gpu-0{n}", "H100" if n < 4 else "A100") for n in range(1, 7)]
        await_true(lambda: len(site.api("GET", "/nodes")["items"]) == 7, 0.1)
        for user, name, spec in JOBS:
            body = {"name": name, "command": ["torchrun", "train.py"], **spec}
            site.api("POST", "/jobs", body, tokens[user])
        await_true(lambda: site.api("GET", "/queue")["total"] <= 2, 0.1)
        loads = loads_by_card(site)

        def read_card(card: str) -> Reading:
            load = loads.get(card, 0)
            healthy = card_at(load and load + random.uniform(-4, 4))
            return {"problem": "it has fallen off the bus"} if card == SICK_CARD else healthy

        over = keep_reporting(agents, read_card, 1)
        small: dict[str, Any] = {"pool": "cpu", "cpus": 0.5, "memory": "1G"}
        site.api("POST", "/environments", {"name": "dev", **small}, tokens["vision-1"])
        for name, command in [("prepare-data", "seq 3"), ("first-try", "python3 -c 'import jaxx'")]:
            site.api(
                "POST", "/jobs", {"name": name, "command": command, **small}, tokens["vision-1"]
            )
        job = train(tokens["vision-1"])
        await_true(lambda: "'idle': True" in str(site.api("GET", "/map")), 1)
        await_true(lambda: site.api("GET", f"/jobs/{job}")["progress"], 1)
        folder = sys.argv[1:] or ["--readme", str(TOP / "docs/pictures")]
        site.browse("photograph.js", job, tokens["vision-1"], *folder)
        over.set()


if __name__ == "__main__":
    main()
