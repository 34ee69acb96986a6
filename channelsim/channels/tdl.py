"""Sub-bands of one link with a tapped delay line of 3GPP TR 38.901, section 7.7.2."""

import csv
import math
from functools import cache, lru_cache
from importlib.resources import files
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from channelsim.channels.base import Realisation
from channelsim.channels.fading.gaussian import CHUNK_SLOTS, Singles, Streams
from channelsim.channels.fading.multipath import Multipath
from channelsim.core.arrays import Floats, from_db
from channelsim.core.errors import BadKeyError
from channelsim.core.jit import kernel
from channelsim.core.streams import Purpose

DEFAULT_SPACING_MHZ = 20.0
LEAST_WIDTH_MHZ = 1e-3
LINE_OF_SIGHT_DOPPLER = 0.7  # The specular part's shift, as a share of the greatest.
TONES_PER_CYCLE = 12  # Tones of a sub-band for each unit of its width x the RMS delay spread.
MIN_TONES, MAX_TONES = 8, 256
# Matrix products this small stay in the CPU's cache, and BLAS gives them no threads.
GROUP_TONES, TILE_SLOTS = 8, CHUNK_SLOTS // 8


class Profile(NamedTuple):
    """A power delay profile: scattered taps and a line of sight at delay 0, of total power 1."""

    delays: Floats  # The taps' delays, in units of the RMS delay spread.
    powers: Floats
    line_of_sight_power: float


@cache
def load_profile(letter: str) -> Profile:
    """Read one of the profiles TDL-A to TDL-E (TR 38.901, tables 7.7.2-1 to 7.7.2-5)."""
    lines = files("channelsim.channels").joinpath("tdl_profiles.csv").read_text().splitlines()
    table = csv.DictReader(line for line in lines if not line.startswith("#"))
    rows = [row for row in table if row["profile"] == f"TDL-{letter}"]
    columns = "normalized_delay", "power_db", "los"
    delays, powers_db, specular = (np.array([float(row[key]) for row in rows]) for key in columns)
    powers = from_db(powers_db) / from_db(powers_db).sum()
    return Profile(delays[specular == 0], powers[specular == 0], float(powers @ specular))


class Tdl(Multipath):
    """Sub-bands of one link, whose response H(f) is the sum over taps of sqrt(p) h exp(-2πj f τ).

    A tap has the power p and the delay τ of the profile, and an independent complex Gaussian h.
    A sub-band's SNR is that of a flat channel of equal capacity, exp(mean of ln(1 + s |H(f)|²)) - 1
    over evenly spaced tones. `mean_snr_db` sets s, the mean SNR of a tone; the sub-band's mean is
    lower, the more so the more H varies within it. Where width x delay spread is over 21, the tones
    are too few, and the SNR's variance is overstated.
    """

    model: Literal["tdl"] = Field("tdl", description="Sub-bands of one 3GPP TR 38.901 link")
    profile: Literal["A", "B", "C", "D", "E"] = Field(
        description="Delay profile: A to C have no line of sight, D and E have one"
    )
    delay_spread_ns: float = Field(gt=0, le=1e5, description="RMS delay spread, in ns")
    spacing_mhz: float | None = Field(
        None, gt=0, le=1e4, description="Distance between sub-bands' centres, in MHz (default 20)"
    )
    subband_mhz: float | None = Field(
        None,
        ge=0,
        le=1e4,
        description="Width over which the SNR is the capacity-equivalent one, in MHz "
        "(default: the spacing); 0 is a single tone",
    )

    @model_validator(mode="after")
    def _check_widths(self) -> Self:
        for key in ("spacing_mhz", "subband_mhz"):
            if (width_mhz := getattr(self, key)) and width_mhz < LEAST_WIDTH_MHZ:
                raise BadKeyError(key, f"{width_mhz:g} MHz is under 1 kHz; give it in MHz, as 20")
        widest_mhz = max(self.spacing_mhz or DEFAULT_SPACING_MHZ, self.subband_mhz or 0)
        # Only the very wide bands of millimetre waves can see a spread of under a nanosecond.
        if self.delay_spread_ns < min(1, 100 / widest_mhz):
            unit = "seconds" if self.delay_spread_ns < 1e-4 else "microseconds"
            raise BadKeyError(
                "delay_spread_ns",
                f"{self.delay_spread_ns:g} looks like {unit}; give it in ns, as 30",
            )
        if self.size == 1 and self.subband_mhz == 0:
            raise BadKeyError("subband_mhz", "one tone sees no delay spread; set count or a width")
        if self.size == 1 and self.subband_mhz is not None and self.spacing_mhz is not None:
            raise BadKeyError("spacing_mhz", "is unused by one sub-band of set width; remove it")
        return self

    @property
    def is_joint(self) -> bool:
        return self.size > 1

    @property
    def _path_shape(self) -> tuple[int, int]:
        return 1, len(load_profile(self.profile).delays)

    def _path_streams(self, realisation: Realisation) -> Streams:
        return [realisation.stream(Purpose.SHARED_FADING)]

    def _power_gain(self, parts: Singles, times_s: Floats) -> Singles:
        spacing_mhz = self.spacing_mhz or DEFAULT_SPACING_MHZ
        width_mhz = spacing_mhz if self.subband_mhz is None else self.subband_mhz
        spread_us = self.delay_spread_ns / 1000
        responses = _responses(self.profile, spread_us, self.size, spacing_mhz, width_mhz)
        specular = self._line_of_sight(np.broadcast_to(times_s, parts.shape[-1]))
        taps = np.vstack([specular, parts[0]]).reshape(responses.shape[-1], -1, TILE_SLOTS)
        tiles = np.ascontiguousarray(taps.swapaxes(0, 1))
        gains = np.empty((self.size, parts.shape[-1]), np.float32)
        excess = np.empty((responses.shape[1], parts.shape[-1]))
        for gain, groups, mean_snr in zip(gains, responses, self._mean_snr.tolist(), strict=True):
            for group, row in zip(groups, excess, strict=True):
                _product_less_one(group @ tiles, mean_snr, row)
            mean_log = np.log1p(excess, out=excess).sum(axis=0) / _tones(spread_us, width_mhz)
            gain[:] = np.expm1(mean_log) / mean_snr
        return gains

    def _line_of_sight(self, times_s: Floats) -> Singles:
        """The specular gain's real and imaginary parts, of shape (2, times)."""
        # Beside circular Gaussian gains, its first phase makes no difference.
        turns = LINE_OF_SIGHT_DOPPLER * (self.max_doppler_hz or 0) * times_s
        angle = (2 * np.pi * (turns - np.floor(turns))).astype(np.float32)
        amplitude = math.sqrt(load_profile(self.profile).line_of_sight_power)
        return np.array([amplitude * np.cos(angle), amplitude * np.sin(angle)])


