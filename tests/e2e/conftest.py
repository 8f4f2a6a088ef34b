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

pytest.register_assert_rewrite("harness", "api_schema", "gpu_slices", "registries", "testbed")
pytest.register_assert_rewrite("caches", "checkpoints", "datasets", "sharing", "slurm", "stores")

import testbed  # noqa: E402
from api_relay import ApiRelay  # noqa: E402
from gpu_slices import Slice  # noqa: E402
from harness import MACHINE, PATH, Site, machine_of, require  # noqa: E402
from kube_site import KubeSite, lease_namespace  # noqa: E402
from postgres import running_postgres  # noqa: E402

CLONE_NEWNS, CLONE_NEWNET = 0x00020000, 0x40000000
isolated = pytest.StashKey[bool]()


def on_kubernetes(config):
    return config.getoption("engine") == "kubernetes"


def pytest_configure(config):
    os.environ["PATH"] = f"{PATH}:{os.environ['PATH']}"
    config.stash[isolated] = ctypes.CDLL(None).unshare(CLONE_NEWNS | CLONE_NEWNET) == 0
    if config.stash[isolated]:
        subprocess.run(["mount", "--make-rprivate", "/"], check=True)
        subprocess.run(["ip", "link", "set", "lo", "up"], check=True)


@pytest.fixture(scope="session")
def shared_cluster():
    folder, owner = Path(os.environ["BERTH_TESTBEDS"]), os.environ["BERTH_TESTBED_OWNER"]
    testbed.require_testbed()
    with testbed.shared_cluster(folder, owner).entered() as cluster:
        yield cluster


@pytest.fixture
def cluster(request):
    """The testbed that the test's sites are on: three nodes of four GPUs, which other tests use
    meanwhile. A test that disturbs a node or the control plane is marked `own_cluster`."""
    if not (mark := request.node.get_closest_marker("own_cluster")):
        yield request.getfixturevalue("shared_cluster")
        return
    testbed.require_testbed()
    state = Path(tempfile.mkdtemp(dir=os.environ["BERTH_TESTBEDS"]))
    state.chmod(0o755)
    own = testbed.Cluster.start(state, os.getpid(), **mark.kwargs)
    try:
        with own.entered():
            yield own
    finally:
        testbed.take_down(state)


@pytest.fixture
def relay(cluster):
    """Name it before make_site, so that it outlasts the sites."""
    with ApiRelay(cluster) as relay:
        yield relay


@pytest.fixture
def postgres():
    """A server of the test's own. Name it before make_site, and after `cluster`."""
    with running_postgres() as server:
        yield server


@contextlib.contextmanager
def site_maker(config, cluster):
    """Sites are in folders that jobs' own uids can reach, which pytest's are not."""
    top = Path(tempfile.mkdtemp(prefix="berth-test-"))
    top.chmod(0o755)

    def new_local_site(folder, containers, nodes, **options):
        if containers:
            require(config.stash[isolated], "root, with the right to make namespaces")
        else:
            options["config"] = {**options.get("config", {}), "runtime": "none"}
        if nodes:
            options["simulate"] = machine_of(nodes, options.get("simulate"))
        return Site(folder, **options)

    def new_kube_site(folder, nodes, **options):
        options.setdefault("simulate", None if nodes else MACHINE)
        if not options["simulate"] and not real_capacity:
            real_capacity.append(closing.enter_context(testbed.locked(cluster.state / "real.lock")))
        namespace = closing.enter_context(lease_namespace(cluster, nodes or 1))
        return KubeSite(folder, namespace, **options)

    def make(containers=True, start=True, nodes=None, **options):
        """With `containers=False` a local site is in single-user mode, which is quicker.

        With `nodes`, a count or a list of names, it has that many of the testbed's nodes with their
        real capacity, for which tests take turns; or each with what `simulate` gives. A local site
        is then one machine as large as them all. The rest is as for Site."""
        folder = Path(tempfile.mkdtemp(dir=top))
        folder.chmod(0o755)
        if cluster:
            site = new_kube_site(folder, nodes, **options)
        else:
            site = new_local_site(folder, containers, nodes, **options)
        if config.getoption("database") == "postgresql":
            databases[:] = databases or [closing.enter_context(running_postgres())]
            site.use_postgres(databases[0])
        closing.callback(site.close)
        closing.callback(lambda: site.log_file.exists() and print(site.log_file.read_text()))
        if start:
            if not site.database:
                site.skip_migrations()
            info = site.start().admin.api("GET", "/info").json
            why = info["single_user_reason"]
            require(not (containers and info["single_user"]), f"containers, but {why}")
        return site

    real_capacity, databases = [], []
    with contextlib.ExitStack() as closing:
        closing.callback(shutil.rmtree, top, ignore_errors=True)
        yield make


@pytest.fixture
def make_site(request):
    """Makes servers for one test, and clears them away after it."""
    cluster = on_kubernetes(request.config) and request.getfixturevalue("cluster")
    with site_maker(request.config, cluster) as make:
        yield make


@pytest.fixture(scope="module")
def make_module_site(request):
    cluster = on_kubernetes(request.config) and request.getfixturevalue("shared_cluster")
    with site_maker(request.config, cluster) as make:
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


@pytest.fixture
def may_mount(pytestconfig):
    require(pytestconfig.stash[isolated], "root, with the right to make namespaces")


@pytest.fixture
def make_slice(tmp_path):
    """Each has a stand-in card of its own."""
    slices = []

    def make(**terms):
        slices.append(Slice(tmp_path / f"slice-{len(slices)}", **terms))
        return slices[-1]

    yield make
    for each in slices:
        each.close()
