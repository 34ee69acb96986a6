"""Fading in time, against J0 and Rice's level-crossing rate."""

from itertools import islice

import numpy as np
import pytest
from fading_tools import (
    SLOT_S,
    TIMING,
    assert_estimates,
    batches,
    row_correlations,
    simulate,
    trace,
)
from scipy import fft, special

from channelsim.channels.base import Realisation
from channelsim.channels.fading.aliased import aliased_chunks
from channelsim.channels.fading.clarke import ClarkeProcess
from channelsim.channels.fading.gaussian import CHUNK_SLOTS
from channelsim.channels.nakagami import Nakagami
from channelsim.channels.rician import Rayleigh, Rician
from channelsim.core.streams import Purpose


def complex_gains(doppler_per_slot, slots, first_slot=0):
    streams = [Realisation(seed=1).stream(Purpose.FADING, channel) for channel in range(16)]
    if doppler_per_slot < 0.25:
        process = ClarkeProcess(streams, 1, doppler_per_slot / SLOT_S, readers=1)
        parts = process.read((first_slot + np.arange(slots)) * SLOT_S)
    else:
        chunks = aliased_chunks(streams, 1, doppler_per_slot, -first_slot)
        parts = np.dstack(list(islice(chunks, slots // CHUNK_SLOTS)))
    return ((real + 1j * imaginary) * 0.5**0.5 for real, imaginary in parts)


def autocorrelation_error(doppler_per_slot, first_slot, slots=10**6):
    lags = np.arange(int(np.ceil(3 / doppler_per_slot)) + 1)
    gains = complex_gains(doppler_per_slot, slots, first_slot)
    spectrum = sum(np.abs(fft.fft(gain, 2**20)) ** 2 for gain in gains) / 16
    measured = fft.ifft(spectrum)[lags] / (slots - lags)
    return np.abs(measured - special.j0(2 * np.pi * doppler_per_slot * lags)).max()


def crossings_per_slot(power, level):
    return ((power[:, :-1] < level) & (power[:, 1:] >= level)).mean(axis=1)


@pytest.mark.parametrize(
    ("doppler_per_slot", "first_slot"),
    [(doppler, 0) for doppler in (0.01, 0.1, 0.24, 0.25, 0.5, 0.73, 3, 100)]
    + [(0.01, 10**8), (0.1, 10**11), (0.5, 10**11 + 7)],
)
def test_autocorrelation_of_one_run_is_j0(doppler_per_slot, first_slot):
    assert autocorrelation_error(doppler_per_slot, first_slot) < 0.01


@pytest.mark.parametrize("first_slot", [0, 10**8])
def test_level_crossing_rate(first_slot):
    power = np.abs(list(complex_gains(0.005, 400_000, first_slot))) ** 2
    for level in (0.1, 1):
        rice = np.sqrt(2 * np.pi * level) * 0.005 * np.exp(-level)
        assert_estimates(crossings_per_slot(power, level), rice)


def test_a_source_is_as_good_after_1e8_slots():
    source = Rayleigh(mean_snr_db=0, doppler_hz=5).open(TIMING, Realisation(seed=1))
    snr = np.empty((1, 2_000_000))
    for _ in range(51):
        source.fill(snr, None)
    power = batches(snr[0])
    assert_estimates(power.mean(axis=1), 1)
    assert_estimates(crossings_per_slot(power, 1), 0.9221 * 0.005)
    for lag in (36, 122):
        expected = special.j0(2 * np.pi * 0.005 * lag) ** 2
        assert_estimates(row_correlations(power[:, lag:], power[:, :-lag]), expected)


@pytest.mark.parametrize("m", [0.5, 1, 2.5])
def test_nakagami_level_crossing_rate_is_the_classical_one(m):
    power = trace(Nakagami(mean_snr_db=0, m=m, count=16, doppler_hz=5), 200_000)
    scaled = m * 0.3
    expected = np.sqrt(2 * np.pi) * 0.005 * scaled ** (m - 0.5) * np.exp(-scaled) / special.gamma(m)
    assert_estimates(crossings_per_slot(power, 0.3), expected)


@pytest.mark.parametrize(
    ("model", "keys", "k_factor"),
    [(Rayleigh, {}, 0), (Rician, {"k_factor_db": 10}, 10), (Nakagami, {"m": 2}, 0)],
)
@pytest.mark.parametrize("age_slots", [0.3, 2.5, 7, 10**9])
def test_stale_readings_correlate_as_their_age_says(model, keys, k_factor, age_slots):
    entry = model(mean_snr_db=0, count=16, doppler_hz=90, **keys)
    snr, stale = simulate(entry, [50_000], age_slots * SLOT_S)
    j0 = special.j0(2 * np.pi * 0.09 * age_slots)
    expected = (j0**2 + 2 * k_factor * j0) / (2 * k_factor + 1)
    assert_estimates(row_correlations(snr, stale), expected)


@pytest.mark.parametrize("periods", [0.3, 0.5, 2.2])
@pytest.mark.parametrize("age_slots", [0.05, 0.6, 1, 2.3, 2001.25])
def test_so_do_those_of_fast_fading_with_every_slot_near_them(periods, age_slots):
    entry = Rayleigh(mean_snr_db=0, count=16, doppler_hz=periods / SLOT_S)
    snr, stale = simulate(entry, [777, 30_000], age_slots * SLOT_S)
    np.testing.assert_equal(snr, trace(entry, 30_777))
    assert_estimates(stale.mean(axis=1), 1)
    for back in range(int(age_slots), int(age_slots) + 2):
        expected = special.j0(2 * np.pi * periods * (age_slots - back)) ** 2
        found = row_correlations(snr[:, : snr.shape[1] - back], stale[:, back:])
        assert_estimates(found, expected, reference_error=1e-4)


def test_fast_fading_keeps_its_power_and_its_memory_where_blocks_meet():
    gains = np.array(list(complex_gains(0.25, 200 * CHUNK_SLOTS)))
    for lag, expected in enumerate(special.j0(np.pi / 2 * np.arange(2))):
        products = (gains * np.roll(gains, lag, axis=1).conj()).real.reshape(-1, CHUNK_SLOTS)
        for slot in 0, 1, 100, 200, 399, 400, 1999:
            assert_estimates(products[:, slot], expected)


def test_speed_and_carrier_give_the_doppler():
    # 108 km/h is 30 m/s, and at 2.99792458 GHz a wavelength is 0.1 m.
    moving = Rayleigh(mean_snr_db=0, speed_kmh=108, carrier_ghz=2.99792458)
    expected = trace(Rayleigh(mean_snr_db=0, doppler_hz=300), 100)
    assert trace(moving, 100) == pytest.approx(expected, rel=1e-3)


def test_slots_without_doppler_are_independent():
    for entry in Rayleigh(mean_snr_db=0, count=16), Rician(mean_snr_db=0, count=16, k_factor_db=3):
        snr = trace(entry, 50_000)
        for lag in (1, 1000, 2000):
            assert_estimates(row_correlations(snr[:, lag:], snr[:, :-lag]), 0)


def test_no_doppler_shift_freezes_a_draw_from_the_distribution():
    snr = trace(Rayleigh(mean_snr_db=0, count=1024, doppler_hz=0), 2500)
    assert (snr == snr[:, :1]).all()
    assert_estimates(snr[:, 0], 1)
    assert_estimates(snr[:, 0] < 0.5, 1 - np.exp(-0.5))


def test_gains_never_jump():
    # A step has the RMS sqrt(2) π x Doppler x slot; one of 5.5 times that has the chance e^-30.
    steps = np.abs(np.diff(list(complex_gains(0.002, 300_000))))
    assert steps.max() < 5.5 * np.sqrt(2) * np.pi * 0.002
