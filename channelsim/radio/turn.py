"""A transmitter's turn: its actions, its state, and the feedback that it ends with.

A turn is any number of probes, up to the radio's limit, and then one send.
"""

from channelsim.core.arrays import Record
from channelsim.core.jit import step
from channelsim.radio.base import Radio
from channelsim.radio.rewards import data_share, if_backup, keeps, probe_price

NO_CHANNEL = -1
NO_RATE = -1.0

Action = tuple[bool, int, int, float]
"""Whether it is a probe; the channel; a probe's backup; the rate that a send names."""


@step
def send(channel: int, rate: float = NO_RATE) -> Action:
    """Send on a channel, counted from 0. Under measured adaptation `rate` names the rate."""
    return False, channel, NO_CHANNEL, rate


@step
def probe(channel: int, backup: int = NO_CHANNEL) -> Action:
    """Probe a channel, counted from 0, with a backup in mind or none."""
    return True, channel, backup, NO_RATE


class Turn(Record):
    """The state of a transmitter's turn, which the engine writes and policies read."""

    transmitter: int = 0
    slot: int = 0  # From 1.
    probes: int = 0
    """How many it has made in this turn. The next three fields hold only if that is above 0."""
    probed: int = NO_CHANNEL  # The channel of the latest probe, to which the radio is tuned.
    backup: int = NO_CHANNEL
    reading: float = 0.0
    used: int = NO_CHANNEL  # The channel of the send.
    named_rate: float = NO_RATE
    feedback: float = 0.0  # The rate that the send showed its transmitter.


@step
def kept(turn: Turn) -> bool:
    """Whether the send was on the channel that had just been probed."""
    return turn.probes > 0 and turn.used == turn.probed


@step
def keep_or_fall_back(radio: Radio, turn: Turn, probed_rate: float, backup_rate: float) -> int:
    """The channel to send on after a probe, given the rates that a policy expects of the two."""
    price = probe_price(radio, turn.probed, turn.backup)
    stays = keeps(price, probed_rate, if_backup(price, backup_rate)) | (turn.backup == NO_CHANNEL)
    return turn.probed if stays else turn.backup


@step
def delivered_rate(measured: bool, rate: float, named_rate: float) -> float:
    """What a send gets of a channel's `rate`: all of it or, if `measured`, the named rate or 0."""
    if not measured:
        return rate
    return named_rate if named_rate <= rate else 0.0


@step
def end_turn(radio: Radio, turn: Turn, rate: float) -> tuple[float, float]:
    """Give the turn its feedback, and return its throughput and its cost, in Mbit/s over the slot.

    `rate` is that of the channel used, or 0 after a collision. The receiver reports it even if the
    named rate was too high.
    """
    turn.feedback = rate
    if radio.measured:
        rate = delivered_rate(True, rate, turn.named_rate)
    if not turn.probes:
        return rate, 0.0
    return rate * data_share(radio, turn.probes, turn.used == turn.probed), turn.probes * radio.cost
