"""A burst's record in the terms of the slot log."""

from typing import Any, NamedTuple

import numpy as np

from channelsim.sim.transmitters import Transmitters


class Slot(NamedTuple):
    """One transmitter's slot, or arrays of many."""

    slot: Any
    probed: Any
    """The first channel probed."""
    backup: Any
    used: Any
    reading: Any
    rate: Any
    """Of the channel used, as the transmitter saw it: 0 after a collision."""
    reward: Any
    probes: Any


def decisions(run: Transmitters, n: int, start: int, stop: int) -> Slot:
    """Transmitter n's slots in the burst just played; -1 and NaN stand for none."""
    world, record = run.world, run.world.record
    at = np.arange(start, stop)
    probes, used = record.probes[n, at], record.used[n, at]
    probed = np.where(probes > 0, record.probed[n, at], -1)
    rate = np.where(record.lost[n, at], 0.0, world.propagation.rate[n, used, at])
    return Slot(
        slot=world.slots_before_block + at + 1,
        probed=probed,
        backup=np.where(probes > 0, record.backup[n, at], -1),
        used=used,
        reading=np.where(probes > 0, world.propagation.reading[n, probed, at], np.nan),
        rate=np.where(used >= 0, rate, np.nan),
        reward=record.carried[n, at] - probes * run.radio.cost,
        probes=probes,
    )
