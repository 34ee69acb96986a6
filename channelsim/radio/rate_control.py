"""Which rate to name when a send learns only whether it got through.

A Kalman filter for each transmitter and channel tracks x = sqrt(rate / the link's top rate), in
which the thresholds of real links lie about as they do in decibels. Over an age of a slots,

    x' = mu + rho (x - mu) + an innovation,    rho = 1 / (1 + speed a),    Var x = spread.

Under a belief of mean m and variance v, the rate at x gets through with the chance (1 - stray) q,
where q = logistic((m - x) / s) and s = sqrt(v) / 1.7. A stray loss is one that no rate escapes,
such as a collision. An ACK or a loss moves m and v as a game moves a Glicko rating, and a reading
is x plus an error of variance `noise`. The five parameters climb the gradient of the likelihood
(recursive maximum likelihood) in steps that never die out, so the filter forgets. A send names the
rate with the highest rate × q, but for some exploration. The belief has one mode: a channel that
jumps between two distant rates from slot to slot can be held at the lower.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from channelsim.core.arrays import Floats, Ints, Record, Records
from channelsim.core.jit import rare_step, step
from channelsim.radio.base import Radio, level_of
from channelsim.radio.turn import Turn

# Of mu, spread, speed, noise and stray. The least spread and speed keep a steady channel's belief
# ready to move; beyond the most speed its gradient would vanish, and it could not come back.
_LEAST, _MOST = (0.01, 0.0015, 0.0003, 1e-5, 0.003), (1.5, 0.12, 6.0, 1.0, 0.5)
_STEPS = 0.03, 0.2, 0.1, 0.1, 0.05  # Relative to the value; for mu, to sqrt(spread).
_LEARN_EVERY = 8  # Observations between two steps, which are too slow to take in every slot.
_TRIAL_EVERY = 96  # A send this often tries the next rate, lest a wrong belief confirm itself.
_OPTIMISM = 0.35  # In s, times rho²: what a bolder send shows is of use only while it lasts.
_DITHER = 0.65  # In s. Sends at a single rate could not tell mu from the spread.
_BLUR = 1e-4  # A variance added to v, about (0.4 dB)²: no threshold is quite sharp.
_FLICKER = 0.006  # Adds this × stray² to the blur, or fast fading could pass for stray losses.
_HEADROOM = 0.3  # How far in x a reading of the top rate may lie above it.
_PROBIT = 1.7  # logistic(1.7 z) is within 0.01 of the normal distribution function.
_FAR = 9.0  # The x of a rate that never gets through; -_FAR, of one that always does.
_CELLS, _SCALES, _MEANS = 256, 80, 384  # The table of best rates: cells to a unit, of s, and of m.
_LOGISTIC = 1 / (1 + np.exp(-np.linspace(-8, 8, 513)))  # 32 cells to a unit.


class _Rung(Record):
    """One of a link's rates. A reading of it puts x between its own and the next rung's."""

    rate: float = 0.0
    x: float = 0.0
    middle: float = 0.0
    variance: float = 0.0


class _Path(Record):
    """A transmitter's filter for one channel. dm_p and dv_p are the derivatives of m and v, and
    score_p that of the recent log-likelihood, by the parameter p: by mu, or by the others' logs."""

    link: int = 0
    top: int = 0  # The rung of the link's top rate.
    slot: int = 0  # The slot that m and v are about.
    m: float = 0.4
    v: float = 0.09
    rho: float = 0.0
    mu: float = 0.4
    spread: float = 0.09
    speed: float = 0.006
    noise: float = 0.001
    stray: float = 0.06
    stray_cells: int = -90  # ln(stray), in cells of `_LOGISTIC`.
    blur: float = _BLUR
    dm_mu: float = 1.0
    dm_spread: float = 0.0
    dv_spread: float = 0.09
    dm_speed: float = 0.0
    dv_speed: float = 0.0
    dm_noise: float = 0.0  # These two reach only from a reading to the send in its slot.
    dv_noise: float = 0.0
    score_mu: float = 0.0
    score_spread: float = 0.0
    score_speed: float = 0.0
    score_noise: float = 0.0
    score_stray: float = 0.0
    observed: int = 0
    probed_in: int = -1
    reading: float = 0.0
    lift: int = 0  # How many rungs above the best the next send tries. Each ACK doubles it.
    rung: int = 0  # The one last selected.
    sent_m: float = 0.0  # The belief just before the latest feedback, with its blur.
    sent_v: float = 0.0


