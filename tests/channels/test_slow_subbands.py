"""The shortcut for slowly fading sub-bands, against the formula in double precision."""

import numpy as np
import pytest

from channelsim.channels.base import Realisation, Timing
from channelsim.channels.fading import slow_subbands
from channelsim.channels.fading.clarke import ClarkeProcess
from channelsim.channels.fading.slow_subbands import SlowSubbands
from channelsim.channels.fading.subbands import Band
from channelsim.channels.fading.vectors import fma
from channelsim.channels.tdl import Tdl, load_profile
from channelsim.core.jit import kernel
from channelsim.core.streams import Purpose


def plain_snr(band, process, times_s, specular, means):
    parts = process.read(times_s)[0]
    within = (np.arange(band.tones) + 0.5) / band.tones - 0.5
    mhz = np.add.outer(np.arange(band.subbands) * band.spacing_mhz, within * band.width_mhz)
    waves = np.exp(-2j * np.pi * mhz[..., None] * band.spread_us * band.delays)
    responses = waves * band.amplitudes @ (parts[::2] + 1j * parts[1::2]) + specular
    return np.expm1(np.log1p(means[:, None, None] * abs(responses) ** 2).mean(axis=1))


def band_of(profile, subbands, spread_us):
    delays, powers, _ = load_profile(profile)
    return Band(subbands, 20, 20, spread_us, tuple(delays), tuple(np.sqrt(powers / 2)))


@pytest.mark.parametrize(("subbands", "spread_us"), [(9, 0.21), (16, 0.1)])
@pytest.mark.parametrize("mean_db", [-190, 0, 15, 40, 90, 180])
@pytest.mark.parametrize("doppler_hz", [0, 20, 49])
def test_any_snr_and_doppler(subbands, spread_us, mean_db, doppler_hz):
    band, rng = band_of("C", subbands, spread_us), np.random.default_rng(0)
    process = ClarkeProcess([rng], len(band.delays), doppler_hz, readers=1)
    times_s, means = 5.5 + np.arange(1001) / 1000, 10 ** ((mean_db + np.arange(subbands)) / 10)
    specular = rng.standard_normal((2, len(times_s)), np.float32)
    np.testing.assert_allclose(
        SlowSubbands(band, process, means).gains(times_s, specular) * means[:, None],
        plain_snr(band, process, times_s, specular[0] + 1j * specular[1], means),
        rtol=1e-4,  # A tone in a deep fade has few digits.
    )


@pytest.mark.parametrize("profile", "AD")
def test_a_run_and_its_stale_readings(profile):
    entry = Tdl(mean_snr_db=10, count=8, profile=profile, delay_spread_ns=100, doppler_hz=20)
    band, realisation = band_of(profile, 8, 0.1), Realisation(seed=3)
    snrs = np.empty((2, 8, 7000))
    entry.open(Timing(1e-3, age_s=0.6), realisation).fill(*snrs)
    process = ClarkeProcess([realisation.stream(Purpose.SHARED_FADING)], len(band.delays), 20, 1)
    for snr, times_s in zip(snrs, np.arange(7000) / 1000 - [[0], [0.6]], strict=True):
        line = load_profile(profile).line_of_sight_power ** 0.5 * np.exp(28j * np.pi * times_s)
        expected = plain_snr(band, process, times_s, line, np.full(8, 10.0))
        np.testing.assert_allclose(snr, expected, rtol=1e-3)  # Times round to other phases.
        assert np.quantile(abs(snr / expected - 1), 0.99) < 3e-6


def test_uncompiled_it_gives_the_same_bits(monkeypatch):
    band, rng = band_of("D", 9, 0.05), np.random.default_rng(0)
    process, specular = ClarkeProcess([rng], len(band.delays), 20, 1), np.ones((2, 40), np.float32)
    subbands = SlowSubbands(band, process, np.geomspace(1, 1000, 9))
    case = np.arange(40) / 1000, specular
    compiled, products = subbands.gains(*case), slow_subbands._products_less_one
    monkeypatch.setattr(slow_subbands, "_products_less_one", getattr(products, "py_func", products))
    np.testing.assert_array_equal(subbands.gains(*case), compiled)


def test_fma_rounds_once_like_the_cpu():
    compiled = kernel(lambda a, b, c: fma(a, b, c), cached=False)
    # In double precision these sums fall halfway between two singles.
    ties = [(1 + 2**-23, sign * (1 - 2**-23), 2**24 + 2) for sign in (1, -1)]
    for case in np.float32([*ties, *np.random.default_rng(0).standard_normal((1000, 3))]):
        assert fma(*case) == compiled(*case)
