"""blunder.py index|memory: dies of a common mistake in a PyTorch program."""

import sys

import torch

if sys.argv[1] == "index":
    torch.ones(4, device="cuda")[torch.tensor([9], device="cuda")].item()
else:
    torch.ones(2 * torch.cuda.mem_get_info()[1], dtype=torch.uint8, device="cuda")
