"""Minstrel, as in ns-3's MinstrelWifiManager.

Every 100 ms each rate that was tried gets p <- 0.75 p + 0.25 successes / tries, and its throughput
is p over the airtime of 1,200 bytes. A packet goes down a retry chain, with a few tries a stage:

    usually               best, second best, reliable, lowest
    to sample a rate      sample, best, reliable, lowest
    if that is slower     best, sample, reliable, lowest

The reliable rate has the best throughput with p >= 95%, or else the highest p. Packets sample until
one in ten has been sent at its sample's rate. The chain runs its course even if the medium's
`tries` are fewer, and so goes on with the next packet.
"""

from typing import ClassVar, Literal, NamedTuple

import numpy as np

from channelsim.core.arrays import Ints, Record, Records
from channelsim.core.jit import rare_step, step
from channelsim.policies.base import Steps
from channelsim.policies.rates import RatePolicy
from channelsim.radio.base import Radio, rates_to_name
from channelsim.radio.frames import Mac, frame_us, windows
from channelsim.radio.turn import Action, Turn, acknowledged, send

_INTERVAL_S, _OLD_SHARE = 0.1, 0.75
_PACKET_BYTES = 1200
_STAGE_US, _MOST_TRIES = 6000, 10
_SAMPLED_SHARE, _PERMUTATIONS = 0.1, 10
_STALE_INTERVALS = 20  # After so many without a try, a slower sample goes first too.
_HOPELESS, _SURE = 0.1, 0.95
_FEW_TRIES, _FEW_SAMPLES = 2, 4  # A stage and an interval, for rates beyond those two chances.
_NO_STAGE = -1


class _Rung(Record):
    rate: float = 0.0
    airtime_us: float = 0.0
    most_tries: int = 0  # In a stage.
    stage_tries: int = 0
    samples_left: float = np.inf
    tries: int = 0  # Like the next, in this interval.
    successes: int = 0
    has_succeeded: bool = False
    untried_intervals: int = 0
    chance: float = 0.0  # p.


class _Status(Record):
    best: int = 0
    second: int = 0
    reliable: int = 0
    update_at_s: float = _INTERVAL_S
    samples_owed: float = 0.0
    samples_drawn: int = 0
    sample_stage: int = _NO_STAGE
    stage: int = 0
    failures: int = 0  # In this stage.


class _State(NamedTuple):
    channel: int
    rungs: Records[_Rung]
    sample_order: Ints
    chain: Ints
    status: _Status


@step
def _decide(state: _State, radio: Radio, turn: Turn) -> Action:
    return send(state.channel, state.rungs[state.chain[state.status.stage]].rate)


@step
def _observe(state: _State, radio: Radio, turn: Turn) -> None:
    status, delivered = state.status, acknowledged(turn)
    rung = state.rungs[state.chain[status.stage]]
    rung.tries, rung.successes = rung.tries + 1, rung.successes + delivered
    if status.stage == status.sample_stage and not status.failures:
        status.samples_owed -= 1
    status.failures += 1
    # ns-3 gives the second stage one of the last stage's tries.
    if status.failures >= rung.stage_tries + (status.stage == 1) - (status.stage == 3):
        status.stage, status.failures = status.stage + 1, 0
    if delivered or status.stage == len(state.chain):
        if turn.time_s >= status.update_at_s:
            _update(state.rungs, status, turn.time_s)
        _plan_chain(state)


@step
def _plan_chain(state: _State) -> None:
    _, rungs, sample_order, chain, status = state
    chain[0], chain[1], chain[2] = status.best, status.second, status.reliable
    status.stage, status.failures, status.sample_stage = 0, 0, _NO_STAGE
    status.samples_owed = min(status.samples_owed + _SAMPLED_SHARE, 2 * len(rungs))
    if status.samples_owed < 0:
        return
    sample = sample_order[status.samples_drawn % len(sample_order)]
    status.samples_drawn += 1
    is_slower = rungs[sample].airtime_us > rungs[status.best].airtime_us
    if is_slower and rungs[sample].untried_intervals < _STALE_INTERVALS:
        chain[1], status.sample_stage = sample, 1
    elif rungs[sample].samples_left > 0:
        chain[0], chain[1], status.sample_stage = sample, status.best, 0
        rungs[sample].samples_left -= 1


@rare_step
def _update(rungs: Records[_Rung], status: _Status, time_s: float) -> None:
    """End an interval, and rank the rates. Of equal ones the lowest wins."""
    status.update_at_s = time_s + _INTERVAL_S
    best = second = reliable = 0
    for n in range(len(rungs)):
        rung = rungs[n]
        if rung.tries:
            old_share = _OLD_SHARE * rung.has_succeeded
            rung.chance = old_share * rung.chance + (1 - old_share) * rung.successes / rung.tries
        rung.has_succeeded = rung.has_succeeded or rung.successes > 0
        rung.untried_intervals = 0 if rung.tries else rung.untried_intervals + 1
        rung.tries = rung.successes = 0
        is_open = _HOPELESS <= rung.chance <= _SURE
        rung.stage_tries = rung.most_tries if is_open else min(rung.most_tries, _FEW_TRIES)
        rung.samples_left = np.inf if is_open else _FEW_SAMPLES
        if _throughput(rung) > _throughput(rungs[best]):
            best, second = n, best
        elif _throughput(rung) > _throughput(rungs[second]) * (second != best):
            second = n
        if _reliability(rung) > _reliability(rungs[reliable]):
            reliable = n
    status.best, status.second, status.reliable = best, second, reliable


@step
def _throughput(rung: _Rung) -> float:
    return rung.chance / rung.airtime_us


@step
def _reliability(rung: _Rung) -> float:
    return 1 + _throughput(rung) if rung.chance >= _SURE else rung.chance


def _retries_in_a_stage(mac: Mac, try_us: float) -> int:
    """How many retries, with their mean backoffs, fit in a stage after a first try."""
    retries_us = try_us + windows(mac, 1 + _MOST_TRIES)[1:] / 2 * mac.backoff_slot_us
    return int(np.sum(try_us + retries_us.cumsum() <= _STAGE_US))


class Minstrel(RatePolicy):
    """Ranks the rates by throughput every 100 ms, and samples with a tenth of its packets."""

    steps: ClassVar = Steps(_decide, _observe, names_rates=True)
    name: Literal["minstrel"] = "minstrel"

    def state_on(self, radio: Radio, channel: int, mac: Mac | None) -> _State:
        rates = rates_to_name(radio, channel)[1:]
        airtimes_us, tries = 8 * _PACKET_BYTES / rates, [int(_STAGE_US / radio.slot_us) - 1]
        if mac:
            timing = mac.channels[channel]
            form = timing.preamble_us, timing.symbol_us
            airtimes_us = np.array([frame_us(*form, _PACKET_BYTES, rate) for rate in rates])
            tries = [
                _retries_in_a_stage(mac, t + mac.sifs_us + timing.reply_us) for t in airtimes_us
            ]
        rungs = _Rung.array(len(rates))
        rungs["rate"][:], rungs["airtime_us"][:] = rates, airtimes_us
        rungs["most_tries"][:] = rungs["stage_tries"][:] = np.clip(tries, 1, _MOST_TRIES)
        order = np.concatenate([radio.rng.permutation(len(rates)) for _ in range(_PERMUTATIONS)])
        return _State(channel, rungs, order, np.zeros(4, np.int64), _Status())
