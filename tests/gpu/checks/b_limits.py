"""That a job is held to its slice, whatever it allocates with."""

import shutil

from rig.checks import check, expect, skip_unless
from rig.machine import GIB, MIB
from rig.site import Site

SLICE, SLICE_BYTES = ("--gpu-memory", "4G"), 4 * GIB
# What the driver may take for a job between two of the watchdog's looks.
SLACK_BYTES = 64 * MIB


def fill(site: Site, framework: str, **env: str) -> str:
    skip_unless(framework == "driver" or site.machine.has(framework), f"there is no {framework}")
    return hold_to_slice(site, SLICE, "fill.py", framework, **env)


def hold_to_slice(site: Site, flags: tuple[str, ...], *command: str, **env: str) -> str:
    before = {card.uuid: card.memory().used for card in site.machine.cards}
    job = site.start(flags, *command, **env)
    full = job.hear("full")
    taken = site.machine.card(full["card"]).memory().used - before[full["card"]]
    figures = f"refused at {full['held'] // MIB} MiB, with {taken // MIB} MiB of the card in all"
    expect(set(full["totals"]) == {SLICE_BYTES}, f"it is told of {full['totals']} bytes")
    expect(full["held"] > SLICE_BYTES / 2 and taken <= SLICE_BYTES + SLACK_BYTES, figures)
    job.finish()
    return figures


@check
def driver(site: Site) -> str:
    return fill(site, "driver")


@check
def processes(site: Site) -> str:
    job = site.start(SLICE, "processes.py", "env-i" if site.containers else "inherit")
    seen = job.hear("done")
    expect(seen["refused"], "a second process got what the first was holding")
    expect(seen["returned_s"] <= 1, f"a killed process kept its share {seen['returned_s']:.2f} s")
    expect(seen["smi_mib"] in (None, SLICE_BYTES // MIB), f"nvidia-smi shows {seen['smi_mib']} MiB")
    job.finish()
    shown = f"nvidia-smi shows {seen['smi_mib']} MiB" if seen["smi_mib"] else "no nvidia-smi"
    return f"a killed process's share returned in {seen['returned_s']:.3f} s; {shown}"


@check
def torch(site: Site) -> str:
    return fill(site, "torch")


@check
def torch_expandable(site: Site) -> str:
    return fill(site, "torch", PYTORCH_CUDA_ALLOC_CONF="expandable_segments:True")


@check
def torch_async(site: Site) -> str:
    return fill(site, "torch", PYTORCH_CUDA_ALLOC_CONF="backend:cudaMallocAsync")


@check
def torch_compiled(site: Site) -> str:
    skip_unless(site.machine.has("triton"), "there is no triton")
    skip_unless(shutil.which("cc"), "Triton needs a C compiler")
    flags = *SLICE, "--framework", "pytorch"
    return hold_to_slice(site, flags, "compiled.py", TORCHINDUCTOR_COMPILE_THREADS="1")


@check
def jax(site: Site) -> str:
    """It takes three quarters of what it is told of, and refuses the rest itself."""
    return fill(site, "jax")


@check
def jax_on_demand(site: Site) -> str:
    return fill(site, "jax", XLA_PYTHON_CLIENT_ALLOCATOR="platform")


@check
def cupy(site: Site) -> str:
    return fill(site, "cupy")


@check
def watchdog(site: Site) -> str:
    honest = site.train("--gpus", "0.25")
    honest.hear("ready")
    rogue = site.start(("--gpu-memory", "2G"), "rogue.py", str(4 * GIB))
    rogue.hear("full")
    ended = rogue.wait()
    if (ended["state"], ended["cause"]) != ("failed", "out_of_gpu_memory"):
        raise rogue.failure("the watchdog did not stop it")
    honest.finish()
    return "stopped a job with 4 GiB in a slice of 2, and not its neighbour"
