"""Several servers of one site."""

import copy
import subprocess

from harness import User, base_environment, wait_until
from machine import free_port


def start_standby(site, database=None):
    """Returns it as a Site, which answers once it has taken over."""
    standby = copy.copy(site)
    standby.port, standby.database = free_port(), database or site.database
    standby.args = ["--advertise", standby.url]
    standby.log_file = site.folder / f"berthd-{standby.port}.log"
    standby.admin = User(standby, "admin", site.admin.token)
    with standby.log_file.open("a") as log:
        options = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": log}
        standby.process = subprocess.Popen(standby.command(), env=base_environment(), **options)
    wait_until(lambda: states(site).get(standby.port) == "standby", "the standby")
    return standby


def states(site):
    """By port."""
    servers = site.admin.api("GET", "/servers").json["items"]
    return {int(each["name"].rsplit(":", 1)[1]): each["state"] for each in servers}


def is_active(site):
    try:
        return site.admin.api("GET", "/health", status=any).status == 200
    except OSError:
        return False
