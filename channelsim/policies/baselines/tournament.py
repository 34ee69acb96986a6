"""The highest of many lines `mean + scale x weight` as the scale grows: a kinetic tournament.

Each node of a binary tree holds its subtree's winner, and the least scale at which some match
in that subtree could turn. A change to one line, or an overtaking, costs one path to the root.
"""

from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Ints
from channelsim.core.jit import step
from channelsim.policies.ucb import Means


class Tournament(NamedTuple):
    """Node 1 is the root, node n's children are 2n and 2n + 1, and the arms are the last half."""

    winner: Ints
    expiry: Floats


def new_tournament(arms: int) -> Tournament:
    """Every match is due, and is played when the winner is first asked for."""
    winner = np.arange(-arms, arms, dtype=np.int32).clip(0)
    return Tournament(winner, np.repeat([-np.inf, np.inf], arms))


@step
def _play_match(tree: Tournament, means: Means, node: int, scale: float) -> None:
    winner, loser = tree.winner[2 * node], tree.winner[2 * node + 1]
    lead = means.mean[winner] - means.mean[loser]
    closing = means.weight[loser] - means.weight[winner]
    if lead < scale * closing:
        winner, lead, closing = loser, -lead, -closing
    turns_at = max(lead / closing, scale) if closing > 0 else np.inf
    tree.winner[node] = winner
    tree.expiry[node] = min(turns_at, tree.expiry[2 * node], tree.expiry[2 * node + 1])


@step
def mark_changed(tree: Tournament, arm: int) -> None:
    """Make the matches of an arm due."""
    node = (len(tree.winner) // 2 + arm) >> 1
    while node:
        tree.expiry[node] = -np.inf
        node >>= 1


@step
def highest_arm(tree: Tournament, means: Means, scale: float) -> int:
    """Play the matches that are due, children first. `scale` never falls from call to call."""
    node = 1
    while tree.expiry[1] < scale:
        if tree.expiry[2 * node] < scale:
            node = 2 * node
        elif tree.expiry[2 * node + 1] < scale:
            node = 2 * node + 1
        else:
            _play_match(tree, means, node, scale)
            node >>= 1
    return np.intp(tree.winner[1])  # type: ignore[return-value]
