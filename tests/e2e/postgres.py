"""A real PostgreSQL server, in a folder of its own."""

import contextlib
import itertools
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from harness import require, wait_until
from machine import free_port

# It refuses to run as root.
ACCOUNT = {"user": "nobody", "group": "nogroup", "extra_groups": []} if os.geteuid() == 0 else {}
PASSWORD = "p@ss word"


class Postgres:
    def __init__(self, folder, host):
        releases = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
        require(releases, "PostgreSQL")
        self.programs, self.folder, self.port = releases[-1], folder, free_port()
        self.names = (f"site{number}" for number in itertools.count())
        self.host, self.process = host, None
        if ACCOUNT:
            shutil.chown(folder, ACCOUNT["user"])
        (folder / "password").write_text(PASSWORD)
        options = ["-U", "berth", "-A", "scram-sha-256", "--pwfile", "password", "--no-sync"]
        command = [self.programs / "initdb", "-D", "data", "--locale", "C.UTF-8", *options]
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL, **ACCOUNT)
        (folder / "data/pg_hba.conf").write_text("host all all all scram-sha-256\n")

    def url(self, name, port=None):
        return f"postgresql://berth:p%40ss%20word@{self.host}:{port or self.port}/{name}"

    def psql(self, url, statement):
        options = ["--no-psqlrc", "--quiet", "--no-align", "--tuples-only", "--command", statement]
        command = [self.programs / "psql", url, *options]
        return subprocess.run(command, capture_output=True, text=True)

    def start(self):
        options = ["-p", str(self.port), "-h", self.host, "-k", "", "-c", "fsync=off"]
        with (self.folder / "log").open("a") as log:
            command = [self.programs / "postgres", "-D", "data", *options]
            self.process = subprocess.Popen(command, cwd=self.folder, stderr=log, **ACCOUNT)
        wait_until(lambda: not self.psql(self.url("postgres"), "SELECT").returncode, "PostgreSQL")

    def stop(self):
        """As a crash does: sessions are cut, and the next start has to recover."""
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def create_database(self):
        name = next(self.names)
        self.psql(self.url("postgres"), f"CREATE DATABASE {name}").check_returncode()
        return self.url(name)


@contextlib.contextmanager
def running_postgres(host="127.0.0.1"):
    with tempfile.TemporaryDirectory(prefix="berth-postgres-") as folder:
        server = Postgres(Path(folder), host)
        server.start()
        try:
            yield server
        finally:
            server.stop()
