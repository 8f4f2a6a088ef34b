"""What sharing a card must do under either engine. The driver is tests/gpu/stand-in, whose cards
have 16 GiB, whose MIG instances have 4, and whose contexts take 128 MiB."""

import contextlib
import os
import shutil
import subprocess

from environments import await_state, inside, shown
from harness import BUILD, wait_until
from laptop import Laptop
from readings import MIB, await_node, await_series
from scheduling import stop

CARD = "GPU-00000000-0000-0000-0000-000000000000"
SMALL = {"cpus": 0.1, "memory": "64M"}
SMALL_FLAGS = "--cpus", 0.1, "--memory", "64M"


class Driver:
    """The stand-in, where a site's jobs can run it. `variables` are for them and for the agent."""

    def __init__(self, site, **settings):
        self.site, self.folder = site, site.share / "driver"
        built = BUILD / "tests/gpu/stand-in"
        shutil.copytree(built, self.folder, ignore=shutil.ignore_patterns("*.p"))
        books = site.share / "cards"
        books.mkdir()
        books.chmod(0o777)
        self.variables = {"STAND_IN_GPUS": "1", "STAND_IN_CARDS": str(books), **settings}
        self.client = str(self.folder / "gpu-client")
        site.config = {**site.config, "sample_seconds": 0.25, "env": self.variables}

    def hold(self, user, *commands, **spec):
        """Starts a job, and returns it once the client has done all that."""
        job = user.submit([self.client, *commands, "total", "hold"], **SMALL, **spec)
        log = user.wait_for_output(job, "total: ")
        assert "error" not in log and "out of memory" not in log, log
        return job


def await_holders(user, condition):
    def holders(node):
        return [holder for card in node["gpus"] for holder in card.get("holders", [])]

    return holders(await_node(user, lambda node: condition(holders(node))))


def all_of(holders, key):
    return [holder.get(key) for holder in holders]


def eight_share_a_card_and_one_overruns(driver):
    ann, bob = driver.site.add_user("ann"), driver.site.add_user("bob")
    command = [driver.client, "alloc=1900", "hold"]
    jobs = [ann.submit(command, gpu_memory="2G", **SMALL) for _ in range(7)]
    for job in jobs:
        assert ann.wait_for_output(job, "\n") == "alloc=1900: ok\n"

    script = f"""
        cd $HOME; {driver.client} total alloc=1000 hold >first &
        until grep -qs alloc first; do sleep 0.05; done; cat first
        bare="env -i $(env | grep 'STAND_IN\\|VISIBLE') {driver.client}"
        $bare alloc=1000; kill -9 $!; wait; $bare alloc=1000"""
    assert bob.run(script, "--gpus", 0.125, *SMALL_FLAGS).splitlines() == [
        "total: 2048",
        "alloc=1000: ok",
        "alloc=1000: out of memory",
        "alloc=1000: ok",
    ]

    used = 2028 * MIB
    holders = await_holders(ann, lambda all: all_of(all, "used_memory_bytes") == [used] * 7)
    assert all_of(holders, "job") == jobs and set(all_of(holders, "user")) == {"ann"}
    assert await_holders(bob, len) == [{"fraction": 0.125, "memory_bytes": 2048 * MIB}] * 7
    assert " 7 others" in bob.berth("top").stdout
    await_series(ann, f"/jobs/{jobs[0]}/series?range=live", "gpu_memory_bytes", used.__eq__)
    for job in jobs:
        assert stop(ann, job)["cause"] == "stopped"


def the_watchdog_stops_only_a_job_that_stays_far_over(driver):
    """Contexts of these sizes are memory that the library never sees being taken."""
    admin = driver.site.admin
    full = driver.hold(admin, "alloc=1900", gpu_memory="2G", env={"STAND_IN_CONTEXT": "500"})
    spec = {"gpu_memory": "2G", "env": {"STAND_IN_CONTEXT": "5000"}, **SMALL}
    rogue = admin.wait(admin.submit([driver.client, "alloc=10", "hold"], **spec))
    assert (rogue["state"], rogue["cause"]) == ("failed", "out_of_gpu_memory")
    assert "kept 4.89G of a shared GPU's memory, though its slice is 2G" in rogue["reason"]
    assert rogue["reason"] in [event["message"] for event in admin.events(rogue["id"])]

    assert admin.job(full)["state"] == "running"
    # The watchdog has told its library what it really holds.
    told = admin.berth("exec", full, "--", driver.client, "nvml").stdout
    assert told == "nvml: 2048 of 2048\n"
    stop(admin, full)


