"""Links: from a channel's SNR to the rate that it supports."""

import math
from abc import abstractmethod
from functools import lru_cache
from typing import Annotated, ClassVar, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from channelsim.channels.staircase import Staircase
from channelsim.core import limits
from channelsim.core.arrays import Floats, from_db
from channelsim.core.errors import BadKeyError
from channelsim.core.jit import kernel, step
from channelsim.core.section import Decibels, Section
from channelsim.radio.frames import FrameFormat

_DEFAULT_MAX_SNR_DB = 50.0

Steps = tuple[tuple[float, float], ...]  # Each step's SNR in dB and rate in Mbit/s, ascending.

# An SNR typed as a threshold reaches it, however its sum with an offset was rounded.
_ROUNDING_DB = 1e-10
_LUCK_POWER = math.log(10) / (10 * math.log(81))


class Link(Section):
    """The `[link]` table: a rate in Mbit/s that never falls as the SNR rises."""

    continuous: ClassVar[bool] = False
    frame_format: ClassVar[FrameFormat | None] = None  # Under CSMA.
    has_legacy_control: ClassVar[bool] = False  # Whether its probes and ACKs are those of 802.11a.

    model: str
    adaptation: Literal["ideal", "measured", "ack"] = Field(
        "ideal",
        description="`ideal`: a send gets the channel's rate. `measured`: it names a rate first, "
        "and gets that or nothing. `ack`: the same, and it learns only which. Under CSMA the "
        "default is `ack`.",
    )

    @property
    def measured(self) -> bool:
        """Whether a send names its rate."""
        return self.adaptation != "ideal"

    @property
    def waterfall(self) -> Waterfall | None:
        """How frames are lost at random, if they are."""
        return None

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
        """The rates in Mbit/s at linear SNRs, in an array of the same shape."""
        rates = np.array(snr, dtype=np.float64, order="C")
        self.write_rates(rates, rates)
        return rates

    def write_send_rates(self, seen_snr: Floats, own_rates: Floats, rates: Floats) -> None:
        """Like `write_rates`, the rates that sends find if frame errors make them see `seen_snr`.

        Under ideal adaptation a send names the SNR's `own_rates`, and gets that or nothing.
        """
        self.write_rates(seen_snr, rates)
        if not self.measured:
            _lose_frames(own_rates.reshape(-1), rates.reshape(-1))


class Waterfall(NamedTuple):
    """Frame errors that fall from 90% to 10% over `width_db`, and reach 10% at a rate's threshold.

    A send sees its SNR times its *luck*, which is w (ln 9 + L) / (2 ln 9) in dB, with L a standard
    logistic draw. So the error rate is 1 / (1 + 9 x 81^((SNR - threshold) / w)).
    """

    width_db: float

    def luck(self, quantile: Floats) -> Floats:
        """The factor on the SNR at each quantile, from 0 to 1 exclusive."""
        return luck(self.width_db, quantile)

    def error_rate(self, margin_db: Floats) -> Floats:
        """The share of frames that are lost with the SNR so far above their rate's threshold."""
        with np.errstate(over="ignore"):
            return np.asarray(1 / (1 + 9 * 81 ** (margin_db / self.width_db)))


@step
def luck[Quantile: (float, Floats)](width_db: float, quantile: Quantile) -> Quantile:
    """`Waterfall.luck`, for kernels too."""
    factor: Quantile = (9 * quantile / (1 - quantile)) ** (width_db * _LUCK_POWER)
    return factor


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

    @classmethod
    def unknown_key(cls, key: str) -> str:
        if key == "waterfall_db":
            return "shannon has no thresholds at which to lose frames; use a stepped link"
        return super().unknown_key(key)

    @property
    def levels(self) -> Floats:
        return self.rates(np.array([0, np.inf]))

    @property
    def breakpoints(self) -> Floats:
        return from_db([_DEFAULT_MAX_SNR_DB if self.max_snr_db is None else self.max_snr_db])

    def write_rates(self, snr: Floats, rates: Floats) -> None:
        np.minimum(snr, self.breakpoints[0], out=rates)
        np.log1p(rates, out=rates)
        rates *= self.bandwidth_mhz / np.log(2)


class StepLink(Link):
    """The fastest rate whose SNR threshold is reached, else 0."""

    waterfall_db: float = Field(
        0,
        ge=0,
        le=20,
        description="The fall in SNR from 10% to 90% frame errors, in dB; about 1 for coded OFDM. "
        "At 0 no frame is lost above its threshold.",
    )

    @property
    def waterfall(self) -> Waterfall | None:
        return Waterfall(self.waterfall_db) if self.waterfall_db else None

    @property
    @abstractmethod
    def steps(self) -> Steps:
        """The thresholds in dB and their rates in Mbit/s, ascending."""

    @property
    def levels(self) -> Floats:
        return _staircase(self.steps).distinct_values

    @property
    def breakpoints(self) -> Floats:
        return _staircase(self.steps).floors[1:]

    def write_rates(self, snr: Floats, rates: Floats) -> None:
        _staircase(self.steps).write(snr.reshape(-1), rates.reshape(-1))


class Table(StepLink):
    """Thresholds and rates that the scenario lists."""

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


@lru_cache(maxsize=64)
def _staircase(steps: Steps) -> Staircase:
    snr_db, rates = np.array(steps).T
    return Staircase(from_db(snr_db - _ROUNDING_DB), np.r_[0, rates])


@kernel
def _lose_frames(named: Floats, rates: Floats) -> None:
    for index in range(len(rates)):
        rates[index] = named[index] if named[index] <= rates[index] else 0.0
