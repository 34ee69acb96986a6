"""An agent's actions, by number. With K channels and L rates to name:

    i                send on channel i, at the rate that the link's adaptation chooses
    K + i            probe channel i
    2K + L i + j     send on channel i, naming rate j
    2K + L K         idle, where a send has a price or others share the air

A masked action is played as action i, the plain send on its channel.
"""

import operator
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Ints
from channelsim.core.errors import InputError
from channelsim.core.jit import step
from channelsim.radio.base import Radio, rates_to_name
from channelsim.radio.turn import Action, Turn, idle, probe, send


class Actions(NamedTuple):
    rates: Floats  # The L rates to name, in Mbit/s.
    first_mask: Ints  # By action, 1 if it is valid at the start of a turn.


def new_actions(radio: Radio, rates: Sequence[float] | None) -> Actions:
    """With these `rates` on every channel; by default, with those of each channel's link."""
    if rates is None and radio.measured:
        by_channel = [rates_to_name(radio, channel)[1:] for channel in range(radio.channels)]
        named = np.unique(np.concatenate(by_channel))
        valid = np.array([np.isin(named, own) for own in by_channel])
    else:
        named = _checked_rates(() if rates is None else rates, radio)
        valid = np.ones((radio.channels, len(named)), bool)
    idles = radio.send_cost > 0 or radio.transmitters > 1
    mask = np.r_[np.ones(2 * radio.channels), valid.ravel(), np.ones(int(idles))]
    return Actions(named, mask.astype(np.int8))


def _checked_rates(rates: Sequence[float], radio: Radio) -> Floats:
    named = np.array(rates)
    if named.ndim != 1 or named.dtype.kind not in "iuf" or not (named >= 0).all():
        raise InputError(f"rates: must be a list of rates in Mbit/s, not {rates!r}")
    if len(named) and not radio.measured:
        raise InputError('rates: a send names none; set link.adaptation to "measured" or "ack"')
    return named.astype(float)


def checked_action(action: Any, count: int) -> int:
    """The number of one of `count` actions, as an `int`."""
    try:
        if 0 <= (number := operator.index(action)) < count:
            return number
    except TypeError:
        pass
    raise InputError(f"an action is a whole number from 0 to {count - 1}, not {action!r}")


@step
def write_mask(radio: Radio, turn: Turn, mask: Ints) -> None:
    """Bring a copy of `first_mask` up to date."""
    for channel in range(radio.channels):
        mask[radio.channels + channel] = turn.probes < radio.max_probes


@step
def action_of(actions: Actions, radio: Radio, turn: Turn, number: int) -> Action:
    channels, rates = radio.channels, len(actions.rates)
    if number < channels:
        return send(number)
    if number < 2 * channels:
        channel = number - channels
        return probe(channel) if turn.probes < radio.max_probes else send(channel)
    if number == (2 + rates) * channels:
        return idle()
    channel, rate = divmod(number - 2 * channels, rates)
    return send(channel, actions.rates[rate]) if actions.first_mask[number] else send(channel)
