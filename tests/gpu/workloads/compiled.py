"""Trains under DistributedDataParallel and torch.compile, and then allocates until it is refused.
NCCL, Triton and CUDA graphs each have their own way to the driver."""

import time

import torch
from frameworks import Torch, fill
from talk import say, wait_to_be_told
from torch import distributed, nn

SETTLING_S = 3

distributed.init_process_group("nccl")
layers = nn.Sequential(nn.Linear(256, 256), nn.GELU(), nn.Linear(256, 1)).cuda()
model = nn.parallel.DistributedDataParallel(torch.compile(layers, mode="reduce-overhead"))
optimiser = torch.optim.Adam(model.parameters())
inputs, losses = torch.randn(512, 256, device="cuda"), []
for _ in range(100):
    optimiser.zero_grad()
    loss = (model(inputs) - inputs[:, :1]).square().mean()
    loss.backward()
    optimiser.step()
    losses.append(loss.item())
assert losses[-1] < losses[0] / 10, losses
time.sleep(SETTLING_S)
blocks, held = fill(Torch())
say("full", held=held, totals=Torch().totals())
wait_to_be_told("stop")
blocks.clear()
torch.cuda.empty_cache()
distributed.destroy_process_group()
