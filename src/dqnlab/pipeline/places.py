"""Where the workflow keeps things."""

from pathlib import Path

SCRATCH = Path(".dqnlab")  # logs, checkpoints and locks: neither git nor DVC tracks them
HEARTBEAT_SECONDS = 5  # between touches of a run's `.running` file


def scratch_file(stem: str, suffix: str) -> Path:
    return SCRATCH / f"{stem}.{suffix}"
