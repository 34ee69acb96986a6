"""What an action costs and earns. The engine, the oracle and every policy use these rules.

A probe of channel i costs c_i and takes the share a_i of the slot. Retuning to i takes s_i, and h
is that share if the radio has to hop to i first. With the rates r, and all in Mbit/s:

    send on i         (1 - h) r_i - e
    probe i, keep     f r_i - c_i - e      f = 1 - h - a_i
    fall back to j    g r_j - c_i - e      g = f - s_j

e is the price of a send's energy. Every send pays it, so choices compare throughputs, and idling
counts as a throughput of e. A probe's expected reward is so E[max(f r_i, g m_j, e)] - c_i - e,
where m_j is what is expected of j. Outside kernels, these functions take NumPy arrays too.
"""

from typing import Any, NamedTuple

import numpy as np

from channelsim.core.arrays import Floats
from channelsim.core.jit import step
from channelsim.radio.base import NO_CHANNEL, Radio

TIE = 1e-12  # Rewards that differ by less than this share are equal but for rounding.
ELSEWHERE = -2  # As the channel that a radio is tuned to: one from which it has to hop.


class Prices(NamedTuple):
    """What actions cost. The arrays have the shape (channels,). A `Radio` has these fields too."""

    costs: Floats  # c, with the price of a probe's energy.
    airtime_shares: Floats  # a.
    switch_shares: Floats  # s.
    hop_shares: Floats  # s, or 0 where retuning between slots is free.
    send_cost: float  # e.


class Price(NamedTuple):
    """What one probe costs."""

    cost: float  # c, in Mbit/s.
    keep_share: float  # f: the share of the slot that is left for data on the probed channel.
    backup_share: float  # g: the share that is left after retuning to the backup.
    send_cost: float  # e, in Mbit/s.


@step
def send_share(prices: Prices | Radio, tuned: int, channel: int) -> float:
    """1 - h: the share of a slot that is left on a channel. A run's first slot starts tuned."""
    share: float = 1.0 - prices.hop_shares[channel] * ((tuned != channel) & (tuned != NO_CHANNEL))
    return share


@step
def probe_price(prices: Prices | Radio, tuned: int, probed: int, backup: int) -> Price:
    """The price of a slot's first probe, for a radio that begins the slot on `tuned`."""
    share_left = send_share(prices, tuned, probed) - prices.airtime_shares[probed]
    return price_leaving(prices, share_left, probed, backup)


@step
def common_price(radio: Radio) -> Price:
    """Every first probe's price if the radio `has_one_price`, without a look at the arrays."""
    return Price(radio.cost, radio.keep_share, radio.backup_share, radio.send_cost)


@step
def price_leaving(prices: Prices | Radio, share_left: float, probed: int, backup: Any) -> Price:
    """The price of a probe after which `share_left` of the slot remains."""
    backup_share = np.maximum(share_left - prices.switch_shares[backup], 0.0)
    return Price(prices.costs[probed], max(share_left, 0.0), backup_share, prices.send_cost)


@step
def paced_share(share: float, pace: float) -> float:
    """The share that a delay leaves of a turn which is `pace` times as quick as a typical one."""
    return max(share, 0.0) if pace == 1 or share <= 0 else share / (share + (1 - share) * pace)


@step
def paced_price(price: Price, pace: float) -> Price:
    """Under CSMA, what a probe takes from such a turn."""
    keep, backup = paced_share(price.keep_share, pace), paced_share(price.backup_share, pace)
    return Price(price.cost * pace, keep, backup, price.send_cost)


@step
def backup_merit[Rate: (float, Floats)](prices: Prices | Radio, channel: Any, rate: Rate) -> Rate:
    """(1 - s) m, which ranks backups for all probes at once; exactly, if they have one s."""
    merit: Rate = (1.0 - prices.switch_shares[channel]) * rate
    return merit


class Backups(NamedTuple):
    """The two channels of the highest merit, of which one is any probe's backup."""

    first: int
    first_merit: float
    second: int
    second_merit: float


NO_BACKUPS = Backups(NO_CHANNEL, -np.inf, NO_CHANNEL, -np.inf)


@step
def with_backup(backups: Backups, channel: int, merit: float) -> Backups:
    """The best two, with one more channel to choose from. The earlier one wins a tie."""
    first, first_merit, _, second_merit = backups
    if merit > first_merit:
        return Backups(channel, merit, first, first_merit)
    return Backups(first, first_merit, channel, merit) if merit > second_merit else backups


@step
def backup_for(backups: Backups, probed: int) -> int:
    return backups.second if probed == backups.first else backups.first


@step
def if_kept[Rate: (float, Floats)](price: Price, rate: Rate) -> Rate:
    """f r: the throughput of a probed channel of rate r."""
    return price.keep_share * rate


@step
def if_backup[Rate: (float, Floats)](price: Price, rate: Rate) -> Rate:
    """g r: the throughput of a backup of rate r. Its expectation is called the *fallback*."""
    return price.backup_share * rate


@step
def or_idle[Rate: (float, Floats)](price: Price, fallback: Rate) -> Rate:
    """max(g m, e): the fallback of a transmitter that may idle instead."""
    better: Rate = np.maximum(fallback, price.send_cost)
    return better


@step
def keeps[Rate: (float, Floats)](price: Price, rate: Rate, fallback: Rate) -> Any:
    """The keep rule, f r > g m: whether to stay on the probed channel. A tie falls back."""
    return if_kept(price, rate) > fallback


@step
def best_channel(price: Price, probed: int, backup: int, rate: float, fallback: float) -> int:
    """Where to send after a probe, by the keep rule, or `NO_CHANNEL` if idling earns more."""
    stays = keeps(price, rate, fallback) | (backup == NO_CHANNEL)
    throughput, channel = (if_kept(price, rate), probed) if stays else (fallback, backup)
    return NO_CHANNEL if throughput < price.send_cost else channel


@step
def keep_threshold(price: Price, fallback: float) -> float:
    """g m / f: the rate above which the probed channel is kept. It is 0 if f is."""
    return fallback / price.keep_share if price.keep_share else 0.0


@step
def after_probe[Rate: (float, Floats)](price: Price, rate: Rate, fallback: Rate) -> Rate:
    """max(f r, g m): the expected throughput under the keep rule, once r is known."""
    throughput: Rate = np.maximum(if_kept(price, rate), fallback)
    return throughput


@step
def to_beat(send_reward: float, precision: float = TIE) -> float:
    """The expected reward that a probe must exceed to be preferred. A tie goes to the send."""
    return send_reward * (1 + precision)
