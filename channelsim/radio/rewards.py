"""What an action costs and earns. The engine, the oracle and every policy use these rules.

A send on channel i earns its rate r_i. A probe of i with the backup j earns f r_i - c if the
transmitter keeps i, and g r_j - c if it falls back. It keeps i if f r_i > g m_j, where m_j is what
it expects of j, so the probe's expected reward is E[max(f r_i, g m_j)] - c. All are in Mbit/s.

The functions of a `Price` take scalars inside kernels, and NumPy arrays too outside them.
"""

from typing import Any, NamedTuple, TypeVar

import numpy as np

from channelsim.core.arrays import Floats
from channelsim.core.jit import step
from channelsim.radio.base import Radio

Rate = TypeVar("Rate", float, Floats)

TIE = 1e-12  # Rewards that differ by less than this share are equal but for rounding.


class Price(NamedTuple):
    """What one probe costs."""

    cost: float  # c, in Mbit/s.
    keep_share: float  # f: the share of the slot that is left for data on the probed channel.
    backup_share: float  # g: the share that is left after retuning to the backup.


def new_price(cost: float, airtime_share: float, switch_share: float) -> Price:
    """The price of a probe that takes a of the slot, and a retuning s: f = 1 - a, g = f - s."""
    keep_share = 1.0 - airtime_share
    return Price(float(cost), keep_share, max(0.0, keep_share - switch_share))


@step
def common_price(radio: Radio | Price) -> Price:
    """The price of any first probe, for algorithms that rely on all channels having the same."""
    return Price(radio.cost, radio.keep_share, radio.backup_share)


@step
def probe_price(radio: Radio | Price, probed: int, backup: int) -> Price:
    """The price of probing one channel with another as its backup. All pairs have the same."""
    return common_price(radio)


@step
def further_probe_price(radio: Radio, earlier_probes: int) -> Price:
    """The price of one more probe in a slot that has had `earlier_probes`."""
    probes = earlier_probes + 1
    return Price(radio.cost, data_share(radio, probes, True), data_share(radio, probes, False))


@step
def data_share(radio: Radio, probes: int, stays: bool) -> float:
    """The share of a slot that is left for data after some probes.

    Every probe is followed by a retuning, but for the last if the send `stays` on its channel.
    """
    return max(0.0, 1.0 - probes * radio.airtime_share - (probes - stays) * radio.switch_share)


@step
def if_kept(price: Price, rate: Rate) -> Rate:
    """f r: the throughput of a probed channel of rate r."""
    return price.keep_share * rate


@step
def if_backup(price: Price, rate: Rate) -> Rate:
    """g r: the throughput of a backup of rate r. Its expectation is called the *fallback*."""
    return price.backup_share * rate


@step
def keeps(price: Price, rate: Rate, fallback: Rate) -> Any:
    """The keep rule, f r > g m: whether to stay on the probed channel. A tie falls back."""
    return if_kept(price, rate) > fallback


@step
def keep_threshold(price: Price, fallback: float) -> float:
    """g m / f: the rate above which the probed channel is kept."""
    return fallback / price.keep_share if fallback else 0.0


@step
def after_probe(price: Price, rate: Rate, fallback: Rate) -> Rate:
    """max(f r, g m): the expected throughput under the keep rule, once r is known."""
    throughput: Rate = np.maximum(if_kept(price, rate), fallback)
    return throughput


@step
def probe_reward(price: Price, kept: bool, rate: float) -> float:
    """f r - c or g r - c: the reward of a probe after which a channel of rate r was used."""
    return (if_kept(price, rate) if kept else if_backup(price, rate)) - price.cost


@step
def to_beat(send_reward: float, precision: float = TIE) -> float:
    """The expected reward that a probe must exceed to be preferred. A tie goes to the send."""
    return send_reward * (1 + precision)
