"""Trying an environment, or a user's network, before any job does."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import gymnasium
from gymnasium.spaces import Box, Discrete, MultiBinary

from dqnlab.environments.physics import is_a
from dqnlab.errors import suggest
from dqnlab.models.weights import shapes
from dqnlab.settings.base import KeyPath, SettingError
from dqnlab.settings.run import Environment, Physics
from dqnlab.settings.train import Train

_INFINITE = float("inf")
# A parameter becomes a column of the CSV files, beside these.
_COLUMNS = {"agent", "cell", "model", "protocol", "schedule", "seed", "episode", "episodes"}
_COLUMNS |= {"capped", "complete", "diverged", "promoted", "stage", "success", "total_steps"}
_COLUMNS |= {"epsilon", "label", "loss", "mean", "return", "score", "sd", "steps", "validation"}
# Open intervals. Any numeric attribute of another environment may be varied, unchecked.
_RANGES = {
    "CartPoleEnv": {
        "length": (0, _INFINITE),
        "masspole": (0, _INFINITE),
        "masscart": (0, _INFINITE),
        "force_mag": (0, _INFINITE),
        "gravity": (-_INFINITE, _INFINITE),
    },
    "LunarLander": {
        "gravity": (-12, 0),
        "wind_power": (-_INFINITE, _INFINITE),
        "turbulence_power": (-_INFINITE, _INFINITE),
    },
}


@dataclass(frozen=True)
class Probe:
    """What is known of a suitable environment."""

    env: Environment
    observations: int
    actions: int
    success_score: float | None
    constants: dict[str, float]
    """Its numeric attributes."""
    parameters: dict[str, float]
    """Those that may vary."""
    ranges: dict[str, tuple[float, float]]
    module: str | None
    """Where its class is defined."""

    @property
    def is_cartpole(self) -> bool:
        return self.env.is_plain_cartpole()

    def check_values(self, name: str, values: Iterable[float], at: KeyPath) -> None:
        if name not in self.parameters:
            cause = f"{self.env.id} has no parameter {name!r}. {suggest(name, self.parameters)}"
            raise SettingError((*at, "parameter"), cause)
        low, high = self.ranges.get(name, (-_INFINITE, _INFINITE))
        for value in values:
            if not low < value < high:
                bounds = f"above {low}" if high == _INFINITE else f"between {low} and {high}"
                raise SettingError(at, f"{name} must be {bounds}, but reaches {value}")


def probe(
    env_id: str,
    kwargs: dict[str, Any] | None = None,
    max_episode_steps: int | None = None,
    physics: Physics = "exact",
) -> Probe:
    """Errors carry keys relative to a study."""
    kwargs = kwargs or {}
    try:
        with warnings.catch_warnings(action="ignore"):
            env = gymnasium.make(env_id, disable_env_checker=True, **kwargs)
    except Exception as error:  # a user's environment may raise anything
        cause = str(error).split(" was raised from the environment creator")[0]
        key = "env_kwargs" if kwargs and not isinstance(error, gymnasium.error.Error) else "env"
        raise SettingError((key,), f"cannot make {env_id}: {cause}") from error
    actions, space, spec = env.action_space, env.observation_space, env.spec
    assert spec is not None
    if not isinstance(actions, Discrete):
        raise SettingError(("env",), f"DQN needs discrete actions, and {env_id} has {actions}")
    if not isinstance(space, Box | MultiBinary) or len(space.shape) != 1:
        raise SettingError(
            ("env",),
            f"a flat vector is needed as the observation, and {env_id} has {space!s:.80}. "
            "Register a version with Gymnasium's FlattenObservation, and name it as module:EnvId",
        )
    limit = max_episode_steps or spec.max_episode_steps
    if limit is None:
        raise SettingError(("env",), f"{env_id} has no step limit. Set `max_episode_steps`")

    ranges = next((known for name, known in _RANGES.items() if is_a(env, name)), {})
    core = env.unwrapped
    numbers = {
        name: float(value)
        for name, value in (vars(type(core)) | vars(core)).items()
        if type(value) in (int, float) and not name.startswith("_") and name not in _COLUMNS
    }
    free = {name: numbers[name] for name in ranges} if type(core).__name__ in _RANGES else numbers
    if is_a(env, "LunarLander") and not vars(core)["enable_wind"]:
        free = free | {"wind_power": 0.0, "turbulence_power": 0.0}  # whatever the attributes say
    env.close()
    full_id = env_id if ":" in env_id else spec.id  # with its version
    settings = Environment(id=full_id, kwargs=kwargs, max_episode_steps=limit, physics=physics)
    if physics == "course" and not settings.is_plain_cartpole():
        raise SettingError(("physics",), "`course` physics is for CartPole with no `env_kwargs`")
    success = float(limit) if settings.is_plain_cartpole() else spec.reward_threshold
    module = type(core).__module__
    return Probe(settings, space.shape[0], int(actions.n), success, numbers, free, ranges, module)


def weight_shapes(train: Train, env: Probe) -> dict[str, tuple[int, ...]]:
    """Of an agent's network. Errors carry keys relative to the agent."""
    if train.network is None:
        return shapes([env.observations, *train.hidden, env.actions], train.dueling)
    import torch

    from dqnlab.models.network import own_network

    try:
        module = own_network(train.network, env.observations, env.actions, train.network_kwargs)
        output = tuple(module.eval()(torch.zeros(3, env.observations)).shape)
    except Exception as error:  # a user's network may raise anything
        cause = f"{train.network}(observations, actions) does not work: {error}"
        raise SettingError(("network",), cause) from error
    if output != (3, env.actions) or not any(w.requires_grad for w in module.parameters()):
        raise SettingError(
            ("network",),
            f"it needs weights to learn, and must map 3 observations to {(3, env.actions)} "
            f"Q-values. It gives {output}",
        )
    return {key: tuple(value.shape) for key, value in module.state_dict().items()}
