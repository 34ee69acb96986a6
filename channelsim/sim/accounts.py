"""A run's counters, which each medium adds its bursts to.

Every sum grows turn by turn, so that not even its rounding depends on the bursts. Sums of rates are
in Mbit/s x slots.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Ints, Record, Records
from channelsim.scenario.schema import Scenario


class Counters(Record):
    """One transmitter's sums, or those of several together."""

    delivered: float = 0.0
    paid: float = 0.0
    probes: float = 0.0
    backups: float = 0.0  # Sends on another channel than the one first probed.
    sends: float = 0.0
    tries: float = 0.0  # The sends; under CSMA, the backoffs that ran out.
    collisions: float = 0.0
    # The others are counted under CSMA alone.
    turns: float = 0.0
    given_up: float = 0.0
    data_us: float = 0.0
    lost_data_us: float = 0.0
    probing_us: float = 0.0
    switching_us: float = 0.0


class Regret(Record):
    """The two parts of the regret, and the sum of the genie's rewards."""

    action: float = 0.0
    reference: float = 0.0
    genie: float = 0.0


class ChannelUse(Record):
    """How often a channel was a slot's first probe, was sent on, and was a backup."""

    probed: int = 0
    used: int = 0
    backup: int = 0


class Checkpoint(Record):
    """Sums over all transmitters, from the start up to a checkpoint."""

    delivered: float = 0.0
    probes: float = 0.0
    backups: float = 0.0
    action_regret: float = 0.0
    reference_regret: float = 0.0


class Accounts(NamedTuple):
    counters: Records[Counters]
    regret: Regret
    channel_use: Records[ChannelUse]
    checkpoints: Ints  # Ascending slots, and 0 after the last.
    curves: Records[Checkpoint]


class Burst(NamedTuple):
    """The slots of a block from `start` up to `stop`."""

    slots_before_block: int
    start: int
    stop: int
    next_checkpoint: int


def checkpoints(scenario: Scenario) -> Ints:
    """Counted slots that suit linear and logarithmic axes, and resolve the first few changes."""
    run, changes = scenario.run, {scenario.slots_before(event.at_s) for event in scenario.events}
    counted = sorted(at - run.warmup_slots for at in changes if at >= run.warmup_slots)
    return _checkpoints(run.slots, tuple(counted[:4]))


@lru_cache(maxsize=64)
def _checkpoints(slots: int, changes: tuple[int, ...]) -> Ints:
    marks = [np.linspace(0, slots, 201), np.geomspace(1, slots, 120)]
    marks += [np.r_[at, at + np.geomspace(1, slots - at, 40)] for at in changes if 0 < at < slots]
    return np.unique(np.concatenate(marks).round().astype(np.int64).clip(1, slots))


def new_accounts(scenario: Scenario) -> Accounts:
    marks = checkpoints(scenario)
    return Accounts(
        Counters.array(scenario.network.transmitters),
        Regret(),
        ChannelUse.array(len(scenario.channel_names)),
        np.append(scenario.run.warmup_slots + marks, 0),
        Checkpoint.array(len(marks)),
    )
