"""What the paper says about the results. Nothing here changes a model or a score."""

from dqnlab.settings.base import Section


class Paper(Section):
    """The top-level `paper`."""

    title: str = "A many-seed comparison of DQN agents"
    """The paper's title."""


class Report(Section):
    """A study's `report`."""

    title: str | None = None
    """The heading of the study's section; by default its name."""
