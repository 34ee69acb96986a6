"""Bianchi's model of saturated DCF (IEEE JSAC 18(3), 2000), with a limit of R tries.

n stations share one channel, and lose frames only to collisions. With the windows W_i = CW_i + 1,
one sends in a backoff slot with the chance τ, and then collides with the chance p:

    τ = Σ p^i / Σ p^i (W_i + 1) / 2,  for i < R        p = 1 - (1 - τ)^(n - 1)

A backoff slot is idle with P0 = (1 - τ)^n, and holds a success with P1 = n τ (1 - τ)^(n - 1), so

    throughput = P1 payload / (P0 σ + P1 Ts + (1 - P0 - P1) Tc)

where a success takes Ts and a collision Tc, each with its DIFS. For one station it is exact.
"""

from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import brentq

from channelsim.radio import frames
from channelsim.radio.frames import Mac

_MOST_TRIES = 10_000  # Later ones have no weight.


class Contention(NamedTuple):
    stations: int
    send_chance: float  # τ.
    collision_chance: float  # p.


def contention(mac: Mac, stations: int) -> Contention:

    windows = frames.windows(mac, min(mac.tries, _MOST_TRIES)) + 1

    def send_chance(p: float) -> float:
        weights = p ** np.arange(len(windows))
        return float(weights.sum() / (weights @ (windows + 1) / 2))

    p = brentq(lambda p: 1 - (1 - send_chance(p)) ** (stations - 1) - p, 0, 1)
    return Contention(stations, send_chance(p), p)


def throughput(mac: Mac, solved: Contention, channel: int, rate_mbps: float, probes: bool) -> float:
    """All stations' Mbit/s, if every try is a send at this rate, or a probe and then that send."""
    (n, tau, p), timing = solved, mac.channels[channel]
    packet_us = frames.send_exchange_us(mac, channel, rate_mbps) + mac.sifs_us
    lead_us = frames.probe_exchange_us(mac, channel) if probes else -mac.sifs_us
    packets = max((mac.txop_us - lead_us) // packet_us, 1)
    success_us = lead_us + packets * packet_us + mac.difs_us
    first_us = timing.probe_us if probes else frames.data_us(timing, mac.packet_bytes, rate_mbps)
    idle, success = (1 - tau) ** n, n * tau * (1 - p)
    slot_us = idle * mac.backoff_slot_us + success * success_us
    slot_us += (1 - idle - success) * (first_us + mac.difs_us)
    return float(success * packets * 8 * mac.packet_bytes / slot_us)