def an_environment_is_held_under_ssh_and_a_whole_card_has_no_library(driver):
    user = driver.site.add_user("cy")
    user.berth("env", "create", "dev", "--gpu-memory", "4G", *SMALL_FLAGS)
    shown_there = Laptop(user).ssh(f"{driver.client} total alloc=4096; true")
    assert shown_there == "total: 4096\nalloc=4096: out of memory\n"

    user.berth("env", "stop", "dev")
    await_state(user, "dev", "stopped")
    user.berth("env", "set", "dev", "--gpus", 1)
    user.berth("env", "start", "dev")
    script = f"{driver.client} total; grep -c libberth /proc/self/maps || true"
    assert inside(user, "dev", script) == "total: 16384\n0\n"
    user.berth("env", "rm", "dev", "--force")


def a_busy_neighbour_is_throttled_while_the_pool_says_so(driver):
    admin = driver.site.admin
    greedy, modest = (
        admin.submit([driver.client, "spin=0"], gpus=share, **SMALL) for share in (0.125, 0.875)
    )

    def await_throttled(*jobs):
        def are(holders):
            return tuple(holder["job"] for holder in holders if holder.get("throttled")) == jobs

        return await_holders(
            admin, lambda all: all_of(all, "utilisation").count(0) == 0 and are(all)
        )

    wait_until(lambda: (admin.job(modest)["usage"] or {}).get("gpu_utilisation"), "its work")
    await_throttled()
    admin.berth("pool", "set", "default", "--gpu-throttle", "true")
    await_throttled(greedy)
    wait_until(lambda: admin.job(greedy)["usage"]["gpu_utilisation"] < 25, "it to give way")
    admin.berth("pool", "set", "default", "--gpu-throttle", "false")
    await_throttled()
    for job in (greedy, modest):
        stop(admin, job)


def work_on_a_slice_keeps_an_environment_from_being_idle(driver):
    user = driver.site.add_user("di")
    for name in ("working", "idle"):
        user.berth("env", "create", name, "--gpu-memory", "1G", *SMALL_FLAGS)
    inside(user, "working", f"nohup {driver.client} spin=0 >/dev/null 2>&1 &")
    inside(user, "idle", f"nohup {driver.client} alloc=100 hold >/dev/null 2>&1 &")
    driver.site.admin.berth("env", "policy", "--idle-after", "3s", "--idle-cpus", 100)
    wait_until(lambda: shown(user, "idle")["warning"] == "idle", "the warning")
    assert shown(user, "working")["warning"] is None
    for name in ("working", "idle"):
        user.berth("env", "rm", name, "--force")


@contextlib.contextmanager
def a_process_of_no_job(driver, *prefix):
    command = [*prefix, driver.client, "alloc=300", "-"]
    variables = {**os.environ, **driver.variables}
    with subprocess.Popen(command, env=variables, stdin=subprocess.PIPE) as process:
        yield process


def a_process_of_no_job_is_reported(driver, *prefix):
    admin, other = driver.site.admin, driver.site.add_user("ed")
    job = driver.hold(admin, "alloc=100", gpu_memory="1G")
    with a_process_of_no_job(driver, *prefix):
        (stray,) = await_node(admin, lambda node: "strays" in node["gpus"][0])["gpus"][0]["strays"]
        assert (stray["program"], stray["uid"]) == ("gpu-client", os.getuid())
        assert f"gpu-client (pid {stray['pid']}) of no job has 428M" in admin.berth("top").stdout
        assert "a process of no job has 428M" in other.berth("top").stdout
    await_node(admin, lambda node: "strays" not in node["gpus"][0])
    stop(admin, job)
