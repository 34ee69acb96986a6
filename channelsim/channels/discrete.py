"""Channels whose rates are drawn directly from a list, like the arms of a bandit."""

from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from channelsim.channels.base import ChannelModel, Realisation, Source, Timing
from channelsim.channels.distributions import DiscreteDistribution, Distribution
from channelsim.core import limits
from channelsim.core.arrays import Floats, Ints
from channelsim.core.errors import BadKeyError
from channelsim.core.jit import kernel
from channelsim.core.streams import Purpose, RandomBits

_TILE = 2048
_FEW_VALUES = 64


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
        thresholds = np.rint(2**32 * np.r_[0, np.cumsum(rates.probabilities)[:-1]])
        self._values = rates.values[thresholds < 2**32]
        self._thresholds = thresholds[thresholds < 2**32].astype(np.uint32)
        self._bits = [RandomBits(stream, np.uint32) for stream in streams]

    def fill(self, snr: Floats, stale_snr: Floats | None) -> None:
        for channel, bits in enumerate(self._bits):
            draws = bits.draw(snr.shape[1])
            if len(self._values) <= _FEW_VALUES:
                _invert_cdf(self._thresholds, self._values, draws, snr[channel])
            else:
                levels = self._thresholds.searchsorted(draws, "right") - 1
                snr[channel] = self._values[levels]


@kernel
def _invert_cdf(thresholds: Ints, values: Floats, draws: Ints, rates: Floats) -> None:
    """Write the value of the last threshold that each draw reaches."""
    # A pass for each value runs on vector instructions, and a search does not.
    for start in range(0, len(rates), _TILE):
        tile, tile_draws, lowest = rates[start : start + _TILE], draws[start:], values[0]
        for index in range(len(tile)):
            tile[index] = lowest
        for level in range(1, len(values)):
            threshold, value = thresholds[level], values[level]
            for index in range(len(tile)):
                tile[index] = value if tile_draws[index] >= threshold else tile[index]
