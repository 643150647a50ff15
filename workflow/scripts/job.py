"""The entry point of every job."""

import gc
import os
import sys
from pathlib import Path

sys.path[0] = str(Path(__file__).parents[2] / "src")  # as the Snakefile does

from dqnlab.pipeline.job import main

# Importing Numba makes a million objects that never die. Do not scan them again and again,
# and do not free them one by one at the end: that would be a third of a short job.
gc.set_threshold(200_000)
status = main(sys.argv[1], sys.stdin.read())
sys.stdout.flush()
sys.stderr.flush()
os._exit(status)
