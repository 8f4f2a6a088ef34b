"""Trains a small classifier on Fashion-MNIST (Zalando Research; Xiao, Rasul and Vollgraf, 2017).

The lines that start with "berth:" become the job's curves and its progress bar. A job's working
directory outlives its attempts, so a retry or a restart carries on from the checkpoint.
"""

import argparse
import gzip
from pathlib import Path

import numpy
import torch
from torch import Tensor, nn

BATCH = 128
CHECKPOINT = Path("model.pt")


def read_idx(path: Path, header_bytes: int) -> Tensor:
    with gzip.open(path) as file:
        return torch.from_numpy(numpy.frombuffer(file.read(), "u1", offset=header_bytes).copy())


def load(folder: Path, part: str, device: str) -> tuple[Tensor, Tensor]:
    images = read_idx(folder / f"{part}-images-idx3-ubyte.gz", 16).reshape(-1, 28 * 28)
    labels = read_idx(folder / f"{part}-labels-idx1-ubyte.gz", 8)
    return images.to(device), labels.long().to(device)


def train_epoch(
    model: nn.Module,
    optimiser: torch.optim.Optimizer,
    data: tuple[Tensor, Tensor],
    epoch: int,
    epochs: int,
) -> None:
    images, labels = data
    batches = torch.randperm(len(images)).chunk(len(images) // BATCH)
    total = epochs * len(batches)
    for step, batch in enumerate(batches, (epoch - 1) * len(batches) + 1):
        loss = nn.functional.cross_entropy(model(images[batch] / 255), labels[batch])
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        optimiser.step()
        if step % 100 == 0 or step == total:
            print(f"berth: step={step} total_steps={total} epoch={epoch} loss={loss.item():.3f}")


def accuracy(model: nn.Module, images: Tensor, labels: Tensor) -> float:
    with torch.no_grad():
        return float((model(images / 255).argmax(1) == labels).float().mean())


def main() -> None:
    parser = argparse.ArgumentParser(description="Train a classifier on Fashion-MNIST.")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--data", type=Path, default=Path("/usr/share/datasets/fashion-mnist"))
    options = parser.parse_args()
    if not options.data.is_dir():
        parser.error(f"{options.data} is missing; install dataset-fashion-mnist, or give --data")

    torch.manual_seed(0)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    training, test = load(options.data, "train", device), load(options.data, "t10k", device)
    model = nn.Sequential(nn.Linear(28 * 28, 64), nn.ReLU(), nn.Linear(64, 10)).to(device)
    optimiser = torch.optim.Adam(model.parameters(), lr=2e-3)

    done = 0
    if CHECKPOINT.exists():
        saved = torch.load(CHECKPOINT, map_location=device)
        model.load_state_dict(saved["model"])
        optimiser.load_state_dict(saved["optimiser"])
        done = saved["epoch"]
    print(f"PyTorch {torch.__version__} on {device}, {len(training[0])} images, {done} epochs done")

    for epoch in range(done + 1, options.epochs + 1):
        train_epoch(model, optimiser, training, epoch, options.epochs)
        state = {"epoch": epoch, "model": model.state_dict(), "optimiser": optimiser.state_dict()}
        torch.save(state, CHECKPOINT.with_suffix(".partial"))
        CHECKPOINT.with_suffix(".partial").replace(CHECKPOINT)
    print(f"test accuracy: {accuracy(model, *test):.1%}")


if __name__ == "__main__":
    main()
