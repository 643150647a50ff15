"""Drawing an environment with no display."""

import os

from dqnlab.environments.worlds import CartPole, World


def prepare_to_draw(world: World, longest_pole: float) -> None:
    """Call it before the first `render` of a world whose mode is `rgb_array`."""
    os.environ.update(SDL_VIDEODRIVER="dummy", SDL_AUDIODRIVER="dummy")
    os.environ.update(PYGAME_HIDE_SUPPORT_PROMPT="1")
    if isinstance(world, CartPole):
        # Gymnasium draws 250 pixels a unit of `length`, and would cut a long pole off.
        world.env.unwrapped.screen_height = max(400, 16 * round(9 + 16 * min(longest_pole, 10)))
