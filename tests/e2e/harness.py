"""A real berthd in a folder of its own, driven as users drive it: by the CLI and by the API."""

import contextlib
import functools
import http.client
import json
import os
import re
import shutil
import signal
import sqlite3
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import api_schema
import pytest
import yaml

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("BERTH_BUILD", ROOT / "build")).resolve()
MACHINE = "cpus=64,memory=256G,gpus=8,gpu-model=a100,gpu-memory=32G"
FINISHED = ("succeeded", "failed", "stopped")
# An emulated machine needs many times as long for everything.
PATIENCE = int(os.environ.get("BERTH_PATIENCE", "1"))
PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def require(present, what):
    """Skips for want of a prerequisite on a user's machine, and fails for it in CI."""
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def require_programs(*names):
    for name in names:
        require(shutil.which(name, path=PATH), f"the program {name}")


def wait_until(condition, what="a condition", timeout=60, pause=0.01):
    """Returns the first true value of condition(). It asks less often as time passes."""
    began = time.monotonic()
    while not (value := condition()):
        waited = time.monotonic() - began
        assert waited < timeout * PATIENCE, f"gave up waiting for {what}"
        time.sleep(max(pause, min(waited / 10, 0.25)))
    return value


def base_environment():
    """Nothing of the caller's leaks in but what the sanitizers need."""
    kept = {k: v for k, v in os.environ.items() if k.endswith("SAN_OPTIONS") or k == "G_SLICE"}
    return {"PATH": PATH, "LANG": "C.UTF-8", **kept}


def machine_of(nodes, each=None):
    """For --simulate: one machine as large as so many of the testbed's nodes, or of `each`."""
    count = len(nodes) if isinstance(nodes, list) else nodes
    megabytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") >> 20
    each = each or f"cpus={os.cpu_count()},memory={megabytes}M,gpus=4"
    counted = r"(?:^|(?<=,))(cpus|memory|gpus|disk)=(\d+)"
    return re.sub(counted, lambda found: f"{found[1]}={int(found[2]) * count}", each)


@functools.cache
def empty_database():
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "berth.db")
        subprocess.run([BUILD / "tests/tools/migrate-database", f"sqlite:{file}"], check=True)
        return file.read_bytes()


def children_of(pid):
    pids = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            pids += map(int, listing.read_text().split())
    return pids


def has_exited(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0] == "Z"
    return True


@dataclass
class Response:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def message(self):
        return self.json["error"]["message"]


class User:
    """Somebody with a token, an empty folder to work in, and a home for the CLI's files."""

    def __init__(self, site, name, token):
        self.site, self.name, self.token = site, name, token
        self.cwd = site.folder / "desks" / name
        self.cwd.mkdir(parents=True, exist_ok=True)

    def environment(self, **more):
        home = self.site.folder / "laptops" / self.name
        own = {"HOME": str(home), "BERTH_URL": self.site.url, "BERTH_TOKEN": self.token, **more}
        return {**base_environment(), **{k: v for k, v in own.items() if v is not None}}

    def popen(self, *args, cwd=None, env=None, **options):
        """Starts the CLI. A None in `env` unsets that variable."""
        options = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "text": True,
            **options,
        }
        command = [BUILD / "berth", *map(str, args)]
        environment = self.environment(**(env or {}))
        return subprocess.Popen(command, cwd=cwd or self.cwd, env=environment, **options)

    def berth(self, *args, code=0, input=None, timeout=120, **options):
        """Runs the CLI to its end and checks its exit code, unless `code` is None."""
        if input is not None:
            options["stdin"] = subprocess.PIPE
        with self.popen(*args, **options) as process:
            try:
                stdout, stderr = process.communicate(input, timeout * PATIENCE)
            finally:
                process.kill()
        assert "Sanitizer" not in str(stderr) and "runtime error:" not in str(stderr), stderr
        assert code in (None, process.returncode), f"exit {process.returncode}\n{stdout}\n{stderr}"
        return subprocess.CompletedProcess(args, process.returncode, stdout, stderr)

    def json(self, *args):
        return json.loads(self.berth(*args, "--json").stdout)

    def run(self, script, *flags, **options):
        """Runs a shell script as a job, and returns its output."""
        return self.berth("run", *flags, "--", "sh", "-c", script, **options).stdout

    def api(self, method, path, body=None, status=None, headers=None):
        """A dict is sent as JSON. Every answer is held to the OpenAPI document."""
        headers = {"Authorization": f"Bearer {self.token}", **(headers or {})}
        if not self.token:
            del headers["Authorization"]
        if isinstance(body, dict):
            body = json.dumps(body).encode()
        connection = http.client.HTTPConnection("127.0.0.1", self.site.port, timeout=90)
        with contextlib.closing(connection):
            connection.request(method, "/api/v1" + path, body, headers)
            answer = connection.getresponse()
            response = Response(answer.status, answer.headers, answer.read())
        api_schema.check(method, path, response)
        expected = response.status < 300 if status is None else status in (any, response.status)
        assert expected, f"{method} {path}: {response.status} {response.body[:500]}"
        return response

    def submit(self, command, **spec):
        """Submits through the API, and returns the job's id."""
        return self.api("POST", "/jobs", {"command": command, **spec}).json["id"]

    def job(self, job):
        return self.api("GET", f"/jobs/{job}").json

    def events(self, job):
        return self.api("GET", f"/jobs/{job}/events?limit=1000").json["items"]

    def log(self, job, attempt=None):
        query = f"?attempt={attempt}" if attempt else ""
        return self.api("GET", f"/jobs/{job}/log{query}").body.decode(errors="replace")

    def wait(self, job, *states, timeout=120):
        """Returns the job once it is in one of the states; by default, once it has finished."""
        deadline = time.monotonic() + timeout * PATIENCE
        seen = self.job(job)
        while seen["state"] not in (states or FINISHED):
            assert seen["state"] not in FINISHED, f"it ended instead: {seen}\n{self.log(job)}"
            assert time.monotonic() < deadline, f"gave up waiting for {states}: {seen}"
            seen = self.api("GET", f"/jobs/{job}?version={seen['version']}&wait=5").json
        return seen

    def wait_for_output(self, job, text):
        return wait_until(lambda: text in (log := self.log(job)) and log, f"{text!r} in the log")


