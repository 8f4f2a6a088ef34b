"""Checks and quarantine. Cards are tests/gpu/stand-in, which runs the burn's own PTX."""

import json
import subprocess

import pytest
from gangs import NODE, await_file
from harness import BUILD, wait_until
from image_builder import tar
from kube_objects import await_node, causes, device_plugin, node, nodes_of
from readings import StandInCards
from registries import on_busybox
from scheduling import enqueue, start, stop, the_node

# Rates on a busy machine differ severalfold, and the faults here by far more.
BRIEF = {
    **{"burn_seconds": 0.02, "burn_memory_max": "64K", "bandwidth_seconds": 0.04},
    **{"slow_card": 0.2, "slow_link": 0.01, "recheck_after": "1h"},
}
SMALL = {"cpus": 0.1, "memory": "64M"}
ALONE = {"cpus": 40, "memory": "64M"}
stand_in = pytest.mark.local_only("a stand-in for the driver")


class Cards(StandInCards):
    def __init__(self, folder, count):
        super().__init__(folder, count)
        self.books = folder / "books"
        self.books.mkdir()
        self.env |= {"STAND_IN_CARDS": str(self.books), "STAND_IN_MULTIPROCESSORS": "1"}

    def spoil(self, index, fault):
        (self.books / f"{self.ids[index]}.fault").write_text(fault)

    def site(self, make_site, **checks):
        config = {"checks": {**BRIEF, **checks}, "sample_seconds": 0.5}
        return make_site(containers=False, simulate=None, env=self.env, config=config)


def nccl_tests(wrong, first=":"):
    """A script that ends as all_reduce_perf does."""
    verdict = f"{wrong} FAILED" if wrong else "0 OK"
    summary = f"# Out of bounds values : {verdict}\n# Avg bus bandwidth    : 211.5 \n#"
    return f"#!/bin/sh\n{first}; echo '{summary}'; exit {int(wrong > 0)}\n"


def messages(user, job, kind="check"):
    return "\n".join(event["message"] for event in user.events(job) if event["kind"] == kind)


def out(user):
    """What is in quarantine, by card or else by node."""
    nodes = user.api("GET", "/nodes").json["items"]
    return {each["card"] or n["name"]: each for n in nodes for each in n["quarantines"]}


@stand_in
@pytest.mark.parametrize(
    ("fault", "outcome", "words"),
    [
        ("", "passed", "64K of memory tested"),
        ("memory", "wrong", "its memory changed 1 word"),
        ("arithmetic", "wrong", "1 of its 2048 threads computed a wrong result"),
        ("ecc", "failed", "error 214, uncorrectable ECC"),
    ],
)
def test_the_burn_finds_what_is_wrong_with_a_card(tmp_path, fault, outcome, words):
    cards = Cards(tmp_path, 1)
    cards.spoil(0, fault)
    command = [BUILD / "berth-check", "burn", cards.ids[0], "0.05", "64K"]
    ended = subprocess.run(command, env=cards.env, capture_output=True)
    report = json.loads(ended.stdout)
    assert (report["outcome"], ended.returncode) == (outcome, bool(fault))
    assert words in report["text"]


@stand_in
@pytest.mark.slow  # On a starved machine no card is fast enough for the slow one to stand out.
def test_bad_cards_are_swapped_out_and_return_once_they_pass(make_site, tmp_path):
    cards = Cards(tmp_path, 4)
    admin = cards.site(make_site, recheck_after="0s", patience="2s").admin
    for index, fault in enumerate(["arithmetic", "slow"]):
        cards.spoil(index, fault)
    job = admin.submit("echo $BERTH_GPUS", gpus=4, preflight=True, **SMALL)
    wait_until(lambda: "to leave quarantine" in (admin.job(job)["reason"] or ""), "the wait")
    assert "waits for GPU 0 of node" in admin.berth("why", job).stdout
    assert causes(admin, job) == ["check_failed"] and admin.log(job, attempt=1) == ""
    assert "computed a wrong result" in messages(admin, job, "quarantine")
    assert "% of what its peers reach" in messages(admin, job)
    assert 'berth_node_gpus_quarantined{node="' in admin.api("GET", "/metrics").body.decode()

    # Alone, the slow one is held to the rate that its peers had.
    wait_until(lambda: "slow" in (out(admin)[cards.ids[1]]["finding"] or ""), "its check")
    assert list(out(admin)) == cards.ids[:2]
    shown = admin.berth("node", "show", the_node(admin)["name"]).stdout
    assert "card-quarantined" in shown and "Its last check failed: burn: slow" in shown
    assert admin.run("echo $BERTH_GPUS", "--gpus", 2) == ",".join(cards.ids[2:]) + "\n"

    for index in range(2):
        cards.spoil(index, "")
    assert (admin.wait(job)["state"], admin.job(job)["attempt"]) == ("succeeded", 2)
    assert not out(admin)


