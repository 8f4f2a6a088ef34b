"""A site on Kubernetes: a berthd outside the cluster, with the rights that the chart gives it, and
the chart's agents in a namespace that the site has to itself."""

import contextlib
import itertools
import json
import os
import re
import signal
from pathlib import Path

from harness import BUILD, ROOT, Site, wait_until
from testbed import CHART, HOST_IMAGE, berth_image, locked, output

FIRST_IMAGE_PORT = 7421
COMPONENT = "labelSelector=app.kubernetes.io/component"


def name_frames(log):
    """A pod has no symbolizer, so a sanitizer there gives only places in its program."""

    def name(frame):
        return output("addr2line", "-fsp", "-e", BUILD / frame[1], frame[2]).strip()

    return re.sub(r"<null> <null> \((berth-\w+)\+(0x\w+)\).*", name, log)


class Namespace:
    """An installation of the chart with no server. `settings` is its entry for `clusters`."""

    def __init__(self, cluster, folder):
        self.cluster, self.name = cluster, f"berth-{folder.name}"
        self.kubeconfig, self.nodes_file = folder / "kubeconfig", folder / "nodes"
        self.settings = {
            "name": "main",
            "kubeconfig": str(self.kubeconfig),
            "namespace": self.name,
            "image_port": FIRST_IMAGE_PORT + int(folder.name),
        }
        self.path = f"/api/v1/namespaces/{self.name}"

    @property
    def nodes(self):
        return self.nodes_file.read_text().split()

    def install(self, nodes):
        # The cluster has many sets of agents, and their requests would add up to its few CPUs.
        agent = {"resources": {"requests": None}, "nodeSelector": {self.name: "yes"}}
        cache = {"enabled": False, "resources": {"requests": None}}
        self.cluster.kubectl("label", "nodes", *nodes, f"{self.name}=yes")
        self.cluster.helm(
            *("install", "berth", CHART, "--namespace", self.name, "--create-namespace"),
            *("--values", "-"),
            input=json.dumps({"server": {"enabled": False}, "agent": agent, "cache": cache}),
        )
        made = self.cluster.run(ROOT / "deploy/kubernetes/make-kubeconfig", self.name)
        self.kubeconfig.write_text(made)
        self.nodes_file.write_text(" ".join(nodes))

    def pods(self, component="worker"):
        return self.cluster.api("GET", f"{self.path}/pods?{COMPONENT}%3D{component}")["items"]

    def start_caches(self):
        """Few tests need them, and they stay for whichever has the namespace next."""
        release = "berth", CHART, "--namespace", self.name
        self.cluster.helm("upgrade", *release, "--reuse-values", "--set", "cache.enabled=true")

    def agents_run(self):
        statuses = [pod["status"].get("containerStatuses", [{}])[0] for pod in self.pods("agent")]
        return [each.get("ready") for each in statuses] == [True] * len(self.nodes)

    def clear(self):
        """Of all that the last server left."""
        api = self.cluster.api
        api("DELETE", f"{self.path}/configmaps/berth-server")
        api("DELETE", f"{self.path}/pods?{COMPONENT}+notin+(agent,cache)&gracePeriodSeconds=0")
        policies = f"/apis/networking.k8s.io/v1/namespaces/{self.name}/networkpolicies"
        api("DELETE", f"{policies}?fieldSelector=metadata.name!%3Dberth-workers")
        wait_until(self.agents_run, "the agents' pods", timeout=180, pause=0.2)


@contextlib.contextmanager
def lease_namespace(cluster, nodes=1):
    """`nodes` is a list of names, or a count. An installation that is free is used again."""
    top = cluster.state / "namespaces"
    for number in itertools.count():
        folder = top / str(number)
        folder.mkdir(parents=True, exist_ok=True)
        namespace = Namespace(cluster, folder)
        with contextlib.ExitStack() as held:
            try:
                held.enter_context(locked(folder / "lock", wait=False))
            except BlockingIOError:
                continue
            if not namespace.nodes_file.exists():
                # Those of one node take turns, to spread the pods.
                start = number % len(cluster.nodes) if nodes == 1 else 0
                namespace.install(
                    nodes if isinstance(nodes, list) else cluster.nodes[start:][:nodes]
                )
            if nodes in (namespace.nodes, len(namespace.nodes)):
                namespace.clear()
                yield namespace
                namespace.clear()
                return


class KubeSite(Site):
    """The first of `config["clusters"]`, if there is one, is laid over the namespace's settings.
    Jobs see the machine's /usr and /opt, unless `config["shares"]` is empty."""

    engine, slowness = "kubernetes", 20

    def __init__(self, folder, namespace, host="0.0.0.0", **options):
        super().__init__(folder, host=host, **options)
        self.namespace, self.cluster = namespace, namespace.cluster
        self.killed_agents_logs = ""
        (folder / "data").mkdir()

    def agent_folder(self, node=None):
        node = node or self.namespace.nodes[0]
        return self.cluster.state / node / "lib/berth" / self.namespace.name

    def close(self):
        """What this prints is shown only for a test that has failed."""
        for pod in self.namespace.pods():
            print(pod["metadata"]["name"], json.dumps(pod["status"]))
        print(*self.agents_logs().splitlines()[-20:], sep="\n")
        super().close()

    def agents_logs(self):
        """With the caches', and those of agents that the test has killed."""
        logs = self.killed_agents_logs
        for name in "cache", "agent":
            logs += self.pods_logs(name)
        return name_frames(logs)

    def pods_logs(self, component, node="node*"):
        pods = f"log/pods/{self.namespace.name}_berth-{component}-*/{component}/*.log"
        logs = ""
        for file in self.cluster.state.glob(f"{node}/{pods}"):
            with contextlib.suppress(FileNotFoundError):
                logs += file.read_text(errors="replace")
        return logs

    def settings(self):
        home, *others = self.config.get("clusters", [{}])
        own = {key: value for key, value in self.config.items() if key != "runtime"}
        return {
            **own,
            "data": own.get("data", str(self.folder / "data")),
            "default_image": own.get("default_image", HOST_IMAGE),
            "builder_image": own.get("builder_image", berth_image()),
            "shares": [] if own.get("shares") == [] else ["/usr", "/opt", *own.get("shares", [])],
            "clusters": [{**self.namespace.settings, **home}, *others],
        }

    def command(self):
        program, *flags = super().command()
        return [program, "--engine", "kubernetes", *flags]

    def agent_pid(self, node=None):
        node = node or self.namespace.nodes[0]
        wanted = {"berth-agent", f"--kubernetes={self.namespace.name}", f"--node={node}"}
        inside = f"root/var/lib/berth/{self.namespace.name}"

        def find():
            for process in Path("/proc").glob("[0-9]*"):
                with contextlib.suppress(OSError, UnicodeError):
                    words = set((process / "cmdline").read_text().split("\0"))
                    # Other testbeds on the machine have agents of the same names.
                    if wanted <= words and self.agent_folder(node).samefile(process / inside):
                        return int(process.name)
            return None

        return wait_until(find, "the agent", pause=0.1)

    def kill_agent(self, node=None):
        """Its pod goes too, or the kubelet would wait longer for each restart, up to minutes."""
        node = node or self.namespace.nodes[0]
        os.kill(self.agent_pid(node), signal.SIGKILL)
        self.killed_agents_logs += self.pods_logs("agent", node)
        which = f"{COMPONENT}%3Dagent&fieldSelector=spec.nodeName%3D{node}"
        self.cluster.api("DELETE", f"{self.namespace.path}/pods?{which}&gracePeriodSeconds=0")
