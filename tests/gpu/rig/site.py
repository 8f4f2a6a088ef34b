"""A server of the run's own, and the jobs that checks start on it."""

import contextlib
import ctypes
import fcntl
import itertools
import json
import os
import shutil
import socket
import struct
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from rig.machine import FRAMEWORKS, Machine
from rig.programs import HERE, Programs

PATIENCE_S = 150
FINISHED = "succeeded", "failed", "stopped"
# Only the cards are real, so that eight jobs fit on any machine.
CAPACITY, JOB_SIZE = "cpus=64,memory=256G", ("--cpus", "4", "--memory", "16G")
CLONE_NEWNS, CLONE_NEWNET, SIOCSIFFLAGS, IFF_UP = 0x20000, 0x40000000, 0x8914, 1
SPINNING = {
    "name": "spinning",
    "any": ["gpu_utilisation > 89", "gpu_memory_traffic < 1.01"],
    "summary": "its card spins",
    "remedy": "None is needed.",
}


class Failure(Exception):
    pass


def wait_for(condition: Callable[[], Any], what: str, patience_s: float = PATIENCE_S) -> Any:
    deadline = time.monotonic() + patience_s
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise Failure(f"gave up waiting for {what}")
        time.sleep(0.05)
    return value


class Talker:
    """A workload and its check talk through files in a folder; see workloads/talk.py."""

    def __init__(self, folder: Path):
        self.folder = folder

    def has_ended(self) -> bool:
        return False

    def failure(self, complaint: str) -> Failure:
        return Failure(complaint)

    def tell(self, word: str) -> None:
        (self.folder / word).touch()

    def hear(self, word: str) -> dict[str, Any]:
        """Asking the server takes a processor, which a workload that is being timed would miss."""
        file, looks = self.folder / word, itertools.count(1)
        with contextlib.suppress(Failure):
            wait_for(lambda: file.exists() or (next(looks) % 20 == 0 and self.has_ended()), word)
        if not file.exists():
            raise self.failure(f'it never said "{word}"')
        return json.loads(file.read_text())


class Job(Talker):
    def __init__(self, site: "Site", number: str, folder: Path):
        super().__init__(folder)
        self.site, self.number = site, number

    def show(self) -> dict[str, Any]:
        return self.site.json("show", self.number)

    def has_ended(self) -> bool:
        return self.show()["state"] in FINISHED

    def failure(self, complaint: str) -> Failure:
        job, log = self.show(), self.site.berth("logs", self.number)[-1500:]
        return Failure(f"{complaint}; job {self.number}: {job['state']}, {job['cause']}\n{log}")

    def wait(self) -> dict[str, Any]:
        wait_for(self.has_ended, f"job {self.number} to end")
        return self.show()

    def finish(self) -> None:
        self.tell("stop")
        if self.wait()["state"] != "succeeded":
            raise self.failure("it did not succeed")

    def busy_usage(self, percent_min: int = 1) -> dict[str, Any] | None:
        usage = self.show().get("usage") or {}
        is_busy = (usage.get("gpu_utilisation") or 0) >= percent_min
        return usage if is_busy and usage.get("gpu_memory_bytes") else None


