"""Several probes a slot, by the dynamic programme of `oracle/programme.py`.

Where that promises no more than the oracle's single probe, it plays the oracle.
"""

from typing import ClassVar, Literal, NamedTuple

import numpy as np

from channelsim.core.arrays import Record, Records
from channelsim.core.jit import step
from channelsim.oracle.programme import Programme, programme
from channelsim.oracle.rule import given_reading, reading_cell
from channelsim.policies.base import InformedPolicy, Knowledge, Steps
from channelsim.policies.baselines import informed
from channelsim.radio.base import NO_CHANNEL, Radio
from channelsim.radio.rewards import backup_merit
from channelsim.radio.turn import Action, Turn, idle, probe, send, share_on


class _Progress(Record):
    """A turn's row of the programme, or 0 in the oracle's turns, and its best reading."""

    row: int = 0
    merit: float = -np.inf
    channel: int = NO_CHANNEL
    throughput: float = 0.0
    named_rate: float = 0.0


class _State(NamedTuple):
    oracle: informed.State
    programme: Programme
    progress: Records[_Progress]  # By transmitter.


@step
def _decide(state: _State, radio: Radio, turn: Turn) -> Action:
    (first, moves, merits, tie), best = state.programme, state.progress[turn.transmitter]
    if not turn.probes:
        best.row, best.merit = int(first[turn.tuned].row), -np.inf
        if best.row:
            return probe(int(first[turn.tuned].channel))
    if not best.row:
        return informed.decide(state.oracle, radio, turn)

    rule, values, probed = state.oracle.rule, state.oracle.rule.tuning_values, turn.probed
    cell = reading_cell(rule, probed, turn.reading)
    throughput, rate = given_reading(rule, probed, cell, turn.reading)
    merit = backup_merit(radio, probed, throughput) + values[probed]
    if merit > best.merit:
        best.merit, best.channel, best.throughput, best.named_rate = merit, probed, throughput, rate

    action, total = send(probed, rate), max(turn.share_left, 0.0) * throughput + values[probed]
    fallback = share_on(radio, turn, best.channel) * best.throughput + values[best.channel]
    if fallback > total:
        action, total = send(best.channel, best.named_rate), fallback
    if radio.send_cost + values[probed] > total:
        action, total = idle(), radio.send_cost + values[probed]
    move = moves[best.row, max(int(np.searchsorted(merits, best.merit, "right")) - 1, 0)]
    if move.total <= total + tie:
        return action
    best.row, channel = int(move.row), int(move.channel)
    return probe(channel) if best.row else send(channel, rule.blind_rate[channel])


class Sequential(InformedPolicy):
    """Knows the statistics, and plays the best rule of up to `probe.max_per_slot` probes."""

    steps: ClassVar = Steps(_decide, names_rates=True)
    name: Literal["sequential"] = "sequential"

    def informed_state(self, radio: Radio, known: Knowledge) -> _State:
        oracle = informed.new_state(radio, known.oracle.rule)
        return _State(oracle, programme(known.oracle, radio), _Progress.array(radio.transmitters))
