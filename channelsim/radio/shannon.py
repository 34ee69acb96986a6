"""The Shannon capacity as a link."""

from typing import ClassVar, Literal

import numpy as np
from pydantic import Field

from channelsim.core.arrays import Floats, from_db
from channelsim.core.section import Decibels
from channelsim.radio.links import Link

DEFAULT_MAX_SNR_DB = 50.0


class Shannon(Link):
    """B log2(1 + SNR), with the SNR capped because a learner needs a top rate."""

    continuous: ClassVar[bool] = True

    model: Literal["shannon"] = "shannon"
    bandwidth_mhz: float = Field(20, ge=1e-9, le=1e6, description="B, in MHz.")
    max_snr_db: Decibels | None = Field(
        None,
        description="The cap on the SNR, in dB. Unset it is 50, "
        "and a scenario is refused if that lowers a mean rate by over 0.1%.",
    )

    @property
    def levels(self) -> Floats:
        return self.rates(np.array([0, np.inf]))

    @property
    def breakpoints(self) -> Floats:
        return from_db([DEFAULT_MAX_SNR_DB if self.max_snr_db is None else self.max_snr_db])

    def write_rates(self, snr: Floats, rates: Floats) -> None:
        np.minimum(snr, self.breakpoints[0], out=rates)
        np.log1p(rates, out=rates)
        rates *= self.bandwidth_mhz / np.log(2)
