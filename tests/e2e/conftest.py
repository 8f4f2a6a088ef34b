"""Fixtures. As root, the whole run moves into network and mount namespaces of its own, so that the
bridges, rules and mounts that Berth makes never touch the machine's."""

import contextlib
import ctypes
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness", "api_schema")

from harness import PATH, Site, require  # noqa: E402

CLONE_NEWNS, CLONE_NEWNET = 0x00020000, 0x40000000
isolated = pytest.StashKey[bool]()


def pytest_configure(config):
    os.environ["PATH"] = f"{PATH}:{os.environ['PATH']}"
    config.stash[isolated] = ctypes.CDLL(None).unshare(CLONE_NEWNS | CLONE_NEWNET) == 0
    if config.stash[isolated]:
        subprocess.run(["mount", "--make-rprivate", "/"], check=True)
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


@contextlib.contextmanager
def site_maker(config):
    """Sites are in folders that jobs' own uids can reach, which pytest's are not."""
    top = Path(tempfile.mkdtemp(prefix="berth-test-"))
    top.chmod(0o755)

    def make(containers=True, start=True, **options):
        """With `containers=False` the site is in single-user mode. The rest is as for Site."""
        if containers:
            require(config.stash[isolated], "root, with the right to make namespaces")
        else:
            options["config"] = {**options.get("config", {}), "runtime": "none"}
        site = Site(Path(tempfile.mkdtemp(dir=top)), **options)
        site.folder.chmod(0o755)
        closing.callback(site.close)
        closing.callback(lambda: site.log_file.exists() and print(site.log_file.read_text()))
        if start:
            info = site.start().admin.api("GET", "/info").json
            why = info["single_user_reason"]
            require(not (containers and info["single_user"]), f"containers, but {why}")
        return site

    with contextlib.ExitStack() as closing:
        closing.callback(shutil.rmtree, top, ignore_errors=True)
        yield make


@pytest.fixture
def make_site(request):
    """Makes servers for one test, and clears them away after it."""
    with site_maker(request.config) as make:
        yield make


@pytest.fixture(scope="module")
def make_module_site(request):
    with site_maker(request.config) as make:
        yield make


@pytest.fixture
def site(make_site):
    """A new server that runs containers, on a simulated machine of 64 CPUs and 8 GPUs."""
    return make_site()


@pytest.fixture
def any_site(request, make_site):
    """For what is the same in both modes: in containers where the machine allows them."""
    return make_site(containers=request.config.stash[isolated])


@pytest.fixture
def admin(any_site):
    return any_site.admin