class Site:
    def __init__(self, programs: Programs, machine: Machine, folder: Path, containers: bool):
        self.programs, self.machine, self.containers = programs, machine, containers
        self.folder, self.share = (
            folder / ("containers" if containers else "plain"),
            folder / "share",
        )
        self.env = programs.environment({**os.environ, **machine.variables})
        self.jobs: list[Job] = []
        self.why_no_containers, self.pid = "", 0
        self.trainer = "torch" if machine.is_real else "stand-in"
        self.folder.mkdir()
        self.bytecode = self.new_folder()

    @contextlib.contextmanager
    def serving(self, log: Path) -> Iterator[None]:
        state, config = self.folder / "state", self.folder / "berthd.yaml"
        settings: dict[str, Any] = (
            self.container_settings() if self.containers else {"runtime": "none"}
        )
        if not self.machine.is_real:
            settings["checks"] = {"burn_seconds": 1, "burn_memory_max": "1M"}
        settings["diagnosis_rules"] = [SPINNING]
        config.write_text(json.dumps({"sample_seconds": 1, **settings}))
        command = [self.programs.folder / "berthd", "--state", state, "--config", config]
        command += "--listen", "127.0.0.1:0", "--share", self.share, "--simulate", CAPACITY
        with log.open("a") as file, subprocess.Popen(command, env=self.env, stderr=file) as server:
            self.pid = server.pid
            try:
                wait_for(lambda: (state / "admin.env").exists() or server.poll(), "berthd")
                if server.poll():
                    raise Failure(f"berthd did not start: {log.read_text()[-1500:]}")
                for line in (state / "admin.env").read_text().splitlines():
                    name, value = line.removeprefix("export ").split("=", 1)
                    self.env[name] = value.strip("'")
                wait_for(self.cards, "Berth to find a card")
                self.reset()
                yield
            finally:
                # Jobs would outlive the server.
                with contextlib.suppress(Failure):
                    self.stop_jobs()
                server.terminate()

    def container_settings(self) -> dict[str, Any]:
        """Without NVIDIA's toolkit, the host's image already shows the driver's libraries."""
        if self.machine.is_real and shutil.which("nvidia-ctk"):
            return {}
        nodes = [{"path": str(n)} for n in Path("/dev").glob("nvidia*") if n.is_char_device()]
        edits = {"deviceNodes": nodes, "env": ["BERTH_GPU_CHECK=1"]}
        devices = [{"name": card.uuid, "containerEdits": edits} for card in self.machine.cards]
        spec = {"cdiVersion": "0.5.0", "kind": "nvidia.com/gpu", "devices": devices}
        (self.folder / "cdi").mkdir()
        (self.folder / "cdi/cards.json").write_text(json.dumps(spec))
        return {"cdi_folders": [str(self.folder / "cdi")]}

    def describe(self) -> str:
        mode = "containers" if self.containers else f"single-user mode ({self.why_no_containers})"
        return f"{self.berth('--version').strip()}, with {mode}\n"

    def berth(self, *arguments: str) -> str:
        command = self.programs.folder / "berth", *arguments
        done = subprocess.run(command, env=self.env, cwd=self.share, capture_output=True, text=True)
        if done.returncode:
            raise Failure(f"berth {arguments[0]}: {done.stderr.strip()}")
        return done.stdout

    def json(self, *arguments: str) -> Any:
        return json.loads(self.berth(*arguments, "--json"))

    def cards(self) -> list[dict[str, Any]]:
        return [card for node in self.json("node", "ls") for card in node["gpus"]]

    def agent_pid(self) -> int:
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                is_child = f"\nPPid:\t{self.pid}\n" in (process / "status").read_text()
                if is_child and (process / "exe").readlink().name == "berth-agent":
                    return int(process.name)
        raise Failure("berthd has no agent")

    def new_folder(self) -> Path:
        folder = self.share / f"{self.folder.name}-{time.monotonic_ns()}"
        folder.mkdir()
        folder.chmod(0o777)
        return folder

    def variables_for(self, talker: Talker) -> dict[str, str]:
        """Where PyTorch was installed without bytecode, each job would spend 15 s compiling it."""
        own = {"TALK": str(talker.folder), "PYTHONPYCACHEPREFIX": str(self.bytecode)}
        return {**self.machine.variables, **own}

    def start(self, flags: tuple[str, ...], script: str, *arguments: str, **env: str) -> Job:
        """Runs a script of workloads/."""
        folder = self.new_folder()
        variables = {**self.variables_for(Talker(folder)), **env}
        flags = *flags, *JOB_SIZE, *(f"--env={name}={value}" for name, value in variables.items())
        command = sys.executable, f"workloads/{script}", *arguments
        number = self.berth("run", "--detach", *flags, "--", *command).strip()
        self.jobs.append(Job(self, number, folder))
        return self.jobs[-1]

    def train(self, *flags: str, load: str = "model") -> Job:
        return self.start(flags, "train.py", self.trainer, load)

    def throttle(self, on: bool) -> None:
        self.berth("pool", "set", "default", "--gpu-sharing", "8", "--gpu-throttle", json.dumps(on))

    def stop_jobs(self) -> None:
        while self.jobs:
            job = self.jobs.pop()
            if not job.has_ended():
                self.berth("stop", job.number)
                job.wait()

    def reset(self) -> None:
        self.stop_jobs()
        self.throttle(False)


def isolate() -> None:
    """So that the bridge, rules and mounts which containers need never touch the machine's."""
    libc = ctypes.CDLL(None, use_errno=True)
    if libc.unshare(CLONE_NEWNS | CLONE_NEWNET):
        raise Failure(f"no namespaces: {os.strerror(ctypes.get_errno())}")
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    if subprocess.run(["mount", "--make-rprivate", "/"]).returncode:
        raise Failure("mounts cannot be made private")


def unmount_beneath(folder: Path) -> None:
    """A server that stops leaves its last jobs' mounts for the next one to clear."""
    places = [line.split()[1] for line in Path("/proc/self/mounts").read_text().splitlines()]
    for place in reversed(places):
        if place.startswith(f"{folder}/"):
            subprocess.run(["umount", "--lazy", place])


@contextlib.contextmanager
def open_site(
    programs: Programs, machine: Machine, folder: Path, log: Path, containers: bool
) -> Iterator[Site]:
    shutil.copytree(HERE / "workloads", folder / "share/workloads")
    subprocess.run(["chmod", "-R", "a+rX", folder / "share"], check=True)
    with contextlib.ExitStack() as tidying, contextlib.ExitStack() as servers:
        tidying.callback(unmount_beneath, folder)
        try:
            if not containers:
                raise Failure("as asked")
            isolate()
            site = Site(programs, machine, folder, containers=True)
            servers.enter_context(site.serving(log))
            trial = site.start(("--gpus", "1"), "trial.py", *filter(machine.has, FRAMEWORKS))
            if not trial.hear("ready")["in_container"]:
                raise Failure("berthd cannot run containers here; --log shows why")
        except Failure as reason:
            servers.close()
            site = Site(programs, machine, folder, containers=False)
            site.why_no_containers = " ".join(str(reason).split())[-600:]
            servers.enter_context(site.serving(log))
        site.reset()
        yield site
