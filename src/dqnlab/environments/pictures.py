"""Drawing an environment with no display."""

import os

from dqnlab.environments.worlds import CartPole, World, make_world
from dqnlab.settings.run import Environment


def drawable_world(
    settings: Environment, parameter: str | None, longest_pole: float, course: bool = False
) -> World:
    os.environ.update(SDL_VIDEODRIVER="dummy", SDL_AUDIODRIVER="dummy")
    os.environ.update(PYGAME_HIDE_SUPPORT_PROMPT="1")
    world = make_world(settings, parameter, "rgb_array", course)
    if isinstance(world, CartPole):
        # Gymnasium draws 250 pixels a unit of `length`, and would cut a long pole off.
        world.env.unwrapped.screen_height = max(400, 16 * round(9 + 16 * min(longest_pole, 10)))
    return world
