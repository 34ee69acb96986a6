"""Which rate to name when a send learns only whether it got through.

For each transmitter and channel, a hidden Markov model holds a belief p over the link's rates, its
*rungs*. As slots pass, the channel drifts to a neighbouring rung with the chance d each way, or
jumps with the chance j to a new draw from its long-run distribution π:

    p_n <- (1 - j) (p_n + d (p_n-1 + p_n+1 - 2 p_n)) + j π_n

An ACK, a loss and a reading each multiply p by their likelihood. π is the running mean of p, and
the other parameters climb the likelihood in steps that never die out, so the model forgets. A send
names the rate with the highest expected throughput, with some optimism for what it would teach.
The constants were fitted by a search on the cases of benchmarks/rate_control.py.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from channelsim.core.arrays import Record, Records
from channelsim.core.boxes import opaque
from channelsim.core.jit import kernel, step
from channelsim.radio.base import Radio, rates_to_name
from channelsim.radio.turn import Turn, acknowledged

_FIRST_WEIGHT, _LAST_WEIGHT = 1.6, 3.5e-4  # The n-th slot's in π is about first / n + last.
_HASTE = 100  # The other parameters take longer steps too while that weight is high.
_DRIFT_STEP, _JUMP_STEP, _STRAY_STEP, _ERROR_STEP = 0.018, 0.13, 0.012, 0.025
_LEAST_CHANGE = 5e-4  # Of drift and jump in a slot, so that a steady channel can still change.
_LEAST_CHANCE = 4e-5  # Of any rung in π.
_MOST_STRAY, _MOST_STRAY_ALONE = 0.5, 0.1  # Alone, more would pass off a bad rate as bad luck.
_FIRST_ERROR = 0.015  # Of a reading with noise or an age, as a share of the rungs.
_MOST_DRIFT, _LONG_DRIFT = 0.2, 3.0  # d ends at the first. Drift over many rungs counts as a jump.
_OPTIMISM = 1.9  # For a rate that may well get through, as far as knowing that would last.
_CURIOSITY = 2.2  # For a rate that is little tried, as far as the channel jumps.
_TRIES_FADE = 1 / 7000  # With each observation, so that every rate is tried again.


class _Rung(Record):
    rate: float = 0.0
    belief: float = 0.0  # p.
    long_run: float = 0.0  # π.
    drifted: float = 0.0  # What the drift added to the belief since the last observation.
    likelihood: float = 0.0  # Of the latest observation.
    untried: float = 1.0  # 1 / (1 + its recent blind sends, and the channel's readings).


class _Path(Record):
    """One transmitter's model of one channel. Its rungs ascend from a rate of 0."""

    first: int = 0
    stop: int = 0
    drift: float = 0.015  # In a slot: about d, and the odds of j.
    jump: float = 0.05
    stray: float = 0.02  # The chance of a loss that no rate escapes, such as a collision.
    most_stray: float = 0.0
    error: float = 0.0  # A reading's mean error, in rungs; 0 if it has no noise or age.
    slot: int = 0  # The one that the belief is about.
    jumped: float = 0.0  # j since the last observation.
    observed: int = 0
    probed_in: int = -1
    reading: float = 0.0
    read_rung: int = 0
    skipped: int = 0  # Clean readings since the last that it has learnt from.
    named_rung: int = 0


@opaque
class RateController(NamedTuple):
    paths: Records[_Path]  # By transmitter, and then by channel.
    rungs: Records[_Rung]


def new_rate_controller(radio: Radio) -> RateController:
    """A controller that has seen nothing."""
    channels = np.arange(radio.transmitters * radio.channels) % radio.channels
    ladders = [rates_to_name(radio, channel) for channel in channels[: radio.channels]]
    sizes = np.array(list(map(len, ladders)))[channels]
    models, rungs = _Path.array(len(sizes)), _Rung.array(sizes.sum())
    models["stop"][:], models["first"][:] = sizes.cumsum(), sizes.cumsum() - sizes
    models["error"][:] = ~radio.clean_readings[channels] * sizes * _FIRST_ERROR
    models["most_stray"][:] = _MOST_STRAY if radio.transmitters > 1 else _MOST_STRAY_ALONE
    rungs["rate"][:] = np.resize(np.concatenate(ladders), len(rungs))
    rungs["belief"][:] = rungs["long_run"][:] = (1 / sizes).repeat(sizes)
    return RateController(models, rungs)


