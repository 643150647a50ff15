"""Storing n-step transitions, and drawing them evenly or by priority."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from dqnlab.kernels.jit import inline, inner, kernel
from dqnlab.kernels.simd import Floats

Integers = NDArray[np.int64]
Doubles = NDArray[np.float64]

# A transition is one row: these three columns, the observation, the next observation.
ACTION, REWARD, DISCOUNT, OBSERVATION = range(4)
STORED, OPEN = range(2)  # the entries of `Memory.counts`
PRIORITY_FLOOR = 1e-6  # keeps a transition with no error drawable


class Memory(NamedTuple):
    table: Floats
    open_rows: Floats  # a ring of the transitions that still gather rewards
    counts: Integers
    tree: Doubles  # node i sums nodes 2i and 2i + 1; node 0 is the highest priority so far
    gamma: float


class Batch(NamedTuple):
    observations: Floats
    next_observations: Floats
    actions: Integers
    rewards: Floats
    discounts: Floats  # γⁿ, or 0 after a terminal state
    weights: Floats
    errors: Floats  # TD errors, which the learner fills in
    slots: Integers


@inline
def _set_leaf(tree: Doubles, slot: int, priority: float) -> None:
    node = len(tree) // 2 + slot
    tree[node] = priority
    while node > 1:
        node //= 2
        tree[node] = tree[2 * node] + tree[2 * node + 1]


@kernel
def record(
    memory: Memory,
    observation: Floats,
    action: int,
    reward: float,
    next_observation: Floats,
    terminated: bool,
    truncated: bool,
) -> int:
    """Add a step, and return how many transitions can be drawn."""
    table, open_rows, counts, tree, gamma = memory
    size, n_step = observation.shape[1], len(open_rows)
    row = open_rows[(counts[STORED] + counts[OPEN]) % n_step]
    row[ACTION], row[REWARD], row[DISCOUNT] = action, 0.0, 1.0
    for column in range(size):
        row[OBSERVATION + column] = observation[0, column]
    counts[OPEN] += 1
    for age in range(counts[OPEN]):
        row = open_rows[(counts[STORED] + age) % n_step]
        row[REWARD] += row[DISCOUNT] * reward
        row[DISCOUNT] *= 0.0 if terminated else gamma  # a time limit still bootstraps

    while counts[OPEN] > (0 if terminated or truncated else n_step - 1):
        row, slot = open_rows[counts[STORED] % n_step], counts[STORED] % len(table)
        for column in range(OBSERVATION + size):
            table[slot, column] = row[column]
        for column in range(size):
            table[slot, OBSERVATION + size + column] = next_observation[0, column]
        if len(tree):
            _set_leaf(tree, slot, tree[0])
        counts[STORED] += 1
        counts[OPEN] -= 1
    return int(min(counts[STORED], len(table)))


@inner
def _draw_by_priority(tree: Doubles, batch: Batch, draws: Doubles, held: int, beta: float) -> None:
    """One draw from each equal part of the total priority (Schaul et al., 2016)."""
    nodes, leaves = batch.slots, len(tree) // 2
    for row in range(len(nodes)):
        nodes[row] = 1
        draws[row] = (row + draws[row]) * (tree[1] / len(nodes))
    level = 1
    while level < leaves:  # all descend together, so that their cache misses overlap
        for row in range(len(nodes)):
            child = np.uint64(2 * nodes[row])
            left = tree[child]
            go_right = draws[row] >= left
            draws[row] -= left * go_right
            nodes[row] = 2 * nodes[row] + go_right
        level *= 2
    lowest = np.inf
    for row in range(len(nodes)):
        nodes[row] = min(nodes[row] - leaves, held - 1)  # rounding may overshoot the last one
        lowest = min(lowest, tree[leaves + nodes[row]])
    for row in range(len(nodes)):
        batch.weights[row] = np.float32(lowest / tree[leaves + nodes[row]]) ** np.float32(beta)


@kernel
def sample(memory: Memory, batch: Batch, draws: Doubles, beta: float) -> None:
    """Fill the batch. `draws` are uniform in [0, 1), and are used up."""
    table, size = memory.table, batch.observations.shape[1]
    held = min(memory.counts[STORED], len(table))
    if len(memory.tree):
        _draw_by_priority(memory.tree, batch, draws, held, beta)
    else:
        for row in range(len(draws)):
            batch.slots[row] = int(draws[row] * held)
    for row in range(len(draws)):
        slot = np.uint64(batch.slots[row])
        batch.actions[row] = int(table[slot, ACTION])
        batch.rewards[row], batch.discounts[row] = table[slot, REWARD], table[slot, DISCOUNT]
        for column in range(size):
            batch.observations[row, column] = table[slot, OBSERVATION + column]
            batch.next_observations[row, column] = table[slot, OBSERVATION + size + column]


@kernel
def reprioritize(tree: Doubles, slots: Integers, errors: Floats, alpha: float) -> None:
    leaves = len(tree) // 2
    for row in range(len(slots)):
        priority = (abs(errors[row]) + np.float32(PRIORITY_FLOOR)) ** np.float32(alpha)
        tree[leaves + slots[row]] = priority
        tree[0] = max(tree[0], priority)
    shift = 1
    while leaves >> shift:
        for row in range(len(slots)):
            node = (leaves + slots[row]) >> shift
            tree[np.uint64(node)] = tree[np.uint64(2 * node)] + tree[np.uint64(2 * node + 1)]
        shift += 1
