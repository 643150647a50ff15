"""Making a Gymnasium environment, and changing its physical parameters."""

from typing import Any

import gymnasium

from dqnlab.settings.run import Environment, Physics


def make(settings: Environment, render_mode: str | None = None) -> gymnasium.Env[Any, Any]:
    kwargs: dict[str, Any] = dict(settings.kwargs)
    if render_mode:
        kwargs["render_mode"] = render_mode
    return gymnasium.make(
        settings.id, settings.max_episode_steps, disable_env_checker=True, **kwargs
    )


def is_a(env: gymnasium.Env[Any, Any], class_name: str) -> bool:
    """By name, because importing LunarLander's class would load Box2D for every job."""
    return any(kind.__name__ == class_name for kind in type(env.unwrapped).__mro__)


def set_parameter(env: gymnasium.Env[Any, Any], name: str, value: float, physics: Physics) -> None:
    """Set an attribute before a reset, along with those that depend on it."""
    core: Any = env.unwrapped
    setattr(core, name, value)
    if is_a(env, "CartPoleEnv"):
        core.total_mass = core.masspole + core.masscart
        if not (physics == "course" and name == "length"):
            core.polemass_length = core.masspole * core.length
    elif is_a(env, "LunarLander") and name in ("wind_power", "turbulence_power"):
        core.enable_wind = True
