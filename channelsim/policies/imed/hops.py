"""What it is worth to be tuned to a probe's backup, where retuning between slots is paid.

A probe of i that falls back leaves the radio on j. Against a rule that earns ν a slot, V_j - V_i is
what the best way back to i earns above ν in all its slots, and the probe's fallback is
g m_j + V_j - V_i. There are three ways:

    hop and send     V_j - V_i = (1 - h) m_i - ν
    hop and probe    V_j - V_i = E[max(f r_i, g m_j + V_j - V_i)] - c_i - ν, with the hop in f and g
    probe j          V_j - V_i = g m_i - x_j, where E[max(f r_j, x_j)] - c_j = ν
"""

from typing import NamedTuple

from channelsim.core.jit import rare_step, step
from channelsim.policies.imed import histograms
from channelsim.policies.imed.histograms import BLIND, NEWTON_STEPS, Histograms
from channelsim.radio.base import NO_CHANNEL, Radio
from channelsim.radio.rewards import TIE, if_backup, or_idle, probe_price, send_share

HOP_AND_PROBE, HOP_AND_SEND, PROBE_BACKUP = range(3)


class WayBack(NamedTuple):
    way: int
    worth: float  # V_j - V_i.
    slots: float  # How many it is expected to take.


FREE = WayBack(HOP_AND_PROBE, 0.0, 0.0)


@rare_step
def set_needed_fallback(seen: Histograms, radio: Radio, reward: float, channel: int) -> None:
    """Work out the channel's x for ν = `reward`, which the other functions here then read."""
    price, probed = probe_price(radio, channel, channel, NO_CHANNEL), seen.channels[channel]
    too_high = reward + price.cost + radio.max_rate
    probed.needed_fallback, probed.fallback_use = histograms.lower_fallback(
        seen, radio, price, channel, too_high, reward
    )


@step
def worth_of_probing(seen: Histograms, radio: Radio, probed: int, backup: int) -> float:
    """V_j - V_i by the third way: the backup is probed until it falls back in turn."""
    price = probe_price(radio, backup, backup, probed)
    fallback = if_backup(price, seen.rows[probed, BLIND].throughput)
    return fallback - seen.channels[backup].needed_fallback


@rare_step
def best_way_back(
    seen: Histograms, radio: Radio, reward: float, probed: int, backup: int
) -> WayBack:
    sent = send_share(radio, backup, probed) * seen.rows[probed, BLIND].throughput
    best = WayBack(HOP_AND_SEND, sent - reward, 1.0)
    worth, use = worth_of_probing(seen, radio, probed, backup), seen.channels[backup].fallback_use
    if worth > best.worth and use > 0:
        best = WayBack(PROBE_BACKUP, worth, 1 / use)
    price = probe_price(radio, backup, probed, backup)
    for _ in range(NEWTON_STEPS):  # The excess is convex, so they come up to its root from below.
        fallback = if_backup(price, seen.rows[backup, BLIND].throughput) + best.worth
        earned, use = histograms.probe_reward(seen, price, probed, or_idle(price, fallback))
        stays = 1.0 if fallback < price.send_cost else 1 - use
        excess = earned - reward - best.worth
        if excess <= TIE * radio.max_rate or stays == 0:
            break
        best = WayBack(HOP_AND_PROBE, best.worth + excess / stays, 1 / stays)
    return best
