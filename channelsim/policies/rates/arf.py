"""Auto Rate Fallback (Kamerman and Monteban, 1997), as in ns-3's ArfWifiManager.

It steps up after 10 successes in a row, or on a success that is the 15th try since its timer began.
It steps down at every second failure in a row. If the first frame after a step up fails, it steps
back at once, and then no further until a success.
"""

from typing import ClassVar, Literal, NamedTuple

from channelsim.core.arrays import Floats, Record
from channelsim.core.jit import step
from channelsim.policies.base import Steps
from channelsim.policies.rates import RatePolicy
from channelsim.radio.base import Radio, rates_to_name
from channelsim.radio.frames import Mac
from channelsim.radio.turn import Action, Turn, acknowledged, send

_SUCCESSES, _TIMER = 10, 15


class _Counts(Record):
    rung: int = 0
    successes: int = 0
    failures: int = 0
    timer: int = 0
    recovering: bool = False  # From a step up until the next success.


class _State(NamedTuple):
    channel: int
    rates: Floats
    counts: _Counts


@step
def _decide(state: _State, radio: Radio, turn: Turn) -> Action:
    return send(state.channel, state.rates[state.counts.rung])


@step
def _observe(state: _State, radio: Radio, turn: Turn) -> None:
    counts = state.counts
    counts.timer += 1
    if acknowledged(turn):
        counts.successes, counts.failures = counts.successes + 1, 0
        is_due = counts.successes == _SUCCESSES or counts.timer == _TIMER
        counts.recovering = is_due and counts.rung < len(state.rates) - 1
        if counts.recovering:
            counts.rung, counts.successes, counts.timer = counts.rung + 1, 0, 0
        return
    counts.successes, counts.failures = 0, counts.failures + 1
    if counts.failures == 1 if counts.recovering else counts.failures % 2 == 0:
        counts.rung = max(counts.rung - 1, 0)
    if counts.recovering or counts.failures >= 2:
        counts.timer = 0


class Arf(RatePolicy):
    """Auto Rate Fallback: a step up after 10 successes, and down after two failures."""

    steps: ClassVar = Steps(_decide, _observe, names_rates=True)
    name: Literal["arf"] = "arf"

    def state_on(self, radio: Radio, channel: int, mac: Mac | None) -> _State:
        return _State(channel, rates_to_name(radio, channel)[1:], _Counts())
