"""Links whose rate rises in steps, and the user's own table of them."""

from abc import abstractmethod
from functools import lru_cache
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from channelsim.core import limits
from channelsim.core.arrays import Floats, Ints, from_db
from channelsim.core.errors import BadKeyError
from channelsim.core.jit import kernel
from channelsim.core.section import Decibels
from channelsim.radio.links import Link

Steps = tuple[tuple[float, float], ...]
"""Each step's SNR in dB and rate in Mbit/s, ascending."""

# A positive float's leading bits rise with it, and these cut an octave into 256 cells.
_CELL_SHIFT = 44
# An SNR typed as a threshold reaches it, however its sum with an offset was rounded.
_ROUNDING_DB = 1e-10


class _Staircase(NamedTuple):
    floors: Floats
    rates: Floats
    first_cell: int
    highest_step: Ints
    """For each cell, the highest step that any SNR in it reaches."""


@lru_cache(maxsize=64)
def _staircase(steps: Steps) -> _Staircase:
    snr_db, rates = np.array(steps).T
    thresholds = from_db(snr_db - _ROUNDING_DB)
    cells = thresholds.view(np.int64) >> _CELL_SHIFT
    highest = np.searchsorted(cells, np.arange(cells[0] - 1, cells[-1] + 2), side="right")
    floors = np.r_[-np.inf, thresholds]
    return _Staircase(floors, np.r_[0, rates], int(cells[0]) - 1, highest.astype(np.uint64))


@kernel
def _climb(staircase: _Staircase, snr: Floats, snr_bits: Ints, rates: Floats) -> None:
    floors, step_rates, first_cell, highest_step = staircase
    last = len(highest_step) - 1
    for index in range(len(snr)):
        cell = min(max((snr_bits[index] >> _CELL_SHIFT) - first_cell, 0), last)
        reached = highest_step[np.uint64(cell)]
        while snr[index] < floors[reached]:
            reached -= np.uint64(1)
        rates[index] = step_rates[reached]


class StepLink(Link):
    """The fastest rate whose SNR threshold is reached, else 0."""

    @property
    @abstractmethod
    def steps(self) -> Steps:
        """The thresholds and their rates."""

    @property
    def levels(self) -> Floats:
        return np.unique(_staircase(self.steps).rates)

    @property
    def breakpoints(self) -> Floats:
        return _staircase(self.steps).floors[1:]

    def write_rates(self, snr: Floats, rates: Floats) -> None:
        flat = snr.reshape(-1)
        _climb(_staircase(self.steps), flat, flat.view(np.int64), rates.reshape(-1))


class Table(StepLink):
    """The user's own thresholds and rates."""

    model: Literal["table"] = "table"
    snr_db: list[Decibels] = Field(
        min_length=1, max_length=limits.RATES, description="The least SNR of each rate, in dB."
    )
    rate_mbps: list[Annotated[float, Field(ge=0, le=limits.RATE_MBPS)]] = Field(
        description="The rates, in Mbit/s."
    )

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if len(self.rate_mbps) != len(self.snr_db):
            raise BadKeyError("rate_mbps", f"needs {len(self.snr_db)} values, one for each snr_db")
        if len(set(self.snr_db)) < len(self.snr_db):
            raise BadKeyError("snr_db", "holds a value twice; give each rate its own threshold")
        if (np.diff([rate for _, rate in self.steps]) < 0).any():
            raise BadKeyError("rate_mbps", "must not fall as snr_db rises")
        return self

    @property
    def steps(self) -> Steps:
        return tuple(sorted(zip(self.snr_db, self.rate_mbps, strict=True)))
