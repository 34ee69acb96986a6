"""The rate tables of IEEE 802.11a and ax, 5G NR and IEEE 802.15.4, each at 10% frame errors."""

from functools import cache
from math import comb, exp
from typing import ClassVar, Literal

from pydantic import Field
lazy from scipy.optimize import brentq

from channelsim.radio.frames import OFDM, FrameFormat
from channelsim.radio.links import StepLink, Steps

# fmt: off
# Thresholds from ns-3's NIST error model (1,536 bytes).
_OFDM_STEPS = (
    (3.97, 6.0), (6.86, 9.0), (6.98, 12.0), (9.87, 18.0), (13.51, 24.0), (16.62, 36.0),
    (21.36, 48.0), (22.63, 54.0),
)
# MCS 0 to 11 in 20 MHz. Thresholds from ns-3's error-rate tables (AWGN, LDPC, 1458 bytes).
_WIFI6_STEPS = (
    (-0.67, 8.60), (2.34, 17.21), (4.81, 25.81), (7.87, 34.41), (10.89, 51.62),
    (15.08, 68.82), (16.46, 77.43), (17.99, 86.03), (21.64, 103.24), (23.47, 114.71),
    (26.78, 129.04), (28.86, 143.38),
)
# CQI 1 to 15 of TS 38.214 tables 5.2.2.1-2 and -3, in bit/s/Hz. Thresholds from NeoRadium (AWGN).
_NR_STEPS = {
    1: (
        (-6.26, 0.1523), (-4.40, 0.2344), (-2.26, 0.3770), (-0.35, 0.6016), (1.57, 0.8770),
        (3.28, 1.1758), (5.69, 1.4766), (7.24, 1.9141), (9.12, 2.4063), (11.15, 2.7305),
        (12.83, 3.3223), (14.46, 3.9023), (16.48, 4.5234), (17.82, 5.1152), (19.42, 5.5547),
    ),
    2: (
        (-6.26, 0.1523), (-2.26, 0.3770), (1.57, 0.8770), (5.69, 1.4766), (7.24, 1.9141),
        (9.12, 2.4063), (11.15, 2.7305), (12.83, 3.3223), (14.46, 3.9023), (16.48, 4.5234),
        (17.82, 5.1152), (20.12, 5.5547), (21.73, 6.2266), (23.72, 6.9141), (25.03, 7.4063),
    ),
}
# fmt: on
_WIFI6_DATA_TONES = {20: 234, 40: 468, 80: 980, 160: 1960}
_OQPSK_RATE_MBPS = 0.25


class Ieee80211a(StepLink):
    """IEEE 802.11a: OFDM in 20 MHz, at 6 to 54 Mbit/s."""

    frame_format: ClassVar = OFDM

    model: Literal["ieee80211a"] = "ieee80211a"

    @property
    def steps(self) -> Steps:
        return _OFDM_STEPS


class Wifi6(StepLink):
    """IEEE 802.11ax with one stream and a 0.8 µs guard interval."""

    # The legacy preamble, RL-SIG, HE-SIG-A, HE-STF and one HE-LTF, at ns-3's lengths.
    frame_format: ClassVar = FrameFormat(20.0 + 4 + 8 + 4 + 8, 13.6)
    has_legacy_control: ClassVar[bool] = True

    model: Literal["wifi6"] = "wifi6"
    bandwidth_mhz: Literal[20, 40, 80, 160] = Field(
        20, description="In MHz. Rates scale with the data tones; the SNR is over this width."
    )

    @property
    def steps(self) -> Steps:
        widening = _WIFI6_DATA_TONES[self.bandwidth_mhz] / _WIFI6_DATA_TONES[20]
        return tuple((snr_db, rate * widening) for snr_db, rate in _WIFI6_STEPS)


class Nr(StepLink):
    """5G NR with one layer: the CQI's spectral efficiency times the bandwidth, with no overhead."""

    model: Literal["nr"] = "nr"
    cqi_table: Literal[1, 2] = Field(1, description="1 goes up to 64QAM, 2 up to 256QAM.")
    bandwidth_mhz: float = Field(20, ge=1e-9, le=1e6, description="In MHz.")

    @property
    def steps(self) -> Steps:
        table = _NR_STEPS[self.cqi_table]
        return tuple((snr_db, efficiency * self.bandwidth_mhz) for snr_db, efficiency in table)


class Ieee802154(StepLink):
    """O-QPSK at 2.4 GHz: 250 kbit/s where at most 10% of the frames are lost."""

    model: Literal["ieee802154"] = "ieee802154"
    frame_bytes: int = Field(127, ge=5, le=127, description="A frame's length, in bytes.")

    @property
    def steps(self) -> Steps:
        return ((_oqpsk_threshold_db(self.frame_bytes), _OQPSK_RATE_MBPS),)


@cache
def _oqpsk_threshold_db(frame_bytes: int) -> float:
    """Solve 1 - (1 - BER)^bits = 0.1, with the BER of IEEE 802.15.4-2006 annex E as ns-3 has it."""

    def excess_loss(snr_db: float) -> float:
        snr = 10 ** (snr_db / 10)
        terms = ((-1) ** k * comb(16, k) * exp(20 * snr * (1 / k - 1)) for k in range(2, 17))
        bit_error_rate: float = sum(terms) / 30
        return 0.9 - (1 - bit_error_rate) ** (8 * frame_bytes)

    return brentq(excess_loss, -10, 10)