@stand_in
def test_a_crash_costs_a_retry_only_if_the_hardware_is_sound(make_site, tmp_path):
    cards = Cards(tmp_path, 3)
    admin = cards.site(make_site, patience="1s", returns_max=0).admin
    gang = {"workers": 2, "gpus": 1, **SMALL}
    plain = admin.wait(admin.submit("exit 3", **gang))
    assert messages(admin, plain["id"]) == ""
    own = admin.wait(admin.submit("kill -BUS $$", **gang))
    assert (own["state"], own["attempt"], own["exit_code"]) == ("failed", 1, 135)
    assert "after the failure: burn" in messages(admin, own["id"]) and not out(admin)

    cards.spoil(0, "hang")
    job = admin.wait(admin.submit(f"[ $BERTH_GPUS != {cards.ids[0]} ] || kill -BUS $$", **gang))
    assert (job["state"], causes(admin, job["id"])) == ("succeeded", ["check_failed"])
    assert "preflight: no fault was found" in messages(admin, job["id"])
    quarantine = out(admin)[cards.ids[0]]
    assert "did not finish within 1s" in quarantine["reason"] and not quarantine["next_check_at"]

    cards.spoil(1, "ecc")
    script = f"[ $BERTH_GPUS != {cards.ids[1]} ] || (echo ncclSystemError; sleep 600)"
    job = admin.wait(admin.submit(script, gpus=1, restart_on="nccl_error", **SMALL))
    assert (job["state"], causes(admin, job["id"])) == ("succeeded", ["check_failed"])
    assert "before the command runs again: it had the finding" in messages(admin, job["id"])


@stand_in
def test_a_running_job_is_checked_and_only_wrong_data_counts(make_site, tmp_path):
    cards = Cards(tmp_path, 3)
    admin = cards.site(make_site).admin
    job = start(admin, gpus=3, **SMALL)
    cards.spoil(1, "slow")
    assert "slow at" in admin.berth("check", job, code=1).stdout and not out(admin)
    cards.spoil(1, "memory")
    report = admin.api("POST", f"/jobs/{job}/checks").json
    assert [each["outcome"] for each in report["results"]] == ["passed", "wrong", "passed"]
    assert list(out(admin)) == [cards.ids[1]] and admin.job(job)["state"] == "running"
    assert "asked for by admin: burn" in messages(admin, job)
    assert "a job has it" in admin.berth("node", "check", the_node(admin)["name"]).stdout

    stop(admin, job)
    assert "is not running" in admin.berth("check", job, code=1).stderr
    cards.spoil(1, "")
    admin.berth("node", "check", the_node(admin)["name"])
    assert not out(admin)


@stand_in
def test_the_images_nccl_tests_fail_the_job_and_quarantine_nothing(make_site, tmp_path):
    program = tmp_path / "all_reduce_perf"
    program.write_text(nccl_tests(2, f'echo "$*" >>{tmp_path}/calls'))
    program.chmod(0o755)
    cards = Cards(tmp_path, 2)
    cards.env["PATH"] = f"{tmp_path}:/usr/bin:/bin"
    admin = cards.site(make_site).admin
    job = admin.wait(admin.submit("true", gpus=2, preflight=True, check_swaps=1, **SMALL))
    assert (job["state"], job["cause"], job["attempt"]) == ("failed", "check_failed", 2)
    assert "the image's copy found values out of bounds; it has used up its 1 swap" in job["reason"]
    assert (tmp_path / "calls").read_text() == "-b 256M -e 256M -g 2 -c 1\n" * 2
    assert not out(admin)