class RateController(NamedTuple):
    """A path for each transmitter and channel, and tables for each distinct link."""

    paths: Records[_Path]
    powers: Floats  # (path, parameter): the mean square of its recent scores.
    rungs: Records[_Rung]  # Each link's in turn, ascending.
    rung_of: Ints  # (link, level): the highest rung that the level reaches, or the link's lowest.
    best: Ints  # (link, cell of s, cell of m): the rung with the highest rate × q.
    logistic: Floats


def new_rate_controller(radio: Radio) -> RateController:
    """A controller that has seen nothing."""
    links, link_of = np.unique(radio.has_level, axis=0, return_inverse=True)
    ends = links.sum(axis=1).cumsum()
    firsts, rungs = np.r_[0, ends[:-1]], _Rung.array(ends[-1])
    best = np.empty((len(links), _SCALES, _MEANS), np.int32)
    for link, has_level in enumerate(links):
        rates, own = radio.levels[has_level], rungs[firsts[link] : ends[link]]
        x = np.sqrt(rates / rates[-1]) if rates[-1] > 0 else np.ones(1)
        width = np.diff(x, append=1 + _HEADROOM)
        own["rate"], own["x"] = rates, np.where(rates > 0, x, -_FAR)
        own["middle"], own["variance"] = x + width / 2, width**2 / 12
        best[link] = firsts[link] + _best_rungs(tuple(x))
    rung_of = firsts[:, None] + np.maximum(links.cumsum(axis=1) - 1, 0)
    paths = _Path.array(radio.transmitters * radio.channels)
    paths["link"][:] = np.tile(link_of.ravel(), radio.transmitters)
    paths["top"][:] = ends[paths["link"]] - 1
    return RateController(paths, np.ones((len(paths), 5)), rungs, rung_of, best, _LOGISTIC)


@lru_cache(maxsize=64)
def _best_rungs(places: tuple[float, ...]) -> Ints:
    """(cell of s, cell of m): which x has the highest x² q. Of those in one cell, the last."""
    among = np.flatnonzero(np.diff(np.ceil(np.multiply(places, _CELLS)), append=np.inf) * places)
    x, cells = np.take(places, among), (np.arange(_MEANS) + 0.5) / _CELLS
    logs = (2 * np.log(x) - np.logaddexp(0, (x - cells[:, None]) / s) for s in cells[:_SCALES])
    return np.array([among[each.argmax(axis=1)] for each in logs])


@step
def select_rate(controller: RateController, radio: Radio, turn: Turn) -> float:
    """The rate to name for the turn's send. Asking again in the slot gives the same."""
    path = controller.paths[turn.transmitter * radio.channels + turn.used]
    probed = path.probed_in == turn.slot
    if probed and radio.exact_readings:
        return path.reading
    _predict(path, turn.slot)
    wave = (path.observed * 40503 & 65535) / 32768 - 1  # Golden-ratio steps round -1 to 1.
    shift = 0.0 if probed else _OPTIMISM * path.rho * path.rho + _DITHER * wave
    s = math.sqrt(path.v + path.blur) * (_CELLS / _PROBIT)
    row, column = _cell(s, _SCALES), _cell(path.m * _CELLS + shift * s, _MEANS)
    path.rung = min(controller.best[path.link, row, column] + path.lift, path.top)
    return controller.rungs[path.rung].rate


