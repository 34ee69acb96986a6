"""Rates drawn directly from a list: the bandit literature's arms."""

from collections.abc import Iterator
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from channelsim import limits
from channelsim.arrays import Floats
from channelsim.channels.base import ChannelModel, Draw, Source, Timing
from channelsim.channels.laws import AtomLaw, Law
from channelsim.errors import BadKeyError
from channelsim.jit import kernel
from channelsim.streams import Purpose

_TILE = 512
_FEW_VALUES = 64


class Discrete(ChannelModel):
    """Each slot's rate is one of `values`, independently, with no link table."""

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

    def _law(self) -> AtomLaw:
        weights = np.array(self.weights or [1.0] * len(self.values))
        return AtomLaw(np.array(self.values), weights / weights.sum())

    def mean_snr(self, timing: Timing) -> Floats:
        return np.full(self.size, np.nan)

    def open(self, timing: Timing, draw: Draw) -> Source:
        streams = [draw.stream(Purpose.FADING, channel) for channel in range(self.size)]
        return _DiscreteSource(self._law(), streams)

    def laws(self, timing: Timing, draw: Draw) -> Iterator[Law]:
        return iter([self._law()] * self.size)


class _DiscreteSource:
    def __init__(self, law: AtomLaw, streams: list[np.random.Generator]) -> None:
        self._values = law.values
        self._floors = np.cumsum(law.probabilities) - law.probabilities
        self._floors[law.probabilities == 0] = np.inf
        self._floors = np.minimum.accumulate(self._floors[::-1])[::-1].copy()
        self._streams = streams
        self._tile = np.empty(_TILE)

    def fill(self, snr: Floats, stale_snr: Floats | None) -> None:
        for rates, stream in zip(snr, self._streams, strict=True):
            stream.random(out=rates)
            if len(self._values) <= _FEW_VALUES:
                _invert_cdf(self._floors, self._values, self._tile, rates)
            else:
                rates[:] = self._values[np.searchsorted(self._floors, rates, side="right") - 1]


@kernel
def _invert_cdf(floors: Floats, values: Floats, uniforms: Floats, draws: Floats) -> None:
    """Turn uniform draws into values in place, by passes that vectorise where a search cannot."""
    for start in range(0, len(draws), len(uniforms)):
        tile = draws[start : start + len(uniforms)]
        lowest = values[0]
        for index in range(len(tile)):
            uniforms[index] = tile[index]
            tile[index] = lowest
        for level in range(1, len(values)):
            floor, value = floors[level], values[level]
            for index in range(len(tile)):
                tile[index] = value if uniforms[index] >= floor else tile[index]