class Site:
    """`share` is a folder that every job can write to; `admin` is the first administrator.
    `slowness` is about how long a container takes to start, against the local engine on
    real hardware."""

    engine, slowness = "local", PATIENCE

    def __init__(
        self, folder, simulate=MACHINE, config=None, args=(), env=None, host="127.0.0.1", **popen
    ):
        self.folder, self.state, self.share = folder, folder / "state", folder / "share"
        self.log_file = folder / "berthd.log"
        self.simulate, self.config, self.args, self.env = simulate, config or {}, args, env or {}
        self.host, self.port, self.popen = host, 0, popen
        self.program = BUILD / "berthd"
        self.process = self.postgres = self.database = None
        self.share.mkdir(parents=True)
        self.share.chmod(0o1777)

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    @property
    def data(self):
        """Where homes/ and work/ are."""
        return Path(self.settings().get("data", self.state))

    def agent_folder(self):
        return self.state / "node"

    def agents_logs(self):
        """What is not in the server's log."""
        return ""

    def settings(self):
        return self.config

    def use_postgres(self, postgres):
        self.postgres, self.database = postgres, postgres.create_database()

    def skip_migrations(self):
        """As if a first server had died just after them. They are a third of a first start."""
        self.state.mkdir(0o700)
        (self.state / "database").mkdir(0o700)
        (self.state / "database/berth.db").touch(0o600)
        (self.state / "database/berth.db").write_bytes(empty_database())

    def sql(self, statement):
        """Behind the server's back. Returns the rows, with every value as text."""
        if self.postgres:
            done = self.postgres.psql(self.database, statement)
            assert done.returncode == 0, done.stderr
            return [line.split("|") for line in done.stdout.splitlines()]
        database = sqlite3.connect(self.state / "database/berth.db", 30, isolation_level=None)
        with contextlib.closing(database):
            database.execute("PRAGMA foreign_keys = ON")
            return [list(map(str, row)) for row in database.execute(statement)]

    def command(self):
        config_file = self.folder / "berthd.yaml"
        config_file.write_text(yaml.safe_dump(self.settings(), sort_keys=False))
        return [
            *(self.program, "--state", self.state, "--listen", f"{self.host}:{self.port}"),
            *("--config", config_file, "--share", self.share),
            *(("--simulate", self.simulate) if self.simulate else ()),
            *(("--database", self.database) if self.database else ()),
            *self.args,
        ]

    def start(self):
        """Starts the server, on the same port as before if it has run already."""
        announcement = self.state / "admin.env"
        announcement.unlink(missing_ok=True)
        with self.log_file.open("a") as log:
            self.process = subprocess.Popen(
                self.command(),
                env={**base_environment(), **self.env},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **self.popen,
            )
        wait_until(lambda: announcement.exists() or self.process.poll() is not None, "berthd")
        assert self.process.poll() is None, self.log_file.read_text()
        lines = announcement.read_text().splitlines()
        variables = dict(line.removeprefix("export ").split("=", 1) for line in lines)
        self.port = int(variables["BERTH_URL"].rsplit(":", 1)[1].strip("'"))
        self.admin = User(self, "admin", variables["BERTH_TOKEN"])
        return self

    def stop(self):
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log_file.read_text()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def agent_pid(self):
        def find():
            for pid in children_of(self.process.pid):
                with contextlib.suppress(OSError):
                    if Path(f"/proc/{pid}/exe").readlink().name == "berth-agent":
                        return pid
            return None

        return wait_until(find, "the agent")

    def kill_agent(self):
        os.kill(self.agent_pid(), signal.SIGKILL)

    def launcher_pid(self):
        """Of the site's one running job."""
        require(os.geteuid() == 0, "root, to look into a launcher")
        programs = list(self.agent_folder().glob("workers/*/kit/berth-launcher"))
        for process in Path("/proc").glob("[0-9]*"):
            with contextlib.suppress(OSError):
                if any(map((process / "exe").samefile, programs)):
                    return int(process.name)
        raise AssertionError("no launcher is running")

    def add_user(self, name, **fields):
        require(os.geteuid() == 0, "root, to keep users apart")
        self.admin.api("POST", "/users", {"name": name, **fields})
        return User(self, name, self.admin.api("POST", "/tokens", {"user": name}).json["token"])

    def close(self):
        """Ends every job and then the server, so that nothing of it is left on the machine."""
        if not self.process:
            return
        if self.process.poll() is not None:
            self.start()
        unfinished = "/jobs?state=pending,starting,running,stopping&fields=id&limit=1000"
        try:
            for service in self.admin.api("GET", "/services?all=true").json["items"]:
                self.admin.api("DELETE", f"/services/{service['user']}%2F{service['name']}")
            while jobs := self.admin.api("GET", unfinished).json["items"]:
                for job in jobs:
                    self.admin.api("POST", f"/jobs/{job['id']}/stop", {"grace": "0s"})
                for job in jobs:
                    self.admin.wait(job["id"], timeout=30)
        finally:
            self.stop()
        log = self.log_file.read_text(errors="replace") + self.agents_logs()
        assert not any(word in log for word in ("Sanitizer", "runtime error:", "assertion")), log
