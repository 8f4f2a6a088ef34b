"""That Berth finds the cards, reads them as nvidia-smi does, and gives one to a job."""

import time

from rig.checks import check, expect, skip_unless
from rig.machine import MIB, has_nvidia_smi, output_of
from rig.site import Site, wait_for

PATIENCE_S = 30

# Our metric: nvidia-smi's field, our units in one of its, and how far apart two moments may be.
FIELDS = {
    "gpu_utilisation": ("utilization.gpu", 1, 10),
    "gpu_memory_bytes": ("memory.used", MIB, 16),
    "gpu_temperature": ("temperature.gpu", 1, 2),
    "gpu_fan": ("fan.speed", 1, 3),
    "gpu_power": ("power.draw", 1, 15),
    "gpu_ecc_corrected": ("ecc.errors.corrected.volatile.total", 1, 0),
    "gpu_ecc_uncorrected": ("ecc.errors.uncorrected.volatile.total", 1, 0),
}

Readings = dict[tuple[str, str], float | None]


def ask_nvidia_smi() -> Readings:
    query = ",".join(["--query-gpu=uuid", *(field for field, _, _ in FIELDS.values())])
    readings: Readings = {}
    for line in output_of("nvidia-smi", query, "--format=csv,noheader,nounits").splitlines():
        card, *texts = (text.strip() for text in line.split(","))
        for metric, text in zip(FIELDS, texts, strict=True):
            readings[card, metric] = float(text) if text[:1].isdigit() else None
    return readings


def ask_berth(site: Site) -> Readings:
    readings: Readings = {}
    for node in site.json("top")["nodes"]:
        for each in site.json("top", "--node", node["name"], "--range", "live")["series"]:
            if each["metric"] in FIELDS and (value := each["values"][-1]) is not None:
                readings[each["gpu"], each["metric"]] = value / FIELDS[each["metric"]][1]
    return readings


def agree(metric: str, ours: float | None, theirs: float | None) -> bool:
    if ours is None or theirs is None:
        return ours is theirs
    return abs(ours - theirs) <= FIELDS[metric][2]


@check
def discovery(site: Site) -> str:
    ours = {card["id"]: card["memory_bytes"] for card in site.cards()}
    theirs = {card.uuid: card.total_bytes for card in site.machine.cards}
    expect(ours == theirs, f"Berth has {ours}, and NVML {theirs}")
    return f"{len(ours)} of {len(theirs)} cards, with their ids and sizes"


@check
def telemetry(site: Site) -> str:
    """A busy card's readings move, so each has only to agree once, and when both have any."""
    skip_unless(has_nvidia_smi(), "there is no nvidia-smi")
    lines: dict[tuple[str, str], str] = {}
    agreed: set[tuple[str, str]] = set()
    deadline = time.monotonic() + PATIENCE_S
    while (not lines or agreed != set(lines)) and time.monotonic() < deadline:
        time.sleep(1)
        ours, theirs = ask_berth(site), ask_nvidia_smi()
        for key in set(theirs) - agreed:
            lines[key] = f"{key[0]} {key[1]}: Berth {ours.get(key)}, nvidia-smi {theirs[key]}"
            if ours and agree(key[1], ours.get(key), theirs[key]):
                agreed.add(key)
    expect(lines and agreed == set(lines), "; ".join(lines[key] for key in set(lines) - agreed))
    return f"{len(agreed)} readings agree with nvidia-smi's"


@check
def whole_card(site: Site) -> str:
    job = site.train("--gpus", "1")
    facts = job.hear("ready")
    expect(not facts["has_library"], "a job with a whole card loaded libberth-gpu.so")
    card = site.machine.card(facts["card"])
    expect(facts["total"] > 0.9 * card.total_bytes, f"it sees only {facts['total'] // MIB} MiB")
    usage = wait_for(lambda: job.busy_usage(percent_min=50), "Berth to see the job use its card")
    job.finish()
    return f"{usage['gpu_memory_bytes'] // MIB} MiB and {usage['gpu_utilisation']}% as Berth saw it"