@stand_in
@pytest.mark.slow
@pytest.mark.usefixtures("may_mount")
def test_the_nodes_own_nccl_tests_are_believed(make_site, tmp_path):
    (tmp_path / "sbin").mkdir()
    program = tmp_path / "sbin/all_reduce_perf"
    program.write_text(nccl_tests(0))
    program.chmod(0o755)
    admin = Cards(tmp_path, 2).site(make_site).admin
    name = the_node(admin)["name"]
    subprocess.run(["mount", "--bind", program.parent, "/usr/local/sbin"], check=True)
    try:
        assert "passed at 212 GB/s, by the node's" in admin.berth("node", "check", name).stdout
        program.write_text(nccl_tests(1))
        admin.berth("node", "check", name, code=1)
    finally:
        subprocess.run(["umount", "/usr/local/sbin"], check=True)
    assert "values out of bounds" in out(admin)[name]["reason"]


def test_preflight_survives_restarts_and_an_administrator_has_the_last_word(make_site):
    site = make_site(start=False)
    began, gate = site.share / "began", site.share / "gate"
    # On Kubernetes the node's files are read-only to it.
    script = f"{await_file(gate)}; echo $BERTH_NODE says $(cat {gate}); grep -q yes {gate}"
    site.config = {"checks": {**BRIEF, "commands": [{"name": "gate", "command": script}]}}
    admin, ann = site.start().admin, site.add_user("ann")
    job = ann.submit(f"touch {began}", workers=2, gpus=1, preflight=True, **SMALL)
    wait_until(lambda: "waits for the checks" in messages(ann, job), "the preflight")
    site.kill()
    site.start()
    wait_until(lambda: messages(ann, job).count("waits for the checks") == 2, "it to begin again")
    site.kill_agent()
    assert ann.job(job)["state"] == "starting" and not began.exists()
    gate.write_text("yes")
    assert (ann.wait(job)["state"], ann.job(job)["attempt"]) == ("succeeded", 1)
    name = the_node(admin)["name"]
    for words in "simulated cards have no burn", " MB/s", f"passed, {name} says yes":
        assert words in messages(ann, job)

    gate.write_text("no")
    assert "says no (in quarantine)" in admin.berth("node", "check", name, code=1).stdout
    waiting = enqueue(ann, f"waits for node {name} to leave quarantine", "true", **SMALL)
    ann.api("POST", f"/nodes/{name}/release", status=403)
    assert "has no card 9" in admin.berth("node", "quarantine", name, "--card", 9, code=1).stderr
    admin.berth("node", "quarantine", name, "--reason", "it smells")
    gate.write_text("yes")
    admin.berth("node", "check", name)
    assert "it smells\nIt stays out by the word of admin" in ann.berth("node", "show", name).stdout
    admin.berth("node", "release", name)
    assert ann.wait(waiting)["state"] == "succeeded"

    admin.berth("node", "quarantine", name, "--card", 3)
    seen = the_node(ann)
    assert seen["quarantined"] == (site.engine == "kubernetes") and seen["gpus"][3]["quarantined"]


