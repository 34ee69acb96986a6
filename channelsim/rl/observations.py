"""What an agent sees: 3K + 2 numbers from 0 to 1, for K channels.

    i          the last rate seen on channel i, as a share of the top rate; 0 if none has been
    K + i      its age of a slots, as a / (a + 10); 1 if none has been
    2K + i     1 if the radio is tuned to channel i
    3K         the probes of this turn, as a share of the most that it may have
    3K + 1     the q packets to send, as q / (q + 10); 0 if traffic is not queued

They come from the turn alone, so they hold only what a policy may know.
"""

import numpy as np
from numpy.typing import NDArray

from channelsim.core.arrays import Record, Records
from channelsim.core.jit import step
from channelsim.radio.base import Radio
from channelsim.radio.turn import Turn

Observation = NDArray[np.float32]

_HALF_WAY = 10.0  # The age and the queue that are shown as 0.5.


class Sighting(Record):
    """A channel's latest reading or feedback."""

    rate: float = 0.0
    time_s: float = -np.inf


def observation_size(channels: int) -> int:
    return 3 * channels + 2


@step
def note(sightings: Records[Sighting], turn: Turn, channel: int, rate: float) -> None:
    sightings[channel].rate, sightings[channel].time_s = rate, turn.time_s


@step
def write_observation(
    sightings: Records[Sighting], radio: Radio, turn: Turn, observation: Observation
) -> None:
    channels, slots_a_second = radio.channels, 1e6 / radio.slot_us
    per_mbps = 1 / radio.max_rate if radio.max_rate else 0.0
    for channel in range(channels):
        seen = sightings[channel]
        observation[channel] = min(seen.rate * per_mbps, 1.0)
        observation[channels + channel] = _squashed((turn.time_s - seen.time_s) * slots_a_second)
        observation[2 * channels + channel] = channel == turn.tuned
    observation[3 * channels] = turn.probes / radio.max_probes
    observation[3 * channels + 1] = _squashed(turn.queued_packets)


@step
def _squashed(amount: float) -> float:
    """From 0 to infinity, onto 0 to 1."""
    return 1 - _HALF_WAY / (amount + _HALF_WAY)
