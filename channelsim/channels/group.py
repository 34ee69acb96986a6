"""The keys of an entry that makes several channels from one description."""

from pydantic import Field

from channelsim.channels.base import ChannelModel
from channelsim.core import limits
from channelsim.core.errors import BadKeyError
from channelsim.core.section import Decibels


class ChannelGroup(ChannelModel):
    """`count` channels whose SNRs `offset_db` shifts together."""

    count: int | None = Field(
        None, ge=1, le=limits.CHANNELS, description="How many channels the entry makes (default 1)"
    )
    offset_db: Decibels = Field(0.0, description="Added to the SNR of every channel, in dB")

    @property
    def size(self) -> int:
        return self.count or 1

    def _check_offset(self, levels_db: list[float]) -> None:
        if max(abs(level + self.offset_db) for level in levels_db) > limits.DECIBELS:
            raise BadKeyError(
                "offset_db", f"takes an SNR beyond ±{limits.DECIBELS:g} dB; use a smaller offset"
            )