@pytest.mark.slow
@pytest.mark.own_cluster(runtime="crun")
def test_a_node_with_a_bad_network_is_isolated_swapped_and_returned(cluster, make_site):
    checks = {**BRIEF, "bandwidth_seconds": 0.4, "slow_link": 0.1, "recheck_after": "1s"}
    admin = make_site(nodes=3, simulate=NODE, config={"checks": checks}).admin
    slow = "tc", "qdisc", "add", "dev", "eth0", "root", "tbf", "rate", "8mbit", "burst", "64k"
    first = nodes_of(admin.wait(admin.submit("true", workers=2, preflight=True, **ALONE)))[0]

    # Two workers cannot tell which is slow, so the third node is called in.
    cluster.on(first, *slow, "latency", "50ms")
    job = admin.wait(admin.submit("true", workers=2, preflight=True, **ALONE))
    print(messages(admin, job["id"]))
    assert (job["state"], causes(admin, job["id"])) == ("succeeded", ["check_failed"])
    assert first not in nodes_of(job) and list(out(admin)) == [first]
    assert "bandwidth: slow at" in messages(admin, job["id"], "quarantine")
    wait_until(lambda: "slow" in (out(admin)[first]["finding"] or ""), "its next check")
    cluster.on(first, "tc", "qdisc", "delete", "dev", "eth0", "root")
    await_node(admin, first, lambda seen: not seen["quarantined"], timeout=120)

    # This one is on the workers' path alone, and costs a gang of three its node.
    rule = "chain f { type filter hook forward priority -9; meta length > 600 drop; }"
    cluster.on("node2", "nft", f"table inet lossy {{ {rule}; }}")
    job = admin.submit("true", workers=3, preflight=True, check_swaps=0, **ALONE)
    ended = admin.wait(job, timeout=200)
    print(messages(admin, job))
    assert (ended["state"], ended["cause"]) == ("failed", "check_failed")
    assert "bandwidth on node node2: failed" in ended["reason"]
    assert "node node2 is in quarantine" in messages(admin, job, "quarantine")
    assert not any(node(admin, name)["quarantined"] for name in ("node1", "node3"))


@pytest.mark.slow
@pytest.mark.own_cluster(nodes=2, gpus=0, runtime="crun")
def test_on_kubernetes_a_card_takes_its_node_out_and_an_image_does_not(cluster, make_site):
    config = {"checks": {**BRIEF, "recheck_after": "1s"}}
    site = make_site(nodes=2, start=False, simulate="cpus=64,memory=64G", config=config)
    cards = Cards(site.share, 4)
    for name in cluster.nodes:
        driver = (
            BUILD / "tests/gpu/stand-in" / each for each in ("libnvidia-ml.so.1", "libcuda.so.1")
        )
        cluster.on(name, "install", "-Dt", "/run/nvidia/driver/usr/lib64", *driver)
    agents = "--namespace", site.namespace.name, "daemonset/berth-agent"
    settings = f"STAND_IN_CARDS=/proc/1/root{cards.books}", "STAND_IN_MULTIPROCESSORS=1"
    cluster.kubectl("set", "env", *agents, "STAND_IN_GPUS=4", *settings)
    cluster.kubectl("rollout", "status", *agents)
    admin = site.start().admin
    with (
        device_plugin(cluster, f"nvidia.com/gpu={','.join(cards.ids[:2])}"),
        device_plugin(cluster, f"nvidia.com/gpu={','.join(cards.ids[2:])}", "node2"),
    ):
        for name in cluster.nodes:
            await_node(admin, name, lambda seen: [x["free"] for x in seen["gpus"]] == [True] * 2)
        spec = {"gpus": 2, "preflight": True, **SMALL}
        (first,) = nodes_of(admin.wait(admin.submit("true", **spec)))
        bad = 0 if first == "node1" else 2
        cards.spoil(bad, "memory")
        job = admin.wait(admin.submit("true", **spec))
        assert (job["state"], causes(admin, job["id"])) == ("succeeded", ["check_failed"])
        assert "and with it the node" in messages(admin, job["id"], "quarantine")
        assert list(out(admin)) == [cards.ids[bad]] and node(admin, first)["quarantined"]
        cards.spoil(bad, "")
        await_node(admin, first, lambda seen: not seen["quarantined"])

        on_bad = f"case $NVIDIA_VISIBLE_DEVICES in *{cards.ids[bad]}*) exec wrong; esac"
        image = on_busybox(
            {"bin/all_reduce_perf": nccl_tests(0, on_bad), "bin/wrong": nccl_tests(1)}
        )
        (admin.cwd / "image.tar").write_bytes(tar(image.docker_files()))
        admin.berth("image", "import", "image.tar", "--name", "nccl")
        job = admin.wait(admin.submit("exit 0", image="nccl", **spec))
        assert (job["state"], causes(admin, job["id"])) == ("succeeded", ["check_failed"])
        for words in f"it will keep off node {first}", "passed at 212 GB/s, by the image's copy":
            assert words in messages(admin, job["id"])
        assert nodes_of(job) != [first] and not out(admin)
