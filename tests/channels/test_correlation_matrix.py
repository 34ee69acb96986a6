"""A correlation matrix: the powers' correlations, in a run and for the oracle, and refusals."""

import numpy as np
import pytest
from fading_tools import SLOT_S, assert_estimates, batches, distributions_of, simulate, trace
from scipy.special import j0
from tools import WIFI_RATES, rayleigh, rayleigh_wifi_pmf, run, scenario

import channelsim
from channelsim.channels.distributions import ContinuousDistribution
from channelsim.channels.fading.correlation import cholesky_factor
from channelsim.channels.rician import Rayleigh, Rician

LAGS = np.subtract.outer(np.arange(6), np.arange(6))
MIXED = (-0.8) ** abs(LAGS)


def assert_correlations(first, second, expected):
    for i, j in np.ndindex(expected.shape):
        pairs = zip(batches(first[i]), batches(second[j]), strict=True)
        assert_estimates([np.corrcoef(x, y)[0, 1] for x, y in pairs], expected[i, j], 1e-9)


@pytest.mark.parametrize("doppler_hz", [None, 200])
def test_rayleigh_powers_correlate_by_the_square_and_keep_their_means(doppler_hz):
    snr = trace(Rayleigh(mean_snr_db=0, count=6, correlation=MIXED, doppler_hz=doppler_hz), 200_000)
    assert_correlations(snr, snr, MIXED**2)
    for channel in snr:
        assert_estimates(batches(channel).mean(axis=1), 1)


def test_rician_powers_show_the_sign():
    """The powers |sqrt(K) + h|² have the covariance ρ² + 2 K ρ."""
    entry = Rician(mean_snr_db=0, count=6, k_factor_db=10, correlation=MIXED)
    for snr in trace(entry, 200_000), distributions_of(entry)[0].snr:
        assert_correlations(snr, snr, (MIXED**2 + 20 * MIXED) / 21)


def test_a_stale_reading_says_as_much_of_the_other_channels_as_its_age_leaves():
    entry = Rayleigh(mean_snr_db=0, count=6, correlation=MIXED, doppler_hz=200)
    (sample,) = distributions_of(entry, 0.7 * SLOT_S)
    for snr, stale in simulate(entry, [200_000], 0.7 * SLOT_S), (sample.snr, sample.stale_snr):
        assert_correlations(snr, stale, (MIXED * j0(2 * np.pi * 200 * 0.7 * SLOT_S)) ** 2)


def test_all_ones_is_one_channel_many_times():
    snr = trace(Rayleigh(mean_snr_db=0, count=256, correlation=np.ones((256, 256))), 100)
    assert (snr == snr[0]).all()


@pytest.mark.parametrize(
    ("channels", "decimals", "tolerance"), [(256, 16, 1e-4), (256, 5, 5e-4), (16, 3, 5e-3)]
)
def test_a_singular_matrix_survives_rounding(channels, decimals, tolerance):
    """Antennas a tenth of a wavelength apart."""
    typed = j0(0.2 * np.pi * np.subtract.outer(*[np.arange(channels)] * 2)).round(decimals)
    entry = Rayleigh(mean_snr_db=0, count=channels, correlation=typed.tolist())
    lower = cholesky_factor(entry.correlation).astype(float)
    assert abs(lower @ lower.T - typed).max() <= tolerance
    assert np.square(lower).sum(axis=1) == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("doppler_hz", [None, 50])
def test_the_identity_is_independent_channels(doppler_hz):
    keys = {"mean_snr_db": [3, 9], "doppler_hz": doppler_hz}
    entry = Rayleigh(correlation=[[1, 0], [0, 1]], **keys)
    assert np.array_equal(trace(entry, 100), trace(Rayleigh(**keys), 100))
    assert [type(each) for each in distributions_of(entry)] == [ContinuousDistribution] * 2


def test_a_sweep_of_matrices_gives_each_its_oracle():
    same, opposite, apart = ([[1, rho], [rho, 1]] for rho in (1, -1, 0))
    sweep = {"channels.correlation": [same, opposite, apart]}
    summary = run(scenario(rayleigh([12, 12]), policy="oracle", slots=50, sweep=sweep)).summary
    pmf = rayleigh_wifi_pmf(12)
    mean = pmf @ WIFI_RATES
    error = np.sqrt(pmf @ (WIFI_RATES - mean) ** 2 / 2**20)
    expected = [mean, mean, pmf @ np.maximum(WIFI_RATES, mean)]
    assert summary.oracle_reward.tolist() == pytest.approx(expected, abs=4.5 * error)


def test_workers_change_nothing_with_deployments_shadowing_and_stale_readings():
    keys = {"count": 6, "doppler_hz": 30, "shadowing_db": 3, "shadowing_time_s": 0.1}
    entry = rayleigh({"uniform": [5, 15]}, correlation=MIXED.tolist(), **keys)
    tables = scenario(entry, policy="oracle", replications=2, probe={"age_us": 500})
    assert run(tables).replications.equals(run(tables, workers=2).replications)


@pytest.mark.parametrize(
    ("matrix", "count", "words"),
    [
        ([[1, 0.5], [0.5, 1]], None, "nothing says how many channels .* set count"),
        ([[1, 0.5], [0.5, 1]], 3, "is 2 x 2, but the entry has 3 channels"),
        ([[1, 0.5, 0], [0.5, 1, 0]], 2, "is 2 x 3"),
        ([], 2, "is 0 x 0"),
        ([[1]], 1, "needs several channels"),
        ([[1, 0.5], [1]], 2, "rows of 1 to 2 entries"),
        ([[1, 0.5], [0.4, 1]], 2, "symmetric, but has 0.5 in row 1, column 2"),
        ([[1, 0.5], [0.5, 0.9]], 2, "diagonal, but has 0.9 in row 2, column 2"),
        ([[1, -1.5], [-1.5, 1]], 2, "between -1 and 1, but has -1.5"),
        (1.6 * np.eye(3) - 0.6, 3, "not positive semidefinite.* is -0.2;"),
        ([1, 0.5], 2, "a number from 0 to 1, or a matrix"),
        ([[1, np.nan], [np.nan, 1]], 2, "a number from 0 to 1, or a matrix"),
        (-0.5, 2, "a number from 0 to 1, or a matrix"),
    ],
)
def test_refusals_give_the_key_and_the_cause(matrix, count, words):
    with pytest.raises(channelsim.InputError, match=f"correlation: .*{words}"):
        channelsim.load_scenario(scenario(rayleigh(9, count=count, correlation=matrix)))
