"""turns.py torch|stand-in CPU...: on those processors, times a burst of train.py's steps whenever
it is told to, and otherwise leaves the card alone."""

import contextlib
import itertools
import os
import sys
import time

from talk import say, was_told
from train import WARMING_STEPS, warm_up

STEPS = 20

_, step = warm_up(sys.argv[1], "model")
for thread in os.listdir("/proc/self/task"):
    with contextlib.suppress(ProcessLookupError):
        os.sched_setaffinity(int(thread), map(int, sys.argv[2:]))
for turn in itertools.count():
    while not was_told(f"go-{turn}"):
        if was_told("stop"):
            sys.exit()
        time.sleep(0.05)
    for _ in range(WARMING_STEPS):
        step()
    began = time.monotonic()
    for _ in range(STEPS):
        step()
    say(f"done-{turn}", speed=STEPS / (time.monotonic() - began))
