"""How one agent learns."""

from typing import Annotated, Literal

from pydantic import Field, JsonValue

from dqnlab.settings.base import Count, Natural, Positive, Section, Share, Whole

Width = Annotated[int, Field(ge=1), Whole]
Layer = Annotated[int, Field(ge=1), Whole]

# Keys that say one thing in different units. Setting one replaces an inherited other.
ALTERNATIVES = (
    ("episodes", "steps"),
    ("target_sync_steps", "target_tau"),
    ("epsilon_decay_steps", "epsilon_linear_steps", "epsilon_decay_per_episode"),
    ("validate_every_episodes", "validate_every_steps"),
)


class Train(Section):
    """A study's `train`. An agent takes the same keys, and overrides them."""

    episodes: Count | None = None
    """Length of training in episodes. Give this or `steps`."""
    steps: Count | None = None
    """Length of training in environment steps."""

    double: bool = False
    """Double DQN targets: the online network picks the action, the target network values it."""
    dueling: bool = False
    """Value and advantage heads on the last hidden layer."""
    hidden: list[Width] = Field(default=[128, 128], min_length=1, max_length=32)
    """Widths of the hidden ReLU layers."""
    network: Annotated[str, Field(pattern=r"^[\w.]+:\w+$")] | None = None
    """Your own `nn.Module`, as `module:Class`, built as `Class(observations, actions)`."""
    network_kwargs: dict[str, JsonValue] = Field(default={})
    """More keyword arguments for `network`."""
    learner: Literal["fused", "torch"] | None = None
    """Which gradient step. By default `fused`, and `torch` with `network` or `device: cuda`."""
    device: Literal["cpu", "cuda"] = "cpu"
    """Where the torch learner runs."""
    frozen_layers: list[Layer] = Field(default=[])
    """Layers that never learn, counted from 1 at the input."""

    learning_rate: Positive = 1e-3
    """Adam's step size."""
    learning_rate_end: Annotated[float, Field(ge=0)] | None = None
    """The rate moves in a straight line to this value at the end of training."""
    gamma: Share = 0.99
    """Discount per step."""
    loss: Literal["mse", "huber"] = "mse"
    """Mean squared TD error, or Huber's loss with a threshold of 1."""
    max_gradient_norm: Positive | None = None
    """Scale the gradient down to this norm."""
    n_step: Annotated[int, Field(ge=1, le=1000), Whole] = 1
    """Rewards summed before bootstrapping."""

    batch_size: Count = 64
    """Transitions in an update, drawn with replacement."""
    buffer_size: Count = 50_000
    """Transitions kept for replay."""
    warmup_steps: Natural = 0
    """Environment steps before the first update. Updates also wait for one full batch."""
    update_every_steps: Count = 1
    """Environment steps between rounds of updates."""
    updates_per_round: Count = 1
    """Updates in each round."""
    prioritized: bool = False
    """Replay transitions in proportion to their TD error."""
    priority_alpha: Share = 0.6
    """Exponent on the TD error; 0 is uniform replay."""
    priority_beta: Share = 0.4
    """Exponent of the importance weights at the start. It reaches 1 at the end of training."""

    target_sync_steps: Count | None = 500
    """Environment steps between copies to the target network. Give this or `target_tau`."""
    target_tau: Annotated[float, Field(gt=0, le=1)] | None = None
    """Share of the way that the target network moves to the online one after each update."""

    epsilon_start: Share = 1.0
    """Chance of a random action at the start."""
    epsilon_end: Share = 0.01
    """Its floor."""
    epsilon_decay_steps: Count | None = 5_000
    """ε = end + (start − end)·exp(−step / this). Give this or one of the next two."""
    epsilon_linear_steps: Count | None = None
    """ε falls in a straight line over this many steps."""
    epsilon_decay_per_episode: Annotated[float, Field(gt=0, le=1)] | None = None
    """ε is multiplied by this after each episode."""

    validate_every_episodes: Count | None = None
    """Episodes between greedy validations. Give this, the next key, or neither."""
    validate_every_steps: Count | None = None
    """Validate at the end of the first episode past each multiple of this many steps."""
    validation_episodes: Annotated[int, Field(ge=1, le=10_000), Whole] = 5
    """Episodes in a validation, spread evenly over the schedule's range."""
    validation_max_steps: Count | None = None
    """Step limit of a validation episode; by default the environment's."""
    keep: Literal["last", "best"] = "last"
    """Save the final weights, or those with the best validation mean (the latest among ties)."""