# The work is done in kernels, so that it is compiled beside a plain-Python policy too.


@step
def select_rate(controller: RateController, radio: Radio, turn: Turn) -> float:
    """The rate to name for the turn's send. A reading with no noise or age is named as it is."""
    # A send that breaks a silence is to find out whether sending pays, which no lower rate can.
    floor = radio.send_cost * (turn.was_silent and not turn.probes)
    place = turn.transmitter * radio.channels + turn.used
    return _best_rate(controller, place, turn.slot, floor)


@step
def note_reading(controller: RateController, radio: Radio, turn: Turn) -> None:
    """Take in the latest probe."""
    _read(controller, turn.transmitter * radio.channels + turn.probed, turn.slot, turn.reading)


@step
def note_feedback(controller: RateController, radio: Radio, turn: Turn) -> None:
    """Take in the send's ACK or loss, whoever named its rate."""
    place, acked = turn.transmitter * radio.channels + turn.used, acknowledged(turn)
    _hear(controller, place, turn.slot, turn.named_rate, acked)


@step
def _has_clean_reading(path: _Path, slot: int) -> bool:
    return path.probed_in == slot and path.error == 0


@kernel
def _best_rate(controller: RateController, place: int, slot: int, floor: float) -> float:
    path = controller.paths[place]
    if _has_clean_reading(path, slot):
        return path.reading
    ladder: Any = controller.rungs[path.first : path.stop]
    blind = path.probed_in != slot
    _let_age(path, ladder, slot)
    optimism = blind * _OPTIMISM * math.sqrt(1 - path.jumped)
    curiosity = blind * _CURIOSITY * (path.jumped + 0.02)
    best, highest, lost = len(ladder) - 1, 0.0, 0.0
    for n in range(len(ladder)):
        rung = ladder[n]
        hope = optimism * (1 - lost) + curiosity * rung.untried * rung.untried
        index = rung.rate * (rung.rate > floor) * (1 - lost + lost * hope)
        best, highest = n if index > highest else best, max(index, highest)
        lost += rung.belief
    path.named_rung = best
    return float(ladder[best].rate)


@kernel
def _read(controller: RateController, place: int, slot: int, reading: float) -> None:
    """A reading is off by k rungs with a chance in proportion to λ^|k|, whose mean is `error`."""
    path = controller.paths[place]
    ladder: Any = controller.rungs[path.first : path.stop]
    # Clean readings teach more than is needed, so most only replace the belief, if that is asked.
    if path.error == 0 and path.skipped < min(path.observed >> 4, 15):
        path.probed_in, path.reading, path.skipped = slot, reading, path.skipped + 1
        return
    _let_age(path, ladder, slot)
    path.probed_in, path.reading, path.skipped = slot, reading, 0
    path.read_rung = read = _rung_of(ladder, reading)
    likelihood = 1.0
    for n in range(len(ladder)):
        ladder[n].likelihood = n == read
        # It tries every rung. Else a rare send between probes would always be an experiment.
        ladder[n].untried /= 1 + ladder[n].untried
    decay = path.error / (1 + math.sqrt(1 + path.error * path.error))
    for off in range(1, len(ladder) if path.error else 0):
        likelihood *= decay
        for n in read - off, read + off:
            if 0 <= n < len(ladder):
                ladder[n].likelihood = likelihood
    _update(path, ladder, 0.0 if path.error else _weight(path))  # A doubtful one waits for the ACK.


