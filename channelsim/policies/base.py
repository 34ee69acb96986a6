"""The policy protocol, and what every `[[policies]]` entry provides."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

from pydantic import Field

from channelsim.core.jit import step
from channelsim.core.section import Section
from channelsim.oracle.best import Oracle
from channelsim.radio.base import Radio

NO_CHANNEL = -1
NO_RATE = -1.0

Action = tuple[bool, int, int, float]
"""Whether it is a probe; the channel; a probe's backup; the rate that a send names."""


@step
def send(channel: int, rate: float = NO_RATE) -> Action:
    """Send on a channel, counted from 0. Under measured adaptation `rate` names the rate."""
    return False, channel, NO_CHANNEL, rate


@step
def probe(channel: int, backup: int = NO_CHANNEL) -> Action:
    """Probe a channel, counted from 0, with a backup in mind or none."""
    return True, channel, backup, NO_RATE


class Steps(NamedTuple):
    """A policy's logic, as functions of one transmitter's state.

    `decide(state, radio, slot)` returns `probe(...)` or `send(...)`, and is called again after
    each reading until it sends. `observe(state, radio, slot, channel, rate, is_reading)` gets each
    reading, and then the true rate of the channel used (0 after a collision). Slots count from 1,
    and those with nothing to send are skipped. Compiled steps take one type of state.
    """

    decide: Callable[[Any, Radio, int], Action]
    observe: Callable[[Any, Radio, int, int, float, bool], None]
    compiled: bool = True
    built_in: bool = True


class PolicyModel(Section):
    """One `[[policies]]` entry."""

    name: str
    label: str | None = Field(
        None, min_length=1, description="Its name in the results. Unset, the policy's name."
    )
    versus: str | None = Field(
        None,
        description="The label of the policy that its gain and break-even are measured against. "
        "Unset, its twin without probes, if it has one.",
    )

    @property
    def title(self) -> str:
        """What the `policy` column holds."""
        return self.label or self.name

    @property
    @abstractmethod
    def steps(self) -> Steps:
        """Its logic."""

    def twin(self) -> "PolicyModel | None":
        """The same policy without probes, if it probes and can be told not to."""
        return None

    @property
    def ignores_prices(self) -> bool:
        """True only if it surely plays alike at any cost and airtime of a probe."""
        return False

    def check(self, radio: Radio, channel_names: list[str]) -> None:
        """Raise `BadKeyError` if the entry does not suit the scenario."""

    def content_digest(self) -> str:
        """A digest of what the entry reads from outside the scenario."""
        return ""


class UninformedPolicy(PolicyModel):
    """Knows the radio and what it has observed, and nothing else."""

    @abstractmethod
    def new_state(self, radio: Radio) -> Any:
        """One transmitter's state: a named tuple of arrays, records, constants and such tuples."""


class InformedPolicy(PolicyModel):
    """Knows the statistics, and remembers nothing from one slot to the next."""

    @abstractmethod
    def informed_state(self, radio: Radio, oracle: Oracle, channel_names: list[str]) -> Any:
        """The state, made anew whenever the statistics or the cost change."""


class Learner(UninformedPolicy):
    """Learns whether and what to probe."""

    twin_drops: ClassVar[frozenset[str]] = frozenset()
    """Keys that mean nothing without probes."""

    probing: bool = Field(True, description="`false` keeps it from probing.")

    def twin(self) -> "Learner | None":
        keys = self.model_dump(exclude=set(self.twin_drops))
        return type(self)(**keys | {"probing": False}) if self.probing else None

    @property
    def ignores_prices(self) -> bool:
        return not self.probing