def _tones(spread_us: float, width_mhz: float) -> int:
    """How many a sub-band has."""
    wanted = math.ceil(TONES_PER_CYCLE * width_mhz * spread_us)
    return min(max(wanted, MIN_TONES), MAX_TONES) if width_mhz else 1


@lru_cache(maxsize=16)
def _responses(
    letter: str, spread_us: float, subbands: int, spacing_mhz: float, width_mhz: float
) -> Singles:
    """The taps' responses sqrt(p / 2) exp(-2πj f τ), after the line of sight's 1, as real matrices.

    The shape is (sub-bands, groups, 2 x a group's tones, 2 x taps). Zeros fill the last group.
    """
    delays, powers, _ = load_profile(letter)
    tones = _tones(spread_us, width_mhz)
    within_mhz = ((np.arange(tones) + 0.5) / tones - 0.5) * width_mhz
    tones_mhz = np.arange(subbands)[:, None] * spacing_mhz + within_mhz
    rotations = np.exp(-2j * np.pi * tones_mhz[..., None] * spread_us * np.r_[0, delays])
    responses = np.sqrt(np.r_[1, powers / 2]) * rotations
    group = min(GROUP_TONES, tones)
    responses = np.pad(responses, [(0, 0), (0, -tones % group), (0, 0)])
    real, imaginary = responses.real, responses.imag
    matrices = np.kron(real, [[1, 0], [0, 1]]) + np.kron(imaginary, [[0, -1], [1, 0]])
    return matrices.reshape(subbands, -1, 2 * group, matrices.shape[-1]).astype(np.float32)


@kernel
def _product_less_one(responses: Singles, mean_snr: float, excess: Floats) -> None:
    """Write Π (1 + s |H(f)|²) - 1 over a group's tones, which so need only one logarithm.

    `responses` are their real and imaginary parts in turn, of shape (tiles, 2 x tones, times).
    """
    for tile in range(len(responses)):
        so_far = excess[tile * TILE_SLOTS :]
        for part in range(0, responses.shape[1], 2):
            real, imaginary = responses[tile, part], responses[tile, part + 1]
            for slot in range(len(real)):
                x, y = real[slot], imaginary[slot]
                snr = mean_snr * np.float64(x * x + y * y)
                so_far[slot] = snr + so_far[slot] * (1 + snr) if part else snr
