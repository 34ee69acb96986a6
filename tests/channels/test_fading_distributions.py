"""The distribution of the SNR in one slot, against SciPy's distributions and closed forms."""

import numpy as np
import pytest
from fading_tools import TIMING, assert_estimates, batches, distributions_of, trace
from scipy import integrate, special, stats

from channelsim.channels.base import Realisation
from channelsim.channels.nakagami import Nakagami
from channelsim.channels.rician import Rayleigh, Rician


def rician_power(k_factor_db):
    k = 10 ** (k_factor_db / 10)
    return stats.ncx2(2, 2 * k, scale=1 / (2 * (k + 1)))


CASES = [
    pytest.param(Rayleigh, {}, stats.expon(), id="rayleigh"),
    *(pytest.param(Rician, {"k_factor_db": k}, rician_power(k), id=f"K={k}") for k in (-50, 6, 15)),
    *(
        pytest.param(Nakagami, {"m": m}, stats.gamma(m, scale=1 / m), id=f"m={m}")
        for m in (0.5, 0.7, 1.5, 2.7, 3, 40)
    ),
]


@pytest.mark.parametrize("doppler_hz", [None, 383])
@pytest.mark.parametrize(("model", "keys", "power"), CASES)
def test_samples_have_the_distribution_and_the_mean(model, keys, power, doppler_hz):
    snr = trace(model(mean_snr_db=17, offset_db=3, count=16, doppler_hz=doppler_hz, **keys), 25_000)
    assert stats.ks_1samp(snr.ravel() / 100, power.cdf, method="asymp").statistic < 0.006
    assert_estimates(snr.mean(axis=1), 100)


@pytest.mark.parametrize("doppler_hz", [None, 383])
def test_deep_fades_are_as_frequent_as_they_should_be(doppler_hz):
    snr = trace(Rayleigh(mean_snr_db=0, count=16, doppler_hz=doppler_hz), 200_000)
    assert_estimates((snr < 1e-4).mean(axis=1), 1e-4)
    assert_estimates((snr > 8).mean(axis=1), np.exp(-8))


@pytest.mark.parametrize(
    ("model", "keys", "power"),
    [*CASES, *((Rician, {"k_factor_db": k}, rician_power(k)) for k in (33, 33.1, 60))],
)
def test_closed_form_distributions(model, keys, power):
    first, second = distributions_of(model(mean_snr_db=[0, 20], doppler_hz=5, **keys))
    levels = np.linspace(0.001, 0.999, 41)
    assert first.gain_cdf(power.ppf(levels)) == pytest.approx(levels, abs=1e-6)
    assert first.gain_cdf(np.array([0, 1e40, np.inf])).tolist() == [0, 1, 1]
    assert (first.mean_snr, second.mean_snr) == pytest.approx((1, 100))
    assert len({first.gain_cdf, distributions_of(model(mean_snr_db=3, **keys))[0].gain_cdf}) == 1


@pytest.mark.parametrize("doppler_hz", [None, 100])
@pytest.mark.parametrize(("mean_snr_db", "bits"), [(0, 0.860347), (10, 2.906515), (20, 5.884048)])
def test_ergodic_capacity(mean_snr_db, bits, doppler_hz):
    snr = trace(Rayleigh(mean_snr_db=mean_snr_db, count=16, doppler_hz=doppler_hz), 100_000)
    assert_estimates(np.log2(1 + snr).mean(axis=1), bits)


def test_best_of_eight_channels_has_the_capacity_of_independent_ones():
    snr = trace(Rayleigh(mean_snr_db=10, count=8, doppler_hz=100), 200_000)
    assert_estimates(batches(np.log2(1 + snr.max(axis=0))).mean(axis=1), 4.6865, 5e-5)


@pytest.mark.parametrize("spread_db", [0.01, 3, 8, 20])
@pytest.mark.parametrize(("model", "keys", "power"), [CASES[0], CASES[3], CASES[4]])
def test_shadowed_cdf_equals_quadrature(model, keys, power, spread_db):
    (distribution,) = distributions_of(
        model(mean_snr_db=0, shadowing_db=spread_db, shadowing_time_s=1, **keys)
    )
    spread, levels = spread_db * np.log(10) / 10, np.linspace(-8, 8, 4001)
    gains = np.logspace(-8, 2, 21)
    given_level = power.cdf(gains[:, None] / np.exp(spread * levels - spread**2 / 2))
    expected = integrate.trapezoid(given_level * stats.norm.pdf(levels), levels)
    assert distribution.gain_cdf(gains) == pytest.approx(expected, abs=1e-5)


def test_shadowed_cdf_of_a_steady_channel_is_log_normal():
    (distribution,) = distributions_of(
        Rician(mean_snr_db=0, k_factor_db=60, shadowing_db=6, shadowing_time_s=1)
    )
    spread, levels = 0.6 * np.log(10), np.linspace(-4, 4, 17)
    gains = np.exp(spread * levels - spread**2 / 2)
    assert distribution.gain_cdf(gains) == pytest.approx(special.ndtr(levels), abs=1e-5)


def test_shadowed_samples_follow_their_distribution():
    entry = Nakagami(mean_snr_db=0, m=2, count=16, shadowing_db=6, shadowing_time_s=5e-4)
    snr = trace(entry, 25_000)
    assert (
        stats.ks_1samp(snr.ravel(), distributions_of(entry)[0].gain_cdf, method="asymp").statistic
        < 0.006
    )
    assert_estimates(snr.mean(axis=1), 1)


def test_deployments_are_uniform_in_decibels_and_differ_by_replication():
    entry = Rayleigh(mean_snr_db={"uniform": [10, 20]}, count=1000, offset_db=-10)
    first, again, second = (entry.deploy(Realisation(1, replication)) for replication in (0, 0, 1))
    assert entry.is_random_deployment
    assert not first.is_random_deployment
    assert first == again != second
    assert stats.kstest(np.log10(first.mean_snr(TIMING)), "uniform").pvalue > 0.001
