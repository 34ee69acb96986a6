"""The oracle as a policy, and one fixed action played as the oracle would play it."""

from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field

from channelsim.core.arrays import Ints
from channelsim.core.errors import BadKeyError, require_channel
from channelsim.core.jit import step
from channelsim.oracle.rule import Rule, best_backup, respond
from channelsim.policies.base import InformedPolicy, Knowledge, Steps
from channelsim.radio.base import NO_CHANNEL, Radio
from channelsim.radio.rewards import price_leaving
from channelsim.radio.turn import NO_RATE, Action, Turn, probe, send_or_idle

_TYPED_RATE_ERROR = 2e-3  # A rate that is typed so close to one of the link's means that one.


class State(NamedTuple):
    rule: Rule
    named_rate: float  # `NO_RATE` to name the oracle's.
    began_on: Ints  # By transmitter: its tuning at the turn's start.


def new_state(radio: Radio, rule: Rule, named_rate: float = NO_RATE) -> State:
    return State(rule, named_rate, np.full(radio.transmitters, NO_CHANNEL))


@step
def decide(state: State, radio: Radio, turn: Turn) -> Action:
    rule, named_rate, began_on = state
    if turn.probes and named_rate != NO_RATE:
        has_other_choice = turn.backup != NO_CHANNEL or radio.send_cost > 0
        leaves = turn.reading < named_rate and has_other_choice
        return send_or_idle(turn.backup if leaves else turn.probed, named_rate)
    if turn.probes:
        backup = best_backup(rule, began_on[turn.transmitter], turn.reading)
        price = price_leaving(radio, turn.share_left, turn.probed, backup)
        channel, rate = respond(rule, price, turn.probed, backup, turn.reading)
    else:
        began_on[turn.transmitter] = tuned = turn.tuned
        channel = rule.channel[tuned]
        if rule.probes[tuned]:
            return probe(channel, rule.backup[tuned])
        rate = rule.blind_rate[channel]
    return send_or_idle(channel, rate if named_rate == NO_RATE else named_rate)


class OraclePolicy(InformedPolicy):
    """The best rule that remembers only where it is tuned, and probes at most once."""

    steps: ClassVar = Steps(decide, names_rates=True)
    name: Literal["oracle"] = "oracle"

    def informed_state(self, radio: Radio, known: Knowledge) -> State:
        return new_state(radio, known.oracle.rule)


class Fixed(OraclePolicy):
    """Always sends on `channel`, or always probes it and then chooses as the oracle would."""

    name: Literal["fixed"] = "fixed"  # type: ignore[assignment]
    channel: str = Field(description="The name of the channel to send on or probe.")
    backup: str | None = Field(None, description="The backup's name.")
    probing: bool | None = Field(
        None, description="Whether it probes; `true` gives it a twin. Unset, if it has a backup."
    )
    rate_mbps: float | None = Field(
        None,
        gt=0,
        description="The rate that every send names, in Mbit/s. A probe's channel is then kept if "
        "its reading reaches this. Unset, the oracle's.",
    )

    @property
    def _probes(self) -> bool:
        return self.backup is not None if self.probing is None else self.probing

    def twin(self) -> Self | None:
        return self.model_copy(update={"probing": False}) if self.probing else None

    @property
    def ignores_prices(self) -> bool:
        return not self._probes

    def behaviour(self) -> dict[str, Any]:
        backup = self.backup if self._probes else None
        return super().behaviour() | {"probing": self._probes, "backup": backup}

    def check(self, radio: Radio, channel_names: list[str]) -> None:
        require_channel("channel", self.channel, channel_names)
        if self.backup is not None:
            require_channel("backup", self.backup, channel_names)
        if self.backup == self.channel:
            raise BadKeyError("backup", "must differ from channel")
        if self.rate_mbps is not None and not radio.measured:
            remedy = 'set link.adaptation to "measured" or "ack"'
            raise BadKeyError("rate_mbps", f"under ideal adaptation a send names no rate; {remedy}")
        for name in filter(None, (self.channel, self.backup)):
            self._named_rate(radio, channel_names, name)

    def _named_rate(self, radio: Radio, channel_names: list[str], name: str) -> float:
        """`rate_mbps`, as one of a channel's rates."""
        if self.rate_mbps is None:
            return NO_RATE
        rates = radio.levels[radio.has_level[channel_names.index(name)]]
        nearest = float(rates[np.abs(rates - self.rate_mbps).argmin()])
        if radio.continuous and self.rate_mbps <= rates[-1]:
            return self.rate_mbps
        if abs(self.rate_mbps - nearest) < _TYPED_RATE_ERROR * nearest:
            return nearest
        fault = "above the top rate" if self.rate_mbps > rates[-1] else "not a rate"
        raise BadKeyError("rate_mbps", f"is {fault} of {name!r}; the nearest is {nearest:g}")

    def informed_state(self, radio: Radio, known: Knowledge) -> State:
        oracle, channel_names = known.oracle, known.channel_names
        backup = NO_CHANNEL if self.backup is None else channel_names.index(self.backup)
        rule = oracle.rule._replace(
            channel=np.full_like(oracle.rule.channel, channel_names.index(self.channel)),
            probes=np.full_like(oracle.rule.probes, self._probes),
            backup=np.full_like(oracle.rule.backup, backup),
            backup_by_cell=np.full_like(oracle.rule.backup_by_cell, backup),
        )
        return new_state(radio, rule, self._named_rate(radio, channel_names, self.channel))
