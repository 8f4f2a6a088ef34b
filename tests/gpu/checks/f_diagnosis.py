"""That a real card and a real NCCL show what diagnosis relies on."""

import pickle
import time

from rig.checks import check, expect, skip_unless
from rig.site import Site, wait_for


@check
def hang(site: Site) -> str:
    """One card has no peer to wait for, so the site has a rule with the same test of spinning."""
    skip_unless(site.machine.is_real, "it needs NCCL")
    job = site.start(("--gpus", "1", "--framework", "pytorch", "--hang-after", "40s"), "hang.py")

    def kinds() -> list[str]:
        return [each["kind"] for each in job.show()["findings"] if "remedy" in each]

    job.hear("ready")
    time.sleep(12)
    while_working = kinds()
    job.tell("hang")
    wait_for(lambda: "hang" in kinds(), "the hang")
    time.sleep(15)
    if not site.json("stacks", job.number)["flight_recorder"]:
        raise job.failure("PyTorch dumped no flight recorder")
    site.berth("stacks", job.number, "--flight-recorder", "traces")
    entries = pickle.loads((site.share / "traces/nccl_trace_rank_0").read_bytes())["entries"]
    expect(entries, "the flight recorder is empty")
    expect(not while_working, f"while it worked, it was found to have {while_working}")
    expect("spinning" in kinds(), "a kernel that only spins has traffic to the card's memory")
    return f"a spinning card is told from a working one; {len(entries)} collectives were recorded"


@check
def blunders(site: Site) -> str:
    """The driver reports a program's own fault as an Xid error too."""
    skip_unless(site.machine.has("torch"), "there is no torch")
    neighbour = site.train("--gpus", "0.25")
    neighbour.hear("ready")
    stray, greedy = (site.start(("--gpus", "0.25"), "blunder.py", k) for k in ("index", "memory"))
    for job in stray, greedy:
        if (job.wait()["state"], job.show()["attempt"]) != ("failed", 1):
            raise job.failure("it should have failed once, by itself")
    if "device-side assert" not in site.berth("logs", stray.number):
        raise stray.failure("it failed of something else")
    time.sleep(3)
    if "out_of_memory" not in [each["kind"] for each in greedy.show()["findings"]]:
        raise greedy.failure("its lack of memory is no finding")
    (node,) = site.json("node", "ls")
    expect(not node["quarantines"], f"a sound card is in quarantine: {node['quarantines']}")
    neighbour.finish()
    series = site.json("top", "--node", node["name"], "--range", "live")["series"]
    xids = [max(filter(None, s["values"]), default=0) for s in series if "xid" in s["metric"]]
    return f"a bad index and a lack of memory harmed no neighbour; Xid errors counted: {xids}"
