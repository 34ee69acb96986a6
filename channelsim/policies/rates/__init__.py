"""The field's rate controllers. Each stays on one channel, and chooses only the rate to name."""

from abc import abstractmethod
from typing import Any

from pydantic import Field

from channelsim.core.errors import BadKeyError, require_channel
from channelsim.policies.base import PolicyModel
from channelsim.radio.base import Radio, rates_to_name
from channelsim.radio.frames import Mac


class RatePolicy(PolicyModel):
    channel: str | None = Field(
        None, description="The name of its channel. Unset, the one with the best mean SNR."
    )

    @property
    def ignores_prices(self) -> bool:
        return True

    def check(self, radio: Radio, channel_names: list[str]) -> None:
        if not radio.measured:
            problem = f"{self.name} names rates, and under ideal adaptation a send names none"
            raise BadKeyError("name", f'{problem}; set link.adaptation to "ack"')
        if self.channel is not None:
            require_channel("channel", self.channel, channel_names)
        if not all(len(rates_to_name(radio, i)) > 1 for i in range(radio.channels)):
            raise BadKeyError("name", f"{self.name} needs a rate above 0 on every channel")

    @abstractmethod
    def state_on(self, radio: Radio, channel: int, mac: Mac | None) -> Any:
        """One transmitter's state. `mac` is None in slotted time."""
