"""What every link provides."""

from abc import abstractmethod
from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from channelsim.core.arrays import Floats
from channelsim.core.section import Section


class Link(Section):
    """The `[link]` table: a rate in Mbit/s that never falls as the SNR rises."""

    continuous: ClassVar[bool] = False

    model: str
    adaptation: Literal["ideal", "measured"] = Field(
        "ideal",
        description="`ideal`: a send gets the channel's rate. "
        "`measured`: it names a rate first, and gets that or nothing.",
    )

    @property
    def measured(self) -> bool:
        return self.adaptation == "measured"

    def __hash__(self) -> int:
        return hash(self.model_dump_json())

    @property
    @abstractmethod
    def levels(self) -> Floats:
        """The possible rates, ascending from 0; of continuous rates, the least and greatest."""

    @property
    @abstractmethod
    def breakpoints(self) -> Floats:
        """The linear SNRs at which the rate jumps or bends."""

    @abstractmethod
    def write_rates(self, snr: Floats, rates: Floats) -> None:
        """Put linear SNRs through the link. Both arrays are C-contiguous, and may be the same."""

    def rates(self, snr: Floats) -> Floats:
        """The rates at linear SNRs."""
        rates = np.array(snr, dtype=np.float64, order="C")
        self.write_rates(rates, rates)
        return rates
