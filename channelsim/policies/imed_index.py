"""IMED's index, as a time: how often the leader may be played before a rival is due again."""

import math

import numpy as np

from channelsim.arrays import Floats
from channelsim.jit import rare_step, step
from channelsim.policies.experience import BLIND, FIRST_BIN, READINGS, Experience
from channelsim.policies.imed_divergence import (
    PROBABILITY,
    VALUE,
    delivery_divergence,
    mean_divergence,
)
from channelsim.radio import Radio, delivered, level_of


def new_scratch(seen: Experience) -> Floats:
    """Room for any one law."""
    return np.zeros((seen.count[0].size + 8, 2))


@rare_step
def _list_rates(
    scratch: Floats, start: int, seen: Experience, channel: int, row: int, probability: float
) -> int:
    """Write a row's atoms from `start` on, with this probability in all; return where they end."""
    summary = seen.rows[channel, row]
    each = probability / summary.summarised
    for level in range(summary.first, summary.stop):
        count = seen.count[channel, row, level]
        scratch[start, PROBABILITY] = count * each
        scratch[start, VALUE] = seen.total[channel, row, level] / max(count, 1.0)
        start += count > 0
    return start


@step
def _list_payoffs(
    scratch: Floats, seen: Experience, radio: Radio, channel: int, fallback: float
) -> int:
    """Write the law of what a probe of the channel delivers, and return where it ends."""
    if seen.probe_row == BLIND:
        stop = _list_rates(scratch, 0, seen, channel, BLIND, 1.0)
        for atom in range(stop):
            scratch[atom, VALUE] = max(radio.keep_share * scratch[atom, VALUE], fallback)
        return stop
    readings, stop = seen.rows[channel, READINGS], 0
    for place in range(readings.first, readings.stop):
        share, start = seen.count[channel, READINGS, place] / readings.observed, stop
        if share > 0:
            given = seen.rows[channel, FIRST_BIN + place]
            stop = _list_rates(scratch, start, seen, channel, FIRST_BIN + place, share)
            keeps = radio.keep_share * given.worth > fallback
            for atom in range(start, stop):
                gets = delivered(radio.measured, scratch[atom, VALUE], max(given.named, 0.0))
                scratch[atom, VALUE] = radio.keep_share * gets if keeps else fallback
    return stop


@rare_step
def _due(
    law: Floats, names_rate: bool, observed: int, target: float, top_seen: float, top: float, T
) -> float:
    """N exp(N D), under the likely ceiling or, later, under the top rate."""
    likely = target + T[0] * (top_seen - target)
    for atom in range(len(law)):
        likely = max(likely, law[atom, VALUE])
    due = np.inf
    for ceiling, delay, beta in (min(likely, top), T[1], T[2]), (top, T[3], 1.0):
        if observed * delay < due:
            if names_rate:
                evidence = observed * delivery_divergence(law, target, ceiling)
            else:
                evidence = observed * mean_divergence(law, target, ceiling)
            if evidence < 700:
                due = min(
                    due,
                    observed * delay * math.exp(beta * evidence) * math.sqrt(1 + T[4] * evidence),
                )
    return due


@rare_step
def send_due(
    scratch: Floats,
    seen: Experience,
    radio: Radio,
    channel: int,
    row: int,
    target: float,
    top_seen: float,
    T,
) -> float:
    """For a send, blind or after a reading, that must be worth `target` to win."""
    law = scratch[: _list_rates(scratch, 0, seen, channel, row, 1.0)]
    if radio.measured and radio.continuous:
        for atom in range(len(law)):
            law[atom, VALUE] = radio.levels[level_of(radio, law[atom, VALUE])]
    observed = seen.rows[channel, row].observed
    return _due(law, radio.measured, observed, target, top_seen, radio.max_rate, T)


@rare_step
def probe_due(
    scratch: Floats,
    seen: Experience,
    radio: Radio,
    channel: int,
    fallback: float,
    target: float,
    top_seen: float,
    T,
) -> float:
    """For a probe that must be worth `target` to win."""
    observed = seen.rows[channel, seen.probe_row].observed
    target, top = target + radio.cost, radio.keep_share * radio.max_rate
    if top <= target:
        return np.inf
    if observed == 0:
        return 0.0
    law = scratch[: _list_payoffs(scratch, seen, radio, channel, fallback)]
    return _due(law, False, observed, target, radio.keep_share * top_seen, top, T)
