"""What a transmitter knows of its radio. Policies see this, and no channel's statistics."""

from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Bools, Floats, Ints
from channelsim.core.jit import step

NO_CHANNEL = -1

_GRID_LEVELS = 128
_LOOKUP_CELLS = 1024
_MOST_RUNGS = 49  # On a continuous link the steps are then 4 to 10% of a usual rate.


class Radio(NamedTuple):
    """The radio's constants. Rates and costs are in Mbit/s; shares are fractions of a slot.

    The first nine fields are for plug-ins, and the next five are `rewards.Prices`.
    """

    tuned: int  # Like the next six, it is brought up to date for a plug-in alone.
    time_s: float
    last_turn_us: float
    attempt: int
    cost: float
    keep_share: float
    backup_share: float
    airtime_share: float
    switch_share: float
    costs: Floats
    airtime_shares: Floats
    switch_shares: Floats
    hop_shares: Floats
    send_cost: float
    pays_retuning: bool  # Whether any retuning takes time.
    pays_hops: bool  # Whether any between slots does.
    has_one_price: bool  # Whether every first probe has the `cost` and the two shares above.
    slot_us: float
    turn_us: float  # What the prices are shares of: a slot, or a typical turn under CSMA.
    turn_mbps: float  # The goodput at which a turn lasts that long; 0 if all do, in slots or TXOPs.
    channels: int
    transmitters: int
    horizon: int  # The slots that are played; under CSMA, about the most turns of a transmitter.
    is_csma: bool
    max_probes: int
    measured: bool  # A send names a rate, and gets that or nothing.
    acks_only: bool  # And it learns no more than which of the two.
    clean_readings: Bools  # By channel: a reading has no noise and no age.
    exact_readings: bool  # All are clean, and no frame is lost: each is the rate that a send finds.
    continuous: bool
    min_rate: float
    max_rate: float
    levels: Floats  # The possible rates, ascending; a grid over them if they are `continuous`.
    has_level: Bools  # (channel, level): whether the channel's link has that rate.
    goodputs: Floats
    """(channel, level): what sends at that rate deliver. Under CSMA a packet has an overhead."""
    level_lookup: Ints
    lookup_scale: float
    rng: np.random.Generator


def rate_grid(max_rate: float) -> Floats:
    """Levels for continuous rates, closer together at low rates, where a step counts for more."""
    return max_rate * np.linspace(0, 1, _GRID_LEVELS) ** 2


def rates_to_name(radio: Radio, channel: int) -> Floats:
    """0 and the rates of a channel's link; of many, a few that are evenly spread among them."""
    rates = np.append(0.0, radio.levels[radio.has_level[channel] & (radio.levels > 0)])
    if len(rates) <= _MOST_RUNGS:
        return rates
    return np.asarray(rates[np.linspace(0, len(rates) - 1, _MOST_RUNGS).round().astype(int)])


def level_lookup(levels: Floats) -> tuple[Ints, float]:
    """The table and the scale with which `level_of` finds a level in constant time."""
    scale = _LOOKUP_CELLS / float(levels[-1]) if levels[-1] > 0 else 0.0
    cells = (levels * scale).astype(np.int64)
    highest = np.searchsorted(cells, np.arange(_LOOKUP_CELLS + 1), side="right") - 1
    return np.maximum(highest, 0).astype(np.uint16), scale


@step
def level_of(radio: Radio, rate: float) -> int:
    """The index of the highest level that `rate` reaches, or 0."""
    cell = int(min(rate * radio.lookup_scale, _LOOKUP_CELLS))
    level: int = np.intp(radio.level_lookup[cell])  # type: ignore[assignment]
    while radio.levels[level] > rate and level > 0:
        level -= 1
    return level


@step
def reading_bin(radio: Radio, reading: float, bins: int) -> int:
    """Which of `bins` equal groups of levels a reading falls in."""
    return level_of(radio, reading) * bins // len(radio.levels)