@step
def note_reading(controller: RateController, radio: Radio, turn: Turn) -> None:
    """Take in the latest probe, as a Gaussian observation of the middle of its rung."""
    n = turn.transmitter * radio.channels + turn.probed
    path = controller.paths[n]
    _predict(path, turn.slot)
    rung = controller.rungs[controller.rung_of[path.link, level_of(radio, turn.reading)]]
    noise = 0.0 if radio.exact_readings else path.noise
    precision = 1 / (path.v + (noise + rung.variance + path.blur))
    g, gain = (rung.middle - path.m) * precision, path.v * precision
    by_v = (g * g - precision) / 2
    path.score_noise += by_v * noise
    path.dm_noise, path.dv_noise = -gain * g * noise, gain * gain * noise
    _update(controller, path, n, g, by_v, gain, g * (1 - gain), gain)
    path.probed_in, path.reading, path.lift = turn.slot, turn.reading, 0


@step
def note_feedback(controller: RateController, radio: Radio, turn: Turn) -> None:
    """Take in the send's ACK or loss, unless an exact reading has shown the rate already."""
    n = turn.transmitter * radio.channels + turn.used
    path = controller.paths[n]
    probed = path.probed_in == turn.slot
    if probed and radio.exact_readings:
        return
    _predict(path, turn.slot)
    acked, x = 1 * (turn.feedback >= turn.named_rate), controller.rungs[path.rung].x
    path.lift = min(2 * path.lift, path.top) * acked
    if turn.named_rate != controller.rungs[path.rung].rate:
        x, path.lift = _place(controller, radio, path, turn.named_rate), 0
    variance = path.v + path.blur
    path.sent_m, path.sent_v, precision = path.m, variance, 1 / variance
    per_s, gain = math.sqrt(variance) * (_PROBIT * precision), path.v * precision
    z, cell = min(max((path.m - x) * per_s, -8.0), 8.0), int((path.m - x) * (32 * per_s) + 256.5)
    # The chance that the channel's rate was enough: q before the feedback, and w after it.
    q = controller.logistic[_cell(cell, 513)]
    w = max(controller.logistic[_cell(cell + path.stray_cells, 513)], 1.0 * acked)
    g, by_v = (w - q) * per_s, (q - w) * (z * precision / 2)
    shrink = (q - w) * (_PROBIT**2 * gain) * (1 - q - w)
    path.score_stray += w * (1 - acked - path.stray)
    if probed:
        path.score_noise += g * path.dm_noise + by_v * path.dv_noise
    m_by_v = g * (1 - gain / 2) + shrink * (z * per_s * (0.5 / _PROBIT**2))
    _update(controller, path, n, g, by_v, shrink, m_by_v, gain)


@step
def draw_rate(controller: RateController, radio: Radio, turn: Turn) -> float:
    """After `note_feedback`, a draw from the posterior of the used channel's rate in this slot.

    That is the logistic belief before the send, cut off at the named rate. A stray loss may be a
    collision or a fade that the belief did not foresee, and draws evenly from the rates below.
    """
    path = controller.paths[turn.transmitter * radio.channels + turn.used]
    if path.probed_in == turn.slot and radio.exact_readings:
        return path.reading
    x, s = (
        _place(controller, radio, path, turn.named_rate),
        math.sqrt(path.sent_v) / _PROBIT,
    )
    odds = math.exp(min(max((path.sent_m - x) / s, -30.0), 30.0))  # That the rate was enough.
    u = 1 - radio.rng.random()
    if turn.feedback >= turn.named_rate:
        x = max(path.sent_m + s * math.log((1 + 1 / odds) / u - 1), x + 1e-9)
    elif radio.rng.random() * (1 + path.stray * odds) < 1:
        x = min(path.sent_m - s * math.log((1 + odds) / u - 1), x - 1e-9)
    else:
        x = min(x, 1.0) * math.sqrt(1 - u)
    x = min(max(x, 0.0), 1.0)
    rate = x * x * controller.rungs[path.top].rate
    rung = controller.rungs[controller.rung_of[path.link, level_of(radio, rate)]]
    return rate if radio.continuous else rung.rate


@step
def _cell(position: float, cells: int) -> int:
    return min(max(int(position), 0), cells - 1)