@kernel
def _hear(controller: RateController, place: int, slot: int, named: float, acked: bool) -> None:
    path = controller.paths[place]
    if _has_clean_reading(path, slot):
        return
    ladder: Any = controller.rungs[path.first : path.stop]
    _let_age(path, ladder, slot)
    named = min(named, ladder[-1].rate) if acked else named  # A link's top may lie off the grid.
    if_enough, if_not = (1 - path.stray, 0.0) if acked else (path.stray, 1.0)
    enough, weight, tried = 0.0, _weight(path), ladder[path.named_rung]
    for n in range(len(ladder)):
        ladder[n].likelihood = if_enough if ladder[n].rate >= named else if_not
        enough += ladder[n].belief if ladder[n].rate >= named else 0.0
    pace = 1 + _HASTE * weight
    if path.probed_in != slot and tried.rate == named:
        tried.untried /= 1 + tried.untried
        # A rare try says much of π, as far as the channel jumps.
        weight += path.jumped * tried.untried / 2
    enough *= if_enough / _update(path, ladder, min(weight, 0.5))
    stray = path.stray + _STRAY_STEP * pace * enough * (1 - acked - path.stray)
    path.stray = min(max(stray, 0.001), path.most_stray)
    if path.probed_in == slot:
        error = 0.0
        for n in range(len(ladder)):
            error += ladder[n].belief * abs(n - path.read_rung)
        path.error = max(path.error + _ERROR_STEP * pace * (error - path.error), 0.02)


@step
def _weight(path: _Path) -> float:
    return _FIRST_WEIGHT / (25 + path.observed) + _LAST_WEIGHT


@step
def _rung_of(ladder: Records[_Rung], rate: float) -> int:
    reached = 0
    for n in range(len(ladder)):
        reached += ladder[n].rate <= rate
    return reached - 1


@step
def _let_age(path: _Path, ladder: Records[_Rung], slot: int) -> None:
    """Carry the belief forward to `slot`."""
    if path.probed_in > path.slot:  # A reading that was skipped.
        path.slot, read = path.probed_in, _rung_of(ladder, path.reading)
        for n in range(len(ladder)):
            ladder[n].belief = n == read
    if path.slot == slot:
        return
    drift, age = path.drift * (slot - path.slot), slot - path.slot
    stays = 1 / (1 + path.jump * age + _LONG_DRIFT * drift * drift)
    path.slot, path.jumped, share = slot, 1 - stays, stays * drift / (1 + drift / _MOST_DRIFT)
    below, last = ladder[0].belief, len(ladder) - 1
    for n in range(len(ladder)):
        rung = ladder[n]
        rung.drifted = share * (below + ladder[min(n + 1, last)].belief - 2 * rung.belief)
        below = rung.belief
        rung.belief = stays * below + rung.drifted + (1 - stays) * rung.long_run


@step
def _update(path: _Path, ladder: Records[_Rung], weight: float) -> float:
    """Apply Bayes' rule, give the result `weight` in π, and return the observation's chance.

    A slot's first observation also moves drift and jump, by its log-likelihood's slope in each.
    """
    chance = by_drift = by_jump = 0.0
    for n in range(len(ladder)):
        rung = ladder[n]
        chance += rung.likelihood * rung.belief
        by_drift += rung.likelihood * rung.drifted
        by_jump += rung.likelihood * rung.long_run
    scale, pace = 1 / chance, 1 + _HASTE * _weight(path)
    for n in range(len(ladder)):
        rung = ladder[n]
        rung.belief *= rung.likelihood * scale
        rung.long_run += weight * (rung.belief + _LEAST_CHANCE - rung.long_run)
        rung.untried += _TRIES_FADE * rung.untried * (1 - rung.untried)
    if path.jumped:
        path.drift = _climb(path.drift, _DRIFT_STEP * pace * by_drift * scale, 3.0)
        slope = path.jumped * (by_jump * scale - 1)
        path.jump = _climb(path.jump, _JUMP_STEP * pace * slope, 60.0)
        path.jumped, path.observed = 0.0, path.observed + 1
    return chance


@step
def _climb(value: float, share: float, most: float) -> float:
    """Change a parameter by a share of itself, but at most halve or double it."""
    return min(max(value * (1 + min(max(share, -0.5), 1.0)), _LEAST_CHANGE), most)
