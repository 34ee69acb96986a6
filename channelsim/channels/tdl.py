"""Sub-bands of one link with a tapped delay line of 3GPP TR 38.901, section 7.7.2."""

import csv
import math
from functools import cache
from importlib.resources import files
from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, model_validator

from channelsim.channels.base import Realisation
from channelsim.channels.fading.clarke import ClarkeProcess
from channelsim.channels.fading.gaussian import Streams
from channelsim.channels.fading.multipath import Multipath, Reader
from channelsim.channels.fading.slow_subbands import SlowSubbands, is_faster
from channelsim.channels.fading.subbands import Band, equivalent_gains
from channelsim.core.arrays import Floats, Singles, from_db
from channelsim.core.errors import BadKeyError
from channelsim.core.streams import Purpose

DEFAULT_SPACING_MHZ = 20.0
LEAST_WIDTH_MHZ = 1e-3
LINE_OF_SIGHT_DOPPLER = 0.7  # The specular part's shift, as a share of the greatest.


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

    @property
    def _band(self) -> Band:
        """The sub-bands with the scattered taps."""
        spacing_mhz = self.spacing_mhz or DEFAULT_SPACING_MHZ
        width_mhz = spacing_mhz if self.subband_mhz is None else self.subband_mhz
        delays, powers, _ = load_profile(self.profile)
        taps = tuple(delays), tuple(np.sqrt(powers / 2))
        return Band(self.size, spacing_mhz, width_mhz, self.delay_spread_ns / 1000, *taps)

    def _power_gain(self, parts: Singles, times_s: Floats) -> Singles:
        band, gains = self._band, parts[0]
        if load_profile(self.profile).line_of_sight_power:
            band = band._replace(delays=(0.0, *band.delays), amplitudes=(1.0, *band.amplitudes))
            specular = self._line_of_sight(np.broadcast_to(times_s, parts.shape[-1]))
            gains = np.vstack([specular, gains])
        return equivalent_gains(band, gains.reshape(-1, 2, parts.shape[-1]), self._mean_snr)

    def _reader(self, process: ClarkeProcess, periods: float) -> Reader:
        if not is_faster(self._band, periods):
            return super()._reader(process, periods)
        subbands = SlowSubbands(self._band, process, self._mean_snr)
        return lambda times_s: subbands.gains(times_s, self._line_of_sight(times_s))

    def _line_of_sight(self, times_s: Floats) -> Singles:
        """The specular gain's real and imaginary parts, of shape (2, times)."""
        if not (amplitude := math.sqrt(load_profile(self.profile).line_of_sight_power)):
            return np.zeros((2, len(times_s)), np.float32)
        # Beside circular Gaussian gains, its first phase makes no difference.
        turns = LINE_OF_SIGHT_DOPPLER * (self.max_doppler_hz or 0) * times_s
        angle = (2 * np.pi * (turns - np.floor(turns))).astype(np.float32)
        return np.array([amplitude * np.cos(angle), amplitude * np.sin(angle)])
