"""The oracle as a policy, and one fixed action played as the oracle would play it."""

from typing import Any, Literal, NamedTuple

import numpy as np
from pydantic import Field

from channelsim.core.arrays import new_record
from channelsim.core.errors import BadKeyError, suggest
from channelsim.core.jit import step
from channelsim.oracle.best import Oracle
from channelsim.oracle.rule import Rule, best_backup, respond
from channelsim.policies.base import NO_CHANNEL, Action, InformedPolicy, Steps, probe, send
from channelsim.radio.base import Radio


class _State(NamedTuple):
    rule: Rule
    turn: Any


@step
def _decide(state: _State, radio: Radio, slot: int) -> Action:
    rule, turn = state
    if not rule.probes:
        return send(rule.channel, rule.blind_rate[rule.channel])
    if not turn.has_reading:
        return probe(rule.channel, rule.backup)
    turn.has_reading = False
    channel, rate = respond(rule, rule.channel, best_backup(rule, turn.reading), turn.reading)
    return send(channel, rate)


@step
def _observe(
    state: _State, radio: Radio, slot: int, channel: int, rate: float, is_reading: bool
) -> None:
    state.turn.has_reading, state.turn.reading = is_reading, rate


_STEPS = Steps(_decide, _observe)


class OraclePolicy(InformedPolicy):
    """The best rule with no memory and at most one probe."""

    name: Literal["oracle"] = "oracle"

    @property
    def steps(self) -> Steps:
        return _STEPS

    def rule(self, oracle: Oracle, channel_names: list[str]) -> Rule:
        return oracle.rule

    def informed_state(self, radio: Radio, oracle: Oracle, channel_names: list[str]) -> _State:
        turn = new_record(has_reading=False, reading=0.0)
        return _State(self.rule(oracle, channel_names), turn)


class Fixed(OraclePolicy):
    """Always sends on `channel` or, given a `backup`, probes it and chooses as the oracle would."""

    name: Literal["fixed"] = "fixed"  # type: ignore[assignment]
    channel: str = Field(description="The name of the channel to send on or probe.")
    backup: str | None = Field(None, description="The backup's name. Unset, it does not probe.")

    def check(self, radio: Radio, channel_names: list[str]) -> None:
        for key, name in ("channel", self.channel), ("backup", self.backup):
            if name is not None and name not in channel_names:
                raise BadKeyError(key, f"no channel is {name!r}; {suggest(name, channel_names)}")
        if self.backup == self.channel:
            raise BadKeyError("backup", "must differ from channel")

    def rule(self, oracle: Oracle, channel_names: list[str]) -> Rule:
        backup = NO_CHANNEL if self.backup is None else channel_names.index(self.backup)
        return oracle.rule._replace(
            channel=channel_names.index(self.channel),
            probes=self.backup is not None,
            backup=backup,
            backup_by_cell=np.full_like(oracle.rule.backup_by_cell, backup),
        )
