"""The shape of params.yaml."""

from typing import Annotated, Literal, Self

from pydantic import Field, JsonValue, model_validator

from dqnlab.settings.base import Count, Name, Section, Whole
from dqnlab.settings.limits import MAX_RUNS
from dqnlab.settings.paper import Paper, Report
from dqnlab.settings.run import Physics
from dqnlab.settings.schedules import Fixed, Schedule
from dqnlab.settings.testing import Test
from dqnlab.settings.train import Train

Seed = Annotated[int, Field(ge=0, lt=2**32), Whole]
SeedCount = Annotated[int, Field(ge=1, le=MAX_RUNS), Whole]


class Baseline(Section):
    """A policy that is tested beside the study's agents, and not trained."""

    model: str | None = None
    """Path of a model file, from the folder of params.yaml."""
    key: str | None = None
    """Which entry of a checkpoint holds the network, where it has several."""
    assume_relu_chain: bool = False
    """Read the layers in stored order with ReLU between, where their names do not show it."""
    policy: Literal["random"] | None = None
    """Uniformly random actions, once for each seed. Give this or `model`."""

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.model is None) == (self.policy is None):
            raise ValueError("give either `model: PATH` or `policy: random`")
        return self


class Study(Section):
    """One entry of `studies`. Its runs are every agent × schedule × seed."""

    extends: Name | None = None
    """Start from another study. `train` and `test` merge key by key, `report` and `default` are
    not inherited, and any other key replaces the inherited one."""
    default: bool = True
    """Whether a plain `snakemake` builds it. Otherwise name it: `snakemake STUDY`."""
    env: Name
    """A Gymnasium id, or `module:EnvId` for an environment that your module registers."""
    env_kwargs: dict[str, JsonValue] = Field(default={})
    """Keyword arguments for the environment."""
    max_episode_steps: Count | None = None
    """Step limit of an episode; by default the environment's own."""
    physics: Physics = "exact"
    """CartPole in training: `course` leaves `polemass_length` at 0.05 when the length changes."""
    seeds: SeedCount | Annotated[list[Seed], Field(min_length=1)] = 10
    """A count, or a list."""
    first_seed: Seed = 0
    """Where a count of seeds starts."""
    agents: dict[Name, Train] = Field(min_length=1)
    """Each agent's name, and the keys of `train` that it overrides."""
    grid: dict[str, Annotated[list[JsonValue], Field(min_length=1)]] = Field(default={})
    """Keys of `train`, each with a list of values. Every agent is run with every combination."""
    schedules: dict[Name, Schedule] = Field(default={"fixed": Fixed()}, min_length=1)
    """Each schedule's name and settings."""
    cells: Annotated[dict[Name, list[Name]], Field(min_length=1)] | None = None
    """For an ablation: the schedules to run with an agent. An agent not named here runs all."""
    baselines: dict[Name, Baseline] = Field(default={})
    """Policies to test beside the agents."""
    train: Train = Train()
    """How the agents learn."""
    test: Test = Test()
    """How the models are scored."""
    report: Report = Report()
    """What the paper says about the study."""


class Params(Section):
    """The whole of params.yaml."""

    studies: dict[str, Study] = Field(min_length=1)
    """Each study's name (letters, digits, `_` and `-`) and settings."""
    paper: Paper = Paper()
    """The paper's own text."""
