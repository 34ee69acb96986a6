"""What a policy provides: its keys in the scenario, its state, and its two steps."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

from pydantic import Field

from channelsim.core.arrays import Floats
from channelsim.core.jit import JIT_ENABLED, step
from channelsim.core.section import Section
from channelsim.oracle.best import Oracle
from channelsim.oracle.setting import Placed
from channelsim.radio.base import Radio
from channelsim.radio.turn import Action, Turn, sent_unprobed


@step
def learn_nothing(state: Any, radio: Radio, turn: Turn) -> None:
    """The `observe` of a policy that has no use for feedback."""


def observe_with(learn: Callable[[Any, Radio, int, float], None]) -> Callable[..., None]:
    """An `observe` that learns a send's rate, unless the channel's reading has been learnt."""

    @step
    def observe(state: Any, radio: Radio, turn: Turn) -> None:
        if sent_unprobed(turn):
            learn(state, radio, turn.used, turn.feedback)

    return observe


class Steps(NamedTuple):
    """A policy's logic, as two functions of `(state, radio, turn)`.

    `decide` returns `probe(...)`, `send(...)` or `idle()`. After a probe it is called again, with
    the reading in `turn`. `observe` ends the turn, with a send's feedback in `turn`. A transmitter
    with nothing to send has no turn. Compiled steps get their state and the radio in boxes.
    """

    decide: Callable[[Any, Radio, Turn], Action]
    observe: Callable[[Any, Radio, Turn], None] = learn_nothing
    compiled: bool = JIT_ENABLED
    built_in: bool = True
    names_rates: bool = False  # If every send does, the shared rate selection is left out.


class PolicyModel(Section):
    """One `[[policies]]` entry."""

    steps: ClassVar[Steps]
    senses_collisions: ClassVar[bool] = False
    """Whether the slotted medium tells it `turn.collided` and `turn.sensed_rate`."""
    pauses: ClassVar[bool] = False
    """Whether `decide` may return `pause()`. Its run is then played by `stretches`."""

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
        """Its name in the `policy` column of the results."""
        return self.label or self.name

    def twin(self) -> PolicyModel | None:
        """The same policy without probes, if it probes and can be told not to."""
        return None

    def behaviour(self) -> dict[str, Any]:
        """What is equal for entries that play alike: the code and the keys, but for the labels."""
        return self.resolved() | {"label": None, "versus": None, "code": self.content_digest()}

    @property
    def ignores_prices(self) -> bool:
        """Whether it is sure to play alike at any cost and airtime of a probe."""
        return False

    def check(self, radio: Radio, channel_names: list[str]) -> None:
        """Raise `BadKeyError` if the entry does not suit the scenario."""

    def check_channels(self, placed: list[Placed]) -> None:
        """The same, for a policy that needs certain models of the `[[channels]]` entries."""


class UninformedPolicy(PolicyModel):
    """A policy that knows only the radio and what it has observed."""

    @abstractmethod
    def new_state(self, radio: Radio) -> Any:
        """One transmitter's state: a named tuple of arrays, records, constants and such tuples."""


class Knowledge(NamedTuple):
    """What an informed policy is told of one transmitter's channels, as they are now."""

    oracle: Oracle
    channel_names: list[str]
    placed_by_channel: list[Placed]
    gains: Floats  # The factor on each channel's SNR, from events and the transmitter's offset.


class InformedPolicy(PolicyModel):
    """A policy that knows the channels' statistics."""

    @abstractmethod
    def informed_state(self, radio: Radio, known: Knowledge) -> Any:
        """The state, which is made anew whenever the statistics or the cost change.

        Transmitters with the same statistics share it, so what changes needs a place for each.
        """


class Learner(UninformedPolicy):
    """A policy that learns whether and what to probe, and has a twin that never does."""

    probing_keys: ClassVar[frozenset[str]] = frozenset()
    """The keys that mean nothing without probes, and that the twin so leaves out."""

    probing: bool = Field(True, description="`false` keeps it from probing.")

    def twin(self) -> Learner | None:
        keys = self.model_dump(exclude=set(self.probing_keys))
        return type(self)(**keys | {"probing": False}) if self.probing else None

    @property
    def ignores_prices(self) -> bool:
        return not self.probing
