"""How a trained model is scored."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from dqnlab.settings.base import Count, Name, Section, Whole

Protocol = Literal["standard", "course"]


class Sweep(Section):
    """The values of one physical parameter at which a model is tested."""

    parameter: Name
    """The physical parameter that varies."""
    low: float | None = None
    """The first of `points` evenly spaced values."""
    high: float | None = None
    """The last of them."""
    points: Annotated[int, Field(ge=2, le=10_000), Whole] = 30
    """How many there are."""
    values: Annotated[list[float], Field(min_length=1, max_length=10_000)] | None = None
    """The values themselves, in place of `low` and `high`. Always filled in once resolved."""

    @model_validator(mode="after")
    def _one_form(self) -> Self:
        if self.values is not None:
            if self.low is not None or self.high is not None:
                raise ValueError("give `values`, or `low` and `high`, not both")
            if len(set(self.values)) < len(self.values):
                raise ValueError("`values` lists a value twice. Remove one")
        elif self.low is None or self.high is None:
            raise ValueError("give `low` and `high`, or `values`")
        elif self.low >= self.high:
            raise ValueError(f"`low` ({self.low}) must be below `high` ({self.high})")
        return self


class Test(Section):
    """A study's `test`: greedy episodes, from the same start states for every model."""

    episodes: Count = 10
    """Episodes at each value of the sweep, or in all where there is no sweep."""
    sweep: Sweep | None = None
    """By default 30 values across the range that the schedules train on, if they vary one."""
    protocols: list[Protocol] = Field(default=["standard"], min_length=1)
    """`standard`, `course` (CartPole only) or both. The first gives the headline score."""
    success_score: float | None = None
    """A score of at least this is a success. By default CartPole's step limit, and elsewhere
    Gymnasium's reward threshold."""
    seed: Annotated[int, Field(ge=0, lt=2**31), Whole] = 0
    """Decides the start states. Training and validation never use them."""
