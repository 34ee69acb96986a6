"""Channels whose rates are drawn directly from a list, like the arms of a bandit."""

from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from channelsim.channels.base import ChannelModel, Realisation, Source, Timing
from channelsim.channels.distributions import DiscreteDistribution, Distribution
from channelsim.channels.staircase import Staircase
from channelsim.core import limits
from channelsim.core.arrays import Floats
from channelsim.core.errors import BadKeyError
from channelsim.core.streams import Purpose, RandomBits


class Discrete(ChannelModel):
    """Each slot's rate is one of `values`, independently, with no link table.

    P(rate = values[i]) = weights[i] / sum(weights). There is no SNR, so `mean_snr` is NaN.
    """

    gives_rates: ClassVar[bool] = True

    model: Literal["discrete"] = "discrete"
    values: list[Annotated[float, Field(ge=0, le=limits.RATE_MBPS)]] = Field(
        min_length=1, max_length=limits.RATES, description="The rates, in the reward's unit."
    )
    weights: list[Annotated[float, Field(ge=0, le=1e300)]] | None = Field(
        None, description="How often each value occurs, on any scale. Unset, all are as likely."
    )
    count: int = Field(1, ge=1, le=limits.CHANNELS, description="How many such channels.")

    @model_validator(mode="after")
    def _check_weights(self) -> Self:
        if self.weights is not None and len(self.weights) != len(self.values):
            raise BadKeyError("weights", f"needs {len(self.values)} numbers, one for each value")
        if self.weights is not None and not any(self.weights):
            raise BadKeyError("weights", "at least one must be above 0")
        return self

    @property
    def size(self) -> int:
        return self.count

    def direct_rates(self) -> list[float]:
        return self.values

    def _distribution(self) -> DiscreteDistribution:
        weights = np.array(self.weights or [1.0] * len(self.values))
        return DiscreteDistribution(np.array(self.values), weights / weights.sum())

    def mean_snr(self, timing: Timing) -> Floats:
        return np.full(self.size, np.nan)

    def open(self, timing: Timing, realisation: Realisation) -> Source:
        return _DiscreteSource(self._distribution(), realisation.streams(Purpose.FADING, self.size))

    def distributions(self, timing: Timing, realisation: Realisation) -> Iterator[Distribution]:
        return iter([self._distribution()] * self.size)


class _DiscreteSource:
    """Inverts the CDF at 32 random bits a slot, which resolve a probability to 2e-10."""

    def __init__(self, rates: DiscreteDistribution, streams: list[np.random.Generator]) -> None:
        bounds = np.zeros(len(rates.values) + 1)
        bounds[1:] = np.rint(2**32 * rates.probabilities.cumsum())
        is_drawn = bounds[:-1] < bounds[1:]
        self._inverse_cdf = Staircase(bounds[:-1][is_drawn][1:], rates.values[is_drawn])
        self._bits = [RandomBits(stream, np.uint32) for stream in streams]

    def fill(self, snr: Floats, stale_snr: Floats | None) -> None:
        for bits, rates in zip(self._bits, snr, strict=True):
            self._inverse_cdf.write(bits.draw(len(rates)), rates)
