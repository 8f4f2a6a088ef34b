"""What tests do to the machine, inside the test run's own namespaces."""

import contextlib
import resource
import socket
import subprocess
from pathlib import Path

RUNTIMES = ["crun", "runc"]


def run(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def mounted(source, target, *options):
    run("mount", *options, source, target)
    try:
        yield Path(target)
    finally:
        run("umount", "--lazy", target)


def checks(site):
    """The findings of `berth doctor`, by name."""
    return {check["name"]: check for check in site.admin.api("GET", "/doctor").json["items"]}


def bridge_of(site):
    """Also the name of its cgroups and of its nftables table."""
    return checks(site)["network"]["detail"].split()[-1]


def cgroups_of(bridge, pattern=""):
    top = Path("/sys/fs/cgroup")
    found = [*top.glob(bridge + pattern), *top.glob(f"*/{bridge}{pattern}")]
    return [path for path in found if path.is_dir()]


def raise_file_limit():
    """Of this process, as far as it goes. Returns it."""
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    return most
