"""train.py torch|stand-in model|flood: keeps the card busy, and counts its steps, until it is told
to stop. A model is trained as usual. A flood is long kernels with a deep queue."""

import sys
import time
from pathlib import Path

from frameworks import Driver, Torch, fill
from talk import say, wait_to_be_told, was_told

WARMING_STEPS = 3
FLOOD_DEPTH = 100


def model_step(torch, device):
    layer = torch.nn.TransformerEncoderLayer(512, 8, 2048, dropout=0, batch_first=True)
    model = torch.nn.TransformerEncoder(layer, 4).to(device)
    optimiser = torch.optim.AdamW(model.parameters(), lr=1e-4)
    inputs = torch.randn(24, 256, 512, device=device)

    def step():
        optimiser.zero_grad()
        loss = torch.nn.functional.mse_loss(model(inputs), inputs.roll(1, 1))
        loss.backward()
        optimiser.step()
        assert loss.isfinite().item()

    return step


def flood_step(torch, device):
    matrix, product = torch.randn(4096, 4096, device=device), torch.empty(4096, 4096, device=device)

    def step():
        for _ in range(FLOOD_DEPTH):
            torch.mm(matrix, matrix, out=product)
        product[0, 0].item()

    return step


def stand_in_step(driver, load):
    """On the stand-in, a kernel takes as many microseconds as its grid is wide."""

    def step():
        for _ in range(FLOOD_DEPTH if load == "flood" else 10):
            driver.call("cuLaunchKernel", None, 2000, 1, 1, 1, 1, 1, 0, None, None, None)
        driver.call("cuCtxSynchronize")

    return step


def warm_up(kind, load):
    if kind == "torch":
        framework = Torch()
        step = {"model": model_step, "flood": flood_step}[load](framework.torch, "cuda")
    else:
        framework = Driver()
        step = stand_in_step(framework, load)
    for _ in range(WARMING_STEPS):
        step()
    has_library = "libberth-gpu.so" in Path("/proc/self/maps").read_text()
    say("ready", total=framework.totals()[0], has_library=has_library)
    return framework, step


def main(kind, load):
    framework, step = warm_up(kind, load)
    steps, said_at = 0, 0.0
    while not was_told("stop"):
        if was_told("overrun"):
            blocks, held = fill(framework)
            say("full", held=held)
            wait_to_be_told("stop")
            framework.give_back(blocks)
        step()
        steps += 1
        if (now := time.monotonic()) > said_at + 0.1:
            say("progress", steps=steps, time=(said_at := now))


if __name__ == "__main__":
    main(*sys.argv[1:])
