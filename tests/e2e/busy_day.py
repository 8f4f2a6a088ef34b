"""What fifty people ask of a site that keeps failing, and what goes wrong with it."""

import contextlib
import http.client
import itertools
import subprocess
import time

import services
from harness import wait_until

GROUPS, USERS, GROUP_GPUS = 5, 50, 4
SMALL = {"cpus": 0.1, "memory": "128M"}
BROKEN = (OSError, http.client.HTTPException)


def populate(site):
    for number in range(GROUPS):
        site.admin.api("POST", "/groups", {"name": f"team{number}"})
        site.admin.api("PATCH", "/quotas", {"group": f"team{number}", "max_gpus": GROUP_GPUS})
    (site.share / "data").mkdir()
    (site.share / "data/words").write_text("words\n")
    site.admin.berth("dataset", "create", "words", "--source", site.share / "data")
    site.admin.api("PUT", "/datasets/words/shares", {"public": True, "access": "use"})
    return [site.add_user(f"user{n}", groups=[f"team{n % GROUPS}"]) for n in range(USERS)]


def insist(user, method, path, body=None, headers=None):
    """Asks until the site can answer. One that was done before its answer was lost may then be
    refused as a repeat."""

    def ask():
        with contextlib.suppress(*BROKEN):
            answer = user.api(method, path, body, any, headers)
            return answer.status < 500 and answer
        return None

    return wait_until(ask, f"an answer to {method} {path}", timeout=300, pause=0.2)


class Day:
    """Each method is one thing that somebody does. It notes what the site has acknowledged."""

    def __init__(self, site):
        self.site, self.numbers = site, itertools.count()
        self.jobs, self.sweeps, self.served = [], [], 0

    def script(self, chance):
        """It leaves a mark if another attempt of the same worker is running."""
        lock = f"{self.site.share}/lock-$BERTH_JOB_ID-$BERTH_RANK"
        return (
            f"exec 9>{lock}; flock -n 9 || touch {self.site.share}/twice-$BERTH_JOB_ID\n"
            f"echo berth: step=1 loss=0.$BERTH_JOB_ID; sleep {chance.uniform(0.2, 4):.1f}"
        )

    def train(self, user, chance):
        shape = chance.choice([{"gpus": 1}, {"gpus": 0.25}, {"gpus": 2, "workers": 2}, {}])
        spec = {**SMALL, **shape, "command": self.script(chance)}
        if chance.random() < 0.2:
            spec |= {"dataset": "words:/d", "command": f"grep words /d/words && {spec['command']}"}
        key = {"Idempotency-Key": f"day-{next(self.numbers)}"}
        self.jobs.append(insist(user, "POST", "/jobs", spec, key).json["id"])

    def sweep(self, user, chance):
        name = f"sweep{next(self.numbers)}"
        terms = {"name": name, "param": ["n=1,2,3"], "concurrency": 2, "minimize": "loss"}
        spec = {**SMALL, "gpus": 0.5, "command": self.script(chance)}
        assert insist(user, "POST", "/sweeps", {**terms, **spec}).status in (201, 409)
        self.sweeps.append((user, name))

    def develop(self, user, chance):
        name = f"desk{next(self.numbers)}"
        made = insist(user, "POST", "/environments", {"name": name, **SMALL, "gpus": 0.25})
        assert made.status in (201, 409), made.body
        time.sleep(chance.uniform(1, 4))
        assert insist(user, "POST", f"/environments/{name}/stop").status < 300

    def serve(self, user, _chance):
        name = f"model{next(self.numbers)}"
        settings = {"name": name, **SMALL, "replicas": 2, "command": services.COMMAND}
        if (made := insist(user, "POST", "/services", settings)).status != 201:
            # The server may have died between making it and starting it.
            assert (
                made.status == 409 and insist(user, "POST", f"/services/{name}/start").status < 300
            )

        def answers():
            with contextlib.suppress(*BROKEN, AssertionError):
                return services.client_of(user, name).fetch("/", "POST", b"question").status == 200
            return False

        wait_until(answers, f"{name} to answer", timeout=300, pause=1)
        self.served += 1
        insist(user, "DELETE", f"/services/{name}")

    def live(self, users, chance, is_over):
        while not is_over.wait(chance.uniform(0, 2)):
            deeds = self.train, self.sweep, self.develop, self.serve
            (deed,) = chance.choices(deeds, weights=(14, 2, 3, 1))
            deed(chance.choice(users), chance)


def kill_server(site, _chance):
    site.kill()
    site.start()


def kill_agent(site, chance):
    site.kill_agent(*[chance.choice(site.namespace.nodes)] if site.engine == "kubernetes" else [])


def kill_database(site, chance):
    site.postgres.stop()
    time.sleep(chance.uniform(0, 3))
    site.postgres.start()


def kill_node(site, chance):
    node = chance.choice(site.namespace.nodes)
    site.cluster.crash(node)
    time.sleep(chance.uniform(5, 20))
    site.cluster.revive(node)


def fill_disk(site, chance):
    filler = site.state / "filler"
    subprocess.run(["dd", "if=/dev/zero", f"of={filler}", "bs=64k"], capture_output=True)
    time.sleep(chance.uniform(1, 4))
    filler.unlink()


def mishaps_for(site):
    return [
        *(kill_server, kill_agent, fill_disk),
        *[kill_database] * bool(site.postgres),
        *[kill_node] * (site.engine == "kubernetes"),
    ]
