"""Sizes past which settings are refused. All lie far above real use."""

from dqnlab.settings.base import SettingError
from dqnlab.settings.train import Train

MAX_FILE_BYTES = 1_000_000
MAX_NESTING = 30
MAX_VALUES = 200_000  # in one file, with YAML aliases expanded
MAX_CELLS = 2_000  # in one study
MAX_RUNS = 50_000  # in one file
MAX_TEST_EPISODES = 1_000_000  # for one model
MAX_PARAMETERS = 50_000_000
MAX_JOB_BYTES = 16 * 10**9  # for the buffer, and for the batch


def parameter_count(train: Train, observations: int, actions: int) -> int:
    sizes = [observations, *train.hidden, actions + train.dueling]
    return sum((sizes[index] + 1) * sizes[index + 1] for index in range(len(sizes) - 1))


def memory_bytes(train: Train, observations: int, actions: int) -> dict[str, int]:
    """What a run needs on top of Python and its libraries, by the key that decides it."""
    transition = 4 * (2 * observations + 3)
    return {
        "hidden": 4 * 10 * parameter_count(train, observations, actions),  # ten float32 copies
        "buffer_size": train.buffer_size * (transition + 32 * train.prioritized),
        "batch_size": train.batch_size * (transition + 256 + 20 * sum(train.hidden)),
    }


def check_memory(train: Train, observations: int, actions: int) -> None:
    needs = memory_bytes(train, observations, actions)
    if (count := parameter_count(train, observations, actions)) > MAX_PARAMETERS:
        raise SettingError(
            ("hidden",),
            f"{count:,} weights would need {needs['hidden'] / 1e9:,.1f} GB of memory for each run. "
            f"The limit is {MAX_PARAMETERS:,} weights",
        )
    for key, size in needs.items():
        if size > MAX_JOB_BYTES:
            raise SettingError(
                (key,),
                f"this would need {size / 1e9:,.1f} GB of memory for each run. "
                f"The limit is {MAX_JOB_BYTES // 10**9} GB",
            )
