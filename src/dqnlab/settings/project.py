"""A params.yaml once it is checked and every default, override and grid is worked out."""

from dataclasses import dataclass, field
from pathlib import Path

from pydantic import JsonValue

from dqnlab.errors import InputError, suggest
from dqnlab.settings.paper import Paper, Report
from dqnlab.settings.probe import Probe
from dqnlab.settings.run import Exam, Recipe
from dqnlab.settings.study import Baseline


@dataclass(frozen=True)
class Cell:
    """One agent under one schedule."""

    study: str
    agent: str
    schedule: str
    recipe: Recipe
    source: "Cell | None" = None
    """The cell whose run of the same seed a transfer starts from."""
    base_agent: str = ""
    """The agent's name before a grid expanded it."""
    grid_point: dict[str, JsonValue] = field(default_factory=dict)
    trained_range: tuple[float, float] | None = None
    """The range of the swept parameter that training covers, if it is known."""


@dataclass(frozen=True)
class ResolvedStudy:
    name: str
    default: bool
    seeds: tuple[int, ...]
    cells: tuple[Cell, ...]
    baselines: dict[str, Baseline]
    exam: Exam
    report: Report
    env: Probe

    def cell(self, agent: str, schedule: str | None = None) -> Cell:
        """The schedule may be left out where the agent has only one."""
        cells = {cell.schedule: cell for cell in self.cells if cell.agent == agent}
        if not cells:
            agents = dict.fromkeys(cell.agent for cell in self.cells)
            raise InputError(f"study {self.name} has no agent {agent!r}. {suggest(agent, agents)}")
        if schedule is None and len(cells) == 1:
            return next(iter(cells.values()))
        if schedule is None:
            raise InputError(f"study {self.name} has several schedules. {suggest('', cells)}")
        if schedule not in cells:
            raise InputError(
                f"study {self.name} has no schedule {schedule!r}. {suggest(schedule, cells)}"
            )
        return cells[schedule]


@dataclass(frozen=True)
class Project:
    path: Path
    """Of params.yaml. Models and users' modules are found from its folder."""
    studies: dict[str, ResolvedStudy]
    paper: Paper

    def study(self, name: str) -> ResolvedStudy:
        if name not in self.studies:
            raise InputError(f"{self.path}: no study {name!r}. {suggest(name, self.studies)}")
        return self.studies[name]
