"""Somebody who types a page's examples into a shell, one after another."""

import contextlib
import json
import os
import re
import shlex
import subprocess

from harness import BUILD, PATH, ROOT
from terminal import Terminal

MACHINE = "cpus=2048,memory=16T,disk=1T,gpus=64,gpu-model=a100,gpu-memory=32G"

# What the examples leave to the reader. A real torchrun on 64 cards would take this machine's
# memory; test_frameworks.py has one.
PROGRAMS = {
    "python": 'exec python3 "$@"',
    "torchrun": 'while [ "${1%.py}" = "$1" ]; do shift; done; exec python3 "$@"',
    "nvidia-smi": "echo GPU 0",
    "yolo": 'test -f "${2#data=}"',
}
TRAINING = """
open("model.pt", "w").close()
print("berth: step=1 total_steps=1 loss=0.5 accuracy=0.9")
print("no error")
"""


class Reader:
    """A member called ann, with a few programs on her desk. A page's scene adds the rest."""

    def __init__(self, make_site):
        self.site = site = make_site(start=False, simulate=MACHINE)
        site.config = {"env": {"PATH": f"{site.share}/bin:/usr/bin:/bin"}, "stop_grace": "1s"}
        self.closing = contextlib.ExitStack()
        self.stand_ins, self.hooks, self.answers, self.prelude = {}, {}, {}, ""
        self.job = self.container = self.last_file = None

    def arrive(self, **settings):
        """Starts the server."""
        self.site.config.update(settings)
        self.admin = self.site.start().admin
        self.user = self.site.add_user("ann")
        self.colleagues = {name: self.site.add_user(name) for name in ("bob", "grace")}
        path = f"{BUILD}:{self.site.share}/bin:{PATH}"
        self.variables = self.user.environment(PATH=path, PWD=str(self.user.cwd))
        os.makedirs(self.variables["HOME"])
        for name, script in PROGRAMS.items():
            self.write(self.site.share / "bin" / name, f"#!/bin/sh\n{script}\n").chmod(0o755)
        for name in ("train", "tune", "shard", "eval", "evaluate"):
            self.write(f"{name}.py", TRAINING)
        (node,) = self.admin.json("node", "ls")
        self.reads(r"\bgpu[13]\b", node["name"])
        self.reads("/nfs", self.site.share / "nfs")
        self.reads("/var/lib/berth", self.site.state)
        self.reads("https://SERVER:7420", self.site.url)
        return self

    def write(self, name, content=""):
        path = self.user.cwd / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def promote(self):
        self.admin.api("PATCH", "/users/ann", {"role": "administrator"})

    def start_job(self, script, *flags, until=("running",)):
        """From now on, that is the job that the examples call 12."""
        self.job = int(self.user.run(script, "--detach", *flags))
        self.user.wait(self.job, *until)
        return self.job

    def finish_job(self, script, *flags):
        return self.start_job(script, *flags, until=["succeeded"])

    def reads(self, pattern, real):
        """Puts something of the test's in place of a host, a path or a name."""
        self.stand_ins[pattern] = str(real)

    def before(self, beginning, action):
        """What happens just before the first statement or file that begins so."""
        self.hooks[beginning] = action

    def answer(self, beginning, *pairs):
        """That statement gets a terminal. Each pair is a question and what is typed at it."""
        self.answers[beginning] = pairs

    def prepare(self, text):
        for beginning in [each for each in self.hooks if text.startswith(each)]:
            self.hooks.pop(beginning)()
        text = re.sub(r"(?<= )2?12(?=[ :]|$)", str(self.job), text, flags=re.M)
        for pattern, real in self.stand_ins.items():
            text = re.sub(pattern, real, text)
        return text

    def popen(self, script, env=None, **options):
        """The shell has a passwd of its own, since that is where ssh looks for the home folder."""
        home, folder = self.variables["HOME"], self.variables["PWD"]
        passwd = self.write(self.site.folder / "passwd", f"root:x:0:0::{home}:/bin/sh\n")
        lines = [
            f"mount --bind {passwd} /etc/passwd || exit",
            "sudo() { echo 'list this example in CANNOT_RUN' >&2; return 1; }",
            f"{{ {script}\n}} && env -0 >{self.site.folder}/variables",
        ]
        command = ["unshare", "--mount", "bash", "-a", "-o", "pipefail", "-c", "\n".join(lines)]
        return subprocess.Popen(command, cwd=folder, env=self.variables | (env or {}), **options)

    def shell(self, script, answers=()):
        """It has to succeed. Variables, functions and the folder stay for the next."""
        print("$", script, flush=True)
        if answers:
            with Terminal(self, script) as terminal:
                for question, answer in answers:
                    terminal.expect(question).type(answer + "\n")
                assert terminal.finish() == 0, terminal.text
        else:
            with self.popen(script, stdin=subprocess.DEVNULL) as process:
                try:
                    assert process.wait(180) == 0, script
                finally:
                    process.kill()
        assignments = (self.site.folder / "variables").read_text().split("\0")[:-1]
        self.variables = dict(each.split("=", 1) for each in assignments)

    def type(self, statement):
        script = self.prepare(statement)
        if self.last_file and (named := re.search(r" -f (\S+\.yaml)", script)):
            self.write(named[1], self.last_file)
        if self.container:
            script = f"berth exec {self.container} -- sh -c {shlex.quote(script)}"
        asked = [pairs for start, pairs in self.answers.items() if statement.startswith(start)]
        self.shell(script, *asked)

    def follow(self, block):
        if block.kind in ("sh", ""):
            for statement in block.statements:
                if not block.excuses(statement):
                    self.type(statement)
        elif block.kind not in ("configuration", "chart") and not block.excuses():
            self.last_file = self.prepare(block.text)
            path = self.write(f"example.{block.language}", self.last_file)
            getattr(self, f"use_{block.kind}")(path)

    def use_job(self, path):
        self.shell(f"berth run -f {path}")

    def use_template(self, path):
        self.shell(f"berth template create example -f {path}")

    def use_sweep(self, path):
        self.shell(f"berth sweep create example -f {path} --wait")

    def use_dataset(self, path):
        self.shell(f"berth dataset create example -f {path}")

    def use_sbatch(self, path):
        self.shell(f"sbatch --wait {path}")

    def use_python(self, path):
        path.write_text(self.prelude + path.read_text())
        self.finish_job(f"python3 {path.name}")

    def use_json(self, path):
        json.loads(path.read_text())

    def use_gitignore(self, path):
        """Whatever it names stays behind, and what follows a `!` comes, though git ignores it."""
        rules = re.findall(r"^(!?)([^#\n]+)", path.read_text(), re.M)
        path.rename(path.with_name(".berthignore"))
        self.write(".gitignore", "".join(f"{name}\n" for wanted, name in rules if wanted))
        for wanted, name in rules:
            self.write(name + "file" * name.endswith("/"))
            self.shell(f"berth run -- test {'' if wanted else '!'} -e {name}")

    def use_prometheus(self, path):
        self.shell(f"$({tool('promtool')}) check config --syntax-only {path}")

    def use_nginx(self, path):
        advice = path.read_text().replace("/etc/berth/server", f"{self.site.state}/keys/tls")
        advice = advice if "server {" in advice else f"server {{ {advice} }}"
        kinds = "client_body", "proxy", "fastcgi", "uwsgi", "scgi"
        spools = "".join(f"{kind}_temp_path .;" for kind in kinds)
        path.write_text(f"pid pid; events {{}} http {{ access_log off; {spools} {advice} }}")
        self.shell(f"$({tool('nginx')}) -t -p . -e stderr -c {path}")


def tool(name):
    return f"HOME={os.environ['HOME']} {ROOT}/scripts/install-tool {name}"