@step
def _place(controller: RateController, radio: Radio, path: _Path, rate: float) -> float:
    """The least x at which a send at any `rate` gets through."""
    top = controller.rungs[path.top].rate
    if rate > top:
        return _FAR
    if radio.continuous and rate > 0:
        return math.sqrt(rate / top)
    rung: int = controller.rung_of[path.link, level_of(radio, rate)]
    return controller.rungs[rung + (controller.rungs[rung].rate < rate)].x


@step
def _predict(path: _Path, slot: int) -> None:
    """Let the belief, and its derivatives, age until `slot`."""
    if path.slot != slot:
        rho = 1 / (1 + path.speed * (slot - path.slot))
        kept = rho * rho
        path.dm_mu = rho * path.dm_mu + (1 - rho)
        path.dm_spread *= rho
        path.dv_spread = kept * path.dv_spread + (1 - kept) * path.spread
        path.dm_speed = rho * (path.dm_speed - (1 - rho) * (path.m - path.mu))
        path.dv_speed = kept * (path.dv_speed - 2 * (1 - rho) * (path.v - path.spread))
        path.m = rho * path.m + (1 - rho) * path.mu
        path.v = kept * path.v + (1 - kept) * path.spread
        path.slot, path.rho = slot, rho


@step
def _update(
    controller: RateController,
    path: _Path,
    n: int,
    g: float,
    by_v: float,
    shrink: float,
    m_by_v: float,
    gain: float,
) -> None:
    """m += v g and v *= 1 - shrink, for a log-likelihood whose derivatives by m and v are g and
    `by_v`, and whose second by m is -shrink / v. `m_by_v` is the new m's derivative by the old v,
    and `gain` is v's share of the observation's variance."""
    kept, v_by_v = 1 - shrink, 1 - shrink * (2 - gain)
    path.m += path.v * g
    path.v *= kept
    path.score_mu += g * path.dm_mu
    path.score_spread += g * path.dm_spread + by_v * path.dv_spread
    path.score_speed += g * path.dm_speed + by_v * path.dv_speed
    path.dm_mu *= kept
    path.dm_spread = kept * path.dm_spread + m_by_v * path.dv_spread
    path.dm_speed = kept * path.dm_speed + m_by_v * path.dv_speed
    path.dv_spread *= v_by_v
    path.dv_speed *= v_by_v
    path.observed += 1
    if path.observed % _LEARN_EVERY == 0:
        _learn(path, controller.powers, n)


@rare_step
def _learn(path: _Path, powers: Floats, n: int) -> None:
    """Move each parameter along its score, and start a trial when one is due."""
    pace = 1 + 500 / (10 + path.observed)  # Long steps at first, to leave the first guesses behind.
    unit = math.sqrt(path.spread)
    path.mu = _climb(powers, n, 0, pace, path.mu, unit, path.score_mu * unit)
    path.spread = _climb(powers, n, 1, pace, path.spread, path.spread, path.score_spread)
    path.speed = _climb(powers, n, 2, pace, path.speed, path.speed, path.score_speed)
    path.noise = _climb(powers, n, 3, pace, path.noise, path.noise, path.score_noise)
    path.stray = _climb(powers, n, 4, pace, path.stray, path.stray, path.score_stray)
    path.score_mu = path.score_spread = path.score_speed = path.score_noise = path.score_stray = 0.0
    path.dm_spread += 1e-30  # On a dead channel these three would decay to subnormals.
    path.dm_speed += 1e-30
    path.dv_speed += 1e-30
    path.stray_cells = int(32 * math.log(path.stray))
    path.blur = _BLUR + _FLICKER * path.stray * path.stray
    path.lift = max(path.lift, 1 * (path.observed % _TRIAL_EVERY == 0))


@step
def _climb(
    powers: Floats, n: int, i: int, pace: float, value: float, unit: float, score: float
) -> float:
    """A step of RMSprop: the score over its recent root mean square, which is at least 0.1."""
    powers[n, i] += 0.03 * (score * score + 0.01 - powers[n, i])
    change = min(max(pace * _STEPS[i] * score / math.sqrt(powers[n, i]), -0.5), 1.0)
    return min(max(value + change * unit, _LEAST[i]), _MOST[i])
