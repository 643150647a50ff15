"""The entry point of every job."""

import gc
import os
import sys

from dqnlab.pipeline.job import main

# Importing Numba makes a million objects that never die. Do not scan them again and again,
# and do not free them one by one at the end: that would be a third of a short job.
gc.set_threshold(200_000)
status = main(sys.argv[1:])
sys.stdout.flush()
sys.stderr.flush()
os._exit(status)
