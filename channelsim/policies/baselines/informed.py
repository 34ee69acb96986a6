"""The oracle as a policy, and one fixed action played as the oracle would play it."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from channelsim.core.errors import BadKeyError, require_channel
from channelsim.core.jit import step
from channelsim.oracle.best import Oracle
from channelsim.oracle.rule import Rule, best_backup, respond
from channelsim.policies.base import InformedPolicy, Steps
from channelsim.radio.base import Radio
from channelsim.radio.turn import NO_CHANNEL, Action, Turn, probe, send


@step
def _decide(rule: Rule, radio: Radio, turn: Turn) -> Action:
    if not rule.probes:
        return send(rule.channel, rule.blind_rate[rule.channel])
    if not turn.probes:
        return probe(rule.channel, rule.backup)
    channel, rate = respond(rule, rule.channel, best_backup(rule, turn.reading), turn.reading)
    return send(channel, rate)


class OraclePolicy(InformedPolicy):
    """The best rule with no memory and at most one probe."""

    steps: ClassVar = Steps(_decide)
    name: Literal["oracle"] = "oracle"

    def informed_state(self, radio: Radio, oracle: Oracle, channel_names: list[str]) -> Rule:
        return oracle.rule


class Fixed(OraclePolicy):
    """Always sends on `channel` or, given a `backup`, probes it and chooses as the oracle would."""

    name: Literal["fixed"] = "fixed"  # type: ignore[assignment]
    channel: str = Field(description="The name of the channel to send on or probe.")
    backup: str | None = Field(None, description="The backup's name. Unset, it does not probe.")

    def check(self, radio: Radio, channel_names: list[str]) -> None:
        require_channel("channel", self.channel, channel_names)
        if self.backup is not None:
            require_channel("backup", self.backup, channel_names)
        if self.backup == self.channel:
            raise BadKeyError("backup", "must differ from channel")

    def informed_state(self, radio: Radio, oracle: Oracle, channel_names: list[str]) -> Rule:
        backup = NO_CHANNEL if self.backup is None else channel_names.index(self.backup)
        return oracle.rule._replace(
            channel=channel_names.index(self.channel),
            probes=self.backup is not None,
            backup=backup,
            backup_by_cell=np.full_like(oracle.rule.backup_by_cell, backup),
        )
