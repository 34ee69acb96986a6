"""The Whittle index of two-state channels (Liu and Zhao, IEEE Trans. Information Theory, 2010).

With a = P(bad to good) and b = P(good to good), the belief w = P(good) of an unused channel moves
to T(w) = a + (b - a) w in each slot, and tends to w* = a / (1 + a - b). The policy sends on the
largest r_bad + (r_good - r_bad) W(w). On channels that are alike that is the myopic policy, which
is optimal if b >= a or there are at most three (Ahmad et al., 2009).
"""

import math
from typing import ClassVar, Literal, NamedTuple

import numpy as np

from channelsim.channels.markov import Markov
from channelsim.core.arrays import Floats, Ints, Record, Records
from channelsim.core.errors import BadKeyError
from channelsim.core.jit import step
from channelsim.oracle.setting import Placed
from channelsim.policies.base import InformedPolicy, Knowledge, Steps
from channelsim.policies.ucb import TIE, opening_order
from channelsim.radio.base import Radio
from channelsim.radio.turn import Action, Turn, send, slots_passed, suspects_collision

_SETTLED = 1e-12  # A belief so near w* is w*.


class Chain(Record):
    a: float = 0.0
    b: float = 0.0
    stationary: float = 0.0  # w*.
    bad_rate: float = 0.0
    good_rate: float = 0.0


class _State(NamedTuple):
    """Transmitters may share it, so all but the chains have a row for each."""

    chains: Records[Chain]
    order: Ints  # In which ties are broken.
    gaps: Floats  # (transmitter, channel): w - w*, as of the slot `updated`.
    seen: Ints  # The slot in which the channel's state was last seen.
    updated: Ints


@step
def index(chain: Chain, gap: float, age: int) -> float:
    """W at the belief w* + `gap`, `age` slots after the state was seen.

    The paper's L, the slots that the belief a takes to pass w, is that age. Counting them by
    applying T would never end near w*.
    """
    a, b, w = chain.a, chain.b, chain.stationary + gap
    if not min(a, b) < w < max(a, b):
        return w
    drop = gap * (1 + a - b)  # w - T(w).
    if b > a:
        return w / (1 - b + w) if gap >= 0 else (drop * age + w) / (1 - b + drop * (age - 1) + w)
    after_b = a + (b - a) * b
    return (a + drop) / (1 + a - after_b - drop) if gap < 0 else a / (1 + a - max(w, after_b))


@step
def _decide(state: _State, radio: Radio, turn: Turn) -> Action:
    n, now = turn.transmitter, slots_passed(radio, turn)
    gaps, passed, best, highest = state.gaps[n], now - state.updated[n], 0, -np.inf
    state.updated[n] = now
    for channel in state.order[n]:
        chain = state.chains[channel]
        memory = chain.b - chain.a
        gap = gaps[channel] * (memory if passed == 1 else math.pow(memory, float(passed)))
        gaps[channel] = gap = gap if abs(gap) > _SETTLED else 0.0
        # If b < a, W is flat over some beliefs, and the higher one wins.
        worth = index(chain, gap, now - state.seen[n, channel]) + TIE * gap
        worth = chain.bad_rate + (chain.good_rate - chain.bad_rate) * worth
        if worth > highest:
            best, highest = channel, worth
    chain = state.chains[best]
    dares = (chain.stationary + gaps[best]) * chain.good_rate >= chain.bad_rate
    return send(best, chain.good_rate if dares else chain.bad_rate)


@step
def _observe(state: _State, radio: Radio, turn: Turn) -> None:
    n, chain = turn.transmitter, state.chains[turn.used]
    tells = not radio.acks_only or turn.named_rate > chain.bad_rate
    if tells and not suspects_collision(radio, turn):
        is_good = turn.feedback > (chain.bad_rate + chain.good_rate) / 2
        state.gaps[n, turn.used] = is_good - chain.stationary
        state.seen[n, turn.used] = state.updated[n]


class Whittle(InformedPolicy):
    """Knows the chains of two-state `markov` channels, and sends on the largest Whittle index."""

    steps: ClassVar = Steps(_decide, _observe, names_rates=True)
    name: Literal["whittle"] = "whittle"

    def check_channels(self, placed: list[Placed]) -> None:
        for place, (entry, *_) in enumerate(placed):
            if not (isinstance(entry, Markov) and len(entry.snr_db) == 2):
                problem = f"whittle needs markov channels with two states, unlike channels[{place}]"
                raise BadKeyError("name", f"{problem}; tracker and sticky take any")

    def informed_state(self, radio: Radio, known: Knowledge) -> _State:
        chains, shape = Chain.array(radio.channels), (radio.transmitters, radio.channels)
        for channel, (entry, _, link, *_) in enumerate(known.placed_by_channel):
            assert isinstance(entry, Markov)
            bad, good = np.argsort(entry.snrs)
            a, b = entry.matrix[[bad, good], good]
            rates = link.rates(known.gains[channel] * entry.snrs[[bad, good]])
            rates *= 1 - TIE * link.continuous  # So that rounding loses no frame.
            chains[channel] = a, b, a / (a + entry.matrix[good, bad]), *rates
        order = np.array([opening_order(radio, radio.channels) for _ in range(shape[0])])
        seen, updated = np.zeros(shape, np.int64), np.zeros(shape[0], np.int64)
        return _State(chains, order, np.zeros(shape), seen, updated)
