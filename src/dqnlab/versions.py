"""The versions of the libraries that decide numbers."""

import platform
from functools import cache
from importlib.metadata import version

ENGINE = ("numpy", "numba", "llvmlite", "gymnasium", "box2d")
STATISTICS = ("numpy", "pandas", "scipy", "pingouin")


@cache
def of(*libraries: str) -> dict[str, str]:
    """Without a local suffix: torch's CPU and CUDA builds count as one."""
    return {name: version(name).partition("+")[0] for name in libraries}


def recorded() -> dict[str, str]:
    return {"python": platform.python_version(), **of("dqnlab", *ENGINE, "torch")}
