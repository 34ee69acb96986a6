"""Tapped delay lines, against TR 38.901's values and a plain simulation on many tones."""

import os
import subprocess
import sys

import numpy as np
import pytest
from fading_tools import (
    SLOT_S,
    assert_estimates,
    assert_same_mean,
    batches,
    row_correlations,
    simulate,
    trace,
)
from scipy import special

from channelsim.channels.fading.subbands import Band, equivalent_gains
from channelsim.channels.tdl import Tdl, load_profile

RMS_SPREADS = {"A": 1.0001, "B": 1.0, "C": 1.0, "D": 0.9937, "E": 1.0002}
K_FACTORS_DB = {"A": -np.inf, "B": -np.inf, "C": -np.inf, "D": 8.98, "E": 9.27}
FREQUENCY_CORRELATIONS = {  # Magnitudes at an RMS delay spread of 100 ns, by MHz.
    1: {"A": 0.8555, "B": 0.8459, "C": 0.9025, "D": 0.9710, "E": 0.9542},
    5: {"A": 0.7876, "B": 0.5640, "C": 0.5605, "D": 0.9471, "E": 0.9149},
    20: {"A": 0.4379, "B": 0.0791, "C": 0.6805, "D": 0.9437, "E": 0.9596},
}


def tones(profile, **keys):
    return Tdl(mean_snr_db=0, count=2, profile=profile, delay_spread_ns=100, subband_mhz=0, **keys)


@pytest.mark.parametrize("profile", "ABCDE")
def test_delay_spread_and_k_factor(profile):
    delays, powers, line_of_sight = load_profile(profile)
    spread = np.sqrt(powers @ delays**2 - (powers @ delays) ** 2)
    assert spread == pytest.approx(RMS_SPREADS[profile], abs=5e-5)
    assert line_of_sight / powers.sum() == pytest.approx(10 ** (K_FACTORS_DB[profile] / 10), 2e-3)


@pytest.mark.parametrize("profile", "ABCDE")
@pytest.mark.parametrize(("spacing_mhz", "doppler_hz"), [(1, None), (5, 383), (20, None)])
def test_frequency_correlation(profile, spacing_mhz, doppler_hz):
    entry = tones(profile, spacing_mhz=spacing_mhz, doppler_hz=doppler_hz)
    first, second = map(batches, trace(entry, 200_000))
    # With a specular power L and a correlation R, the powers have the covariance |R|² - L².
    specular = 1 - 1 / (1 + 10 ** (K_FACTORS_DB[profile] / 10))
    expected = FREQUENCY_CORRELATIONS[spacing_mhz][profile] ** 2 - specular**2
    assert_estimates(((first - 1) * (second - 1)).mean(axis=1), expected, reference_error=3e-4)
    assert_estimates(first.mean(axis=1), 1)


@pytest.mark.parametrize("profile", "AD")
@pytest.mark.parametrize("periods", [0.2, 0.7])
def test_correlation_in_time_shows_the_line_of_sights_doppler(profile, periods):
    snr, stale = simulate(tones(profile, doppler_hz=200), [100_000], periods / 0.2 * SLOT_S)
    k, j0 = 10 ** (K_FACTORS_DB[profile] / 10), special.j0(2 * np.pi * periods)
    expected = (j0**2 + 2 * k * j0 * np.cos(2 * np.pi * 0.7 * periods)) / (2 * k + 1)
    assert_estimates(row_correlations(batches(snr[0]), batches(stale[0])), expected)


@pytest.mark.parametrize(("profile", "delay_spread_ns"), [("A", 30), ("B", 100), ("C", 300)])
def test_subband_snr_is_capacity_equivalent(profile, delay_spread_ns):
    entry = Tdl(mean_snr_db=10, profile=profile, delay_spread_ns=delay_spread_ns)
    bits = batches(np.log2(1 + trace(entry, 100_000)[0]))
    assert_estimates(bits.mean(axis=1), 2.906515)  # Every tone is Rayleigh at 10 dB.

    delays, powers, _ = load_profile(profile)
    normals = np.random.default_rng(0).standard_normal((32_000, 2 * len(delays)))
    cycles = np.outer(delays * delay_spread_ns * 1e-9, np.linspace(-10e6, 10e6, 256))
    responses = normals.view(complex) * np.sqrt(powers / 2) @ np.exp(-2j * np.pi * cycles)
    plain = batches(np.log2(1 + 10 * np.abs(responses) ** 2).mean(axis=1))
    assert_same_mean(bits.std(axis=1, ddof=1), plain.std(axis=1, ddof=1))


@pytest.mark.parametrize("subbands", [1, 4, 5])
@pytest.mark.parametrize("mean_db", [-190, 0, 15, 40, 90, 190])
def test_single_precision_serves_any_snr(subbands, mean_db):
    delays, powers, _ = load_profile("C")
    band = Band(subbands, 20, 20, 0.21, tuple(delays), tuple(np.sqrt(powers / 2)))
    taps = np.random.default_rng(0).standard_normal((len(delays), 2, 160), np.float32)
    means = 10 ** ((mean_db + np.arange(subbands)) / 10)
    within = (np.arange(band.tones) + 0.5) / band.tones - 0.5
    cycles = 20 * np.add.outer(np.arange(subbands), within)[..., None] * 0.21 * delays
    responses = np.exp(-2j * np.pi * cycles) * band.amplitudes @ (taps[:, 0] + 1j * taps[:, 1])
    snr = np.expm1(np.log1p(means[:, None, None] * abs(responses) ** 2).mean(axis=1))
    np.testing.assert_allclose(equivalent_gains(band, taps, means) * means[:, None], snr, rtol=3e-5)


def test_no_digit_depends_on_the_threads_of_blas(tmp_path):
    entry = 'model = "tdl", profile = "D", delay_spread_ns = 900, mean_snr_db = 60, count = 2'
    (tmp_path / "s.toml").write_text(f"run.slots = 300\nchannels = [{{ {entry} }}]")
    for threads in "1", "4":
        command = [
            sys.executable,
            "-m",
            "channelsim",
            "export",
            "s.toml",
            "--out",
            f"{threads}.csv",
        ]
        environment = os.environ | {"OPENBLAS_NUM_THREADS": threads}
        subprocess.run(command, cwd=tmp_path, env=environment, check=True)
    assert (tmp_path / "1.csv").read_text() == (tmp_path / "4.csv").read_text()
    snr_db = np.loadtxt(tmp_path / "1.csv", delimiter=",", skiprows=1)[:, 1:]
    assert abs(snr_db - 60).max() < 6  # A product of 216 such tones would overflow.
