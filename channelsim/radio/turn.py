"""A transmitter's turn: its actions, its state, and the feedback that it ends with.

A turn is any number of probes, up to the radio's limit, and then one send or none.
"""

from channelsim.core.arrays import Record
from channelsim.core.jit import step
from channelsim.radio.base import NO_CHANNEL, Radio
from channelsim.radio.rewards import Price, best_channel, if_backup, keeps, price_leaving

NO_RATE = -1.0
IDLES = -2  # In an action's place for a backup, it tells `idle()` from a send on no channel.
UNDECIDED = -3  # As `turn.used`: its policy `pauses`, and the turn waits for an action.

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


@step
def idle() -> Action:
    """End the slot with no send, before or after a probe. The radio stays where it is tuned."""
    return False, NO_CHANNEL, IDLES, NO_RATE


@step
def send_or_idle(channel: int, rate: float = NO_RATE) -> Action:
    """Send on a channel, or idle if it is `NO_CHANNEL`."""
    return False, channel, IDLES, rate


@step
def pause() -> Action:
    """No action yet. The medium returns, and asks again when it is next played."""
    return False, UNDECIDED, UNDECIDED, NO_RATE


class Turn(Record):
    """The state of a transmitter's turn, which the engine writes and policies read."""

    transmitter: int = 0
    tuned: int = NO_CHANNEL  # The channel last probed or sent on, in this turn or an earlier one.
    switches: int = 0  # How often that has changed in the run.
    slot: int = 0  # From 1. Under CSMA it counts the transmitter's turns.
    time_s: float = 0.0  # Since the run began; in slotted time, at the slot's start.
    last_turn_us: float = 0.0  # How long the latest finished turn took.
    attempt: int = 1  # Which try of its packet this is. Only CSMA has retries.
    queued_packets: int = 0  # Those that it may send. It is kept only where traffic is queued.
    share_left: float = 1.0  # Of the slot, after the probes and retunings so far.
    paid: float = 0.0  # In this turn, in Mbit/s.
    probes: int = 0
    """How many it has made in this turn. The next three fields hold only if that is above 0."""
    probed: int = NO_CHANNEL  # The channel of the latest probe.
    backup: int = NO_CHANNEL
    reading: float = 0.0
    used: int = NO_CHANNEL  # The channel of the send; `NO_CHANNEL` after idling.
    named_rate: float = NO_RATE
    feedback: float = 0.0  # The rate that the send showed its transmitter.
    was_silent: bool = False  # Whether its last turn had no send; kept only where sends name rates.
    collided: bool = False
    """Whether its last send did. Like the next, it is kept only if a policy `senses_collisions`."""
    sensed_rate: float = 0.0  # The feedback that the send would have had, alone on its channel.
    reward: float = 0.0  # Where a policy `pauses`, each turn's is added, until someone takes it.


@step
def kept(turn: Turn) -> bool:
    """Whether the send was on the channel that had just been probed."""
    return turn.probes > 0 and turn.used == turn.probed


@step
def sent_unprobed(turn: Turn) -> bool:
    """Whether there was a send, and on another channel than that: one whose feedback is news."""
    return turn.used != NO_CHANNEL and not (turn.probes and turn.used == turn.probed)


@step
def acknowledged(turn: Turn) -> bool:
    """Whether the send got through at the rate that it named."""
    return turn.feedback >= turn.named_rate


@step
def slots_passed(radio: Radio, turn: Turn) -> int:
    """The whole slots since the run began, under CSMA too."""
    return int(turn.time_s * 1e6 / radio.slot_us + 1e-3)  # Rounding must not lose one.


@step
def suspects_collision(radio: Radio, turn: Turn) -> bool:
    """True after half of the rates of 0, at random, if there are other transmitters.

    Two that collide and then always act alike could meet again on every channel.
    """
    return radio.transmitters > 1 and turn.feedback == 0 and radio.rng.random() < 0.5


@step
def share_on(radio: Radio, turn: Turn, channel: int) -> float:
    """The share of the slot that is left once the radio has gone to a channel, or stayed."""
    share: float = radio.switch_shares[channel] if turn.probes else radio.hop_shares[channel]
    return turn.share_left - share * ((turn.tuned != channel) & (turn.tuned != NO_CHANNEL))


@step
def price_at_hand(radio: Radio, turn: Turn) -> Price:
    """The price of the probe that has just been made."""
    return price_leaving(radio, turn.share_left, turn.probed, turn.backup)


@step
def keep_or_fall_back(radio: Radio, turn: Turn, probed_rate: float, backup_rate: float) -> int:
    """The keep rule's channel, given the rates that a policy expects of the two. It never idles."""
    price = price_at_hand(radio, turn)
    return turn.probed if keeps(price, probed_rate, if_backup(price, backup_rate)) else turn.backup


@step
def choose_after_probe(radio: Radio, turn: Turn, probed_rate: float, backup_rate: float) -> int:
    """The same for a policy that may idle, for which it returns `NO_CHANNEL`."""
    price = price_at_hand(radio, turn)
    return best_channel(price, turn.probed, turn.backup, probed_rate, if_backup(price, backup_rate))


@step
def delivered_rate(measured: bool, rate: float, named_rate: float) -> float:
    """What a send gets of a channel's `rate`: all of it or, if `measured`, the named rate or 0."""
    if not measured:
        return rate
    return named_rate if named_rate <= rate else 0.0


@step
def end_send(radio: Radio, turn: Turn, rate: float) -> float:
    """Give the turn its feedback, and return its throughput, in Mbit/s over the slot.

    `rate` is that of the channel used, or 0 after a collision. The receiver reports it even of a
    lost frame, unless it sends acknowledgements only.
    """
    turn.feedback = rate
    if radio.measured:
        rate = delivered_rate(True, rate, turn.named_rate)
        turn.feedback = rate if radio.acks_only else turn.feedback
    turn.paid += radio.send_cost
    return rate * turn.share_left if turn.share_left > 0 else 0.0
