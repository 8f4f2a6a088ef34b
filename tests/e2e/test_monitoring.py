"""Readings, from the kernel and a stand-in for NVML to the API, Prometheus and `berth top`."""

import os
import shutil
import signal
import subprocess
import urllib.error
import urllib.request

import pytest
from harness import ROOT, require, wait_until
from readings import MIB, QUICK, StandInCards, await_card, await_node, await_series, known, series
from terminal import Terminal

SMALL = {"cpus": 0.1, "memory": "64M"}


def status_of(user, name):
    return next(each for each in user.api("GET", "/status").json["items"] if each["name"] == name)


def await_findings(user, job, kind):
    def look():
        found = {
            each["kind"]: each for each in user.api("GET", f"/jobs/{job}/findings").json["items"]
        }
        return kind in found and found

    return wait_until(look, kind, pause=0.1)


def scrape(user):
    """Prometheus's own checker has to accept it."""
    tool = subprocess.run(
        [ROOT / "scripts/install-tool", "promtool"], capture_output=True, text=True
    )
    require(tool.returncode == 0, "promtool, from scripts/install-tool")
    request = urllib.request.Request(f"{user.site.url}/metrics")
    request.add_header("Authorization", f"Bearer {user.token}")
    with urllib.request.urlopen(request) as answer:
        text = answer.read().decode()
    subprocess.run([tool.stdout.strip(), "check", "metrics"], input=text, text=True, check=True)
    return dict(line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#"))


def test_a_gang_is_measured_and_only_its_owner_sees_that(make_site):
    site = make_site(config=QUICK)
    ada, eve = site.add_user("ada"), site.add_user("eve")
    script = f"""
        if [ $BERTH_RANK = 0 ]; then
            until test -e {site.share}/go; do sleep 0.05; done
            head -c 64M /dev/zero >/tmp/cached
            head -c 20M /dev/zero >/dev/shm/held
            echo ready
            while :; do :; done
        fi
        sleep 600"""
    name = 'a"b\\c'
    job = ada.submit(script, name=name, workers=2, gpus=1, cpus=0.3, memory="256M")
    first, second = (f"/jobs/{job}/series?worker={rank}" for rank in range(2))
    await_series(ada, first, "disk_write_bytes_per_s")
    (site.share / "go").touch()
    ada.wait_for_output(job, "ready")
    await_series(ada, first, "disk_write_bytes_per_s", lambda rate: rate > MIB)
    await_series(ada, first, "memory_bytes", lambda used: used > 20 * MIB)
    busy = await_series(ada, first, "cpus", lambda cores: cores > 0.1)
    assert max(known(busy["memory_bytes"])) < 50 * MIB, "the page cache is not the working set"
    assert "network_in_bytes_per_s" in busy and "disk_used_bytes" not in busy
    assert min(known(await_series(ada, second, "cpus")["cpus"])) < 0.05
    total = await_series(ada, f"/jobs/{job}/series", "memory_bytes", lambda used: used > 20 * MIB)
    assert not [key for key in [*busy, *total] if "gpu" in str(key)], "its cards are simulated"
    listed = "/jobs?fields=id,usage"
    usage = wait_until(lambda: ada.api("GET", listed).json["items"][0]["usage"], "its usage")
    assert usage["memory_bytes"] > 20 * MIB and usage["gpu_utilisation"] is None

    node = await_node(ada, lambda node: "used_cpus" in node)
    assert (node["jobs"], node["allocated_cpus"], node["simulated"]) == (1, 0.6, True)
    holders = [card["holders"] for card in node["gpus"] if card["allocated"]]
    assert holders == [[{"job": job, "name": name, "user": "ada", "fraction": 1}]] * 2
    assert not any("utilisation" in card for card in node["gpus"])
    for_eve = await_node(eve, lambda _: True)["gpus"]
    assert [card["holders"] for card in for_eve if card["allocated"]] == [[{"fraction": 1}]] * 2
    for hidden in ("series", "findings"):
        eve.api("GET", f"/jobs/{job}/{hidden}", status=404)
    await_series(eve, f"/nodes/{node['name']}/series?range=live", "cpus", lambda cores: cores > 0)
    counts = await_series(eve, "/series?range=live", "gpus_allocated", lambda held: held == 2)
    assert (counts["gpus_total"][-1], counts["jobs_running"][-1]) == (8, 1)
    assert len(counts["cpus"]) == 300 and counts["cpus"][0] is None

    labels = f'{{job_id="{job}",name="a\\"b\\\\c",user="ada",pool="default"}}'
    assert scrape(ada)[f"berth_job_gpus{labels}"] == "2"
    others = scrape(eve)
    assert others["berth_gpus_allocated"] == "2" and not any("berth_job_" in key for key in others)
    with pytest.raises(urllib.error.HTTPError, match="401"):
        urllib.request.urlopen(f"{site.url}/metrics")
    assert "none of live" in ada.api("GET", "/series?range=all", status=400).message
    ada.api("GET", f"/jobs/{job}/series?worker=2", status=404)
    ada.api("GET", "/nodes/../series", status=404)


@pytest.mark.local_only("single-user mode")
def test_readings_outlast_a_crash_and_a_broken_disk_and_go_with_their_job(make_site):
    site = make_site(containers=False, config=QUICK)
    job = site.admin.submit("(while :; do sleep 0.1; done) & tail -f /dev/null", memory="64G")
    path, folder = f"/jobs/{job}/series", site.state / f"readings/job-{job}"
    assert "network_in_bytes_per_s" not in await_series(site.admin, path, "cpus")
    wait_until(lambda: (folder / "0").exists() and (folder / "0").stat().st_size, "a write")
    start = site.admin.api("GET", path).json["start"]
    site.kill()
    with (folder / "0").open("ab") as file:
        file.write(b"BRD1 and a write that was cut short")
    admin = site.start().admin
    assert admin.api("GET", path).json["start"] == start and known(series(admin, path)["cpus"])
    finding = await_findings(admin, job, "memory_unused")["memory_unused"]
    assert finding["values"]["memory_bytes"] == 64 << 30
    assert 0 < finding["values"]["peak_bytes"] < 64 * MIB
    assert finding["message"] in admin.berth("show", job).stdout

    wait_until(lambda: status_of(admin, "agents")["status"] == "ok", "the agent's readings")
    assert status_of(admin, "readings")["status"] == "ok"
    broken = site.state / "readings/site/all"
    broken.with_name("full").symlink_to("/dev/full")
    broken.with_name("full").rename(broken)
    agent = site.agent_pid()
    os.kill(agent, signal.SIGSTOP)
    try:
        wait_until(lambda: "disk is full" in status_of(admin, "readings")["detail"], "the status")
        await_node(admin, lambda node: "used_memory_bytes" not in node)
        wait_until(lambda: series(admin, f"{path}?range=live")["cpus"][-1] is None, "a gap")
        assert admin.job(job)["usage"] is None and status_of(admin, "agents")["status"] == "warning"
    finally:
        os.kill(agent, signal.SIGCONT)
    admin.api("POST", f"/jobs/{job}/stop", {"grace": "0s"})
    assert admin.wait(job)["usage"] is None and known(series(admin, path)["memory_bytes"])
    admin.api("DELETE", f"/jobs/{job}")
    shutil.rmtree(broken.parent)
    site.stop()
    assert not folder.exists() and broken.is_file()


@pytest.mark.local_only("gives the server's own agent a stand-in for NVML")
def test_cards_are_read_attributed_and_found_sick(make_site, tmp_path):
    cards = StandInCards(tmp_path, 4)
    admin = make_site(containers=False, simulate=None, env=cards.env, config=QUICK).admin
    whole = admin.submit("sleep 600", gpus=2, name="wide 宽", **SMALL)
    part = admin.submit("sleep 600", gpus=0.5, **SMALL)
    (used, unused), (shared,) = (
        admin.wait(job, "running")["workers"][0]["gpus"] for job in (whole, part)
    )
    cards.set(used, utilisation=90, memory=9000, temperature=71, fan=55, power=280, xids=31)
    cards.set(unused, utilisation=0, temperature=30, ecc_corrected=4, ecc_uncorrected=0)
    cards.set(shared, utilisation=40)

    card = await_card(admin, used, lambda card: "power" in card)
    assert (card["utilisation"], card["used_memory_bytes"]) == (90, 9000 * MIB)
    assert (card["temperature"], card["power"]) == (71, 280)
    path = f"/jobs/{whole}/series"
    totals = await_series(admin, path, "gpu_utilisation", lambda busy: busy == 45)
    assert max(known(totals["gpu_temperature"])) == 71
    own = await_series(admin, f"{path}?worker=0", ("gpu_xid_errors", used), lambda n: n == 1)
    assert set(known(own["gpu_fan", used])) == {55} and ("gpu_fan", unused) not in own
    assert set(known(own["gpu_ecc_corrected", unused])) == {4}
    assert ("gpu_utilisation", shared) not in own and "gpu_utilisation" not in own
    sharers = await_series(admin, f"/jobs/{part}/series", "gpu_utilisation")["gpu_utilisation"]
    assert set(known(sharers)) == {0}, "the card's work is not that of its processes"
    card = await_card(admin, shared, lambda card: card.get("utilisation") == 40)
    assert card["allocated"] == 0.5
    assert "problem" not in await_card(admin, used, lambda _: True), "Xid 31 is a program's fault"
    finding = await_findings(admin, whole, "gpus_unused")["gpus_unused"]
    assert finding["values"] == {"unused": 1, "gpus": 2}

    (sick,) = set(cards.ids) - {used, unused, shared}
    for settings, problem in [
        ({"temperature": 90}, "slows down"),
        ({"xids": "31,79"}, "Xid error 79"),
        ({"ecc_uncorrected": 2}, "2 uncorrected ECC errors"),
        ({"lost": 1}, "fallen off the bus"),
    ]:
        cards.set(sick, **settings)
        await_card(admin, sick, lambda card, problem=problem: problem in card.get("problem", ""))
    await_card(admin, unused, lambda card: card.get("idle"))
    node = await_node(admin, lambda node: "used_cpus" in node)["name"]
    lost, sound = (f'{{node="{node}",gpu="{id}"}}' for id in (sick, shared))
    # A sample for which the driver was late has no readings.
    wanted = f"berth_gpu_utilisation_ratio{sound}"
    metrics = wait_until(lambda: wanted in (seen := scrape(admin)) and seen, "the cards' readings")
    assert (metrics[f"berth_gpu_sick{lost}"], metrics[f"berth_gpu_sick{sound}"]) == ("1", "0")
    assert metrics[wanted] == "0.4"
    assert f"berth_gpu_memory_used_bytes{lost}" not in metrics
    check_top(admin, whole, node)

    cards.set(used, hang=1)
    hung = await_node(admin, lambda node: "stopped answering" in str(node.get("problems")))
    assert "used_cpus" in hung and not any("utilisation" in card for card in hung["gpus"])
    assert admin.run("echo alive", "--cpus", 0.1, "--memory", "64M") == "alive\n"
    cards.set(used, utilisation=7)
    await_card(admin, used, lambda card: card.get("utilisation") == 7)


def check_top(admin, job, node):
    def whole_page():
        """A sample goes without the cards if their readings are late."""
        page = admin.berth("top").stdout
        return all(part in page for part in ("off the bus", "held but idle", "40%")) and page

    page = wait_until(whole_page, "every card's readings")
    assert "2.5 of 4 GPUs held" in page and "wide 宽" in page and "\x1b" not in page
    assert page.index("fallen off the bus") < page.index("held but idle") < page.index("40%")
    assert admin.json("top")["nodes"][0]["name"] == node
    chart = admin.berth("top", "--job", job).stdout
    assert "▄" in next(line for line in chart.splitlines() if line.startswith("gpu_utilisation"))
    assert admin.json("top", "--node", node, "--range", "7d")["step_s"] == 1200
    assert "goes with --job" in admin.berth("top", "--range", "all", code=2).stderr
    with Terminal(admin, "top") as terminal:
        terminal.expect("wide 宽").expect("\x1b[J")
        assert not terminal.is_cooked
        terminal.resize(14, 30)
        terminal.expect("and 3 more").expect("\x1b[J")
        last = terminal.received[: terminal.cursor].decode().rsplit("\x1b[H", 1)[1]
        lines = last.replace("\x1b[2K", "").removesuffix("\x1b[J").split("\r\n")
        assert len(lines) <= 14 and max(map(len, lines)) < 30
        terminal.type("q")
        assert terminal.finish() == 0 and terminal.is_cooked
        assert terminal.text.endswith("\x1b[?1049l")
    with Terminal(admin, "top", "--range", "live") as terminal:
        terminal.expect("jobs_running").type("\x03")
        assert terminal.finish() == -signal.SIGINT and terminal.is_cooked


@pytest.mark.kubernetes_only
def test_a_kinds_telemetry_command_gives_a_pod_the_readings_of_its_own_card(make_site):
    site = make_site(nodes=1, start=False, config=dict(QUICK))
    report = site.share / "cards"
    report.write_text("")
    # The testbed has no device plugin to name a pod's card, so its host name stands for that.
    kind = {"name": "nvidia", "variable": "HOSTNAME", "telemetry": f"cat {report}"}
    site.config["accelerators"] = [kind]
    admin = site.start().admin
    job = admin.submit("sleep 600", gpus=1, **SMALL)
    (worker,) = admin.wait(job, "running")["workers"]
    (place,), (device,) = worker["gpus"], worker["devices"]
    report.write_text(f"spare, X, 8192, 0, 1, 30, [N/A]\n{device}, X, 8192, 5, 80, 60, 200\n")
    own = await_series(admin, f"/jobs/{job}/series?worker=0", ("gpu_utilisation", device))
    assert set(known(own["gpu_power", device])) == {200} and ("gpu_utilisation", "spare") not in own
    card = await_card(admin, place, lambda card: "device" in card)
    assert (card["device"], card["utilisation"], card["used_memory_bytes"]) == (device, 80, 5 * MIB)
