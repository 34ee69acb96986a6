"""Correlated channels, and the snapshots that stand for a distribution with no closed form."""

import numpy as np
import pytest
from fading_tools import (
    SLOT_S,
    assert_estimates,
    assert_same_mean,
    batches,
    distributions_of,
    row_correlations,
    simulate,
    trace,
)

from channelsim.channels.nakagami import Nakagami
from channelsim.channels.rician import Rayleigh, Rician
from channelsim.channels.tdl import Tdl


@pytest.mark.parametrize("doppler_hz", [None, 200])
@pytest.mark.parametrize("correlation", [0, 0.3, 0.9])
@pytest.mark.parametrize(
    ("model", "keys", "k"), [(Rayleigh, {}, 0), (Rician, {"k_factor_db": 0}, 1)]
)
def test_correlation_of_powers(model, keys, k, correlation, doppler_hz):
    entry = model(mean_snr_db=0, count=3, correlation=correlation, doppler_hz=doppler_hz, **keys)
    first, second, third = map(batches, trace(entry, 200_000))
    expected = (correlation**2 + 2 * k * correlation) / (2 * k + 1)
    assert_estimates(row_correlations(first, second), expected)
    assert_estimates(row_correlations(second, third), expected)
    assert_estimates(third.mean(axis=1), 1)
    assert entry.is_joint == (correlation > 0)


@pytest.mark.parametrize(
    "entry",
    [
        Rayleigh(mean_snr_db=[5, 10], doppler_hz=150, correlation=0.7),
        Rician(mean_snr_db=9, k_factor_db=9, doppler_hz=150, shadowing_db=4, shadowing_time_s=3e-3),
        Nakagami(mean_snr_db=10, m=1.3, doppler_hz=150),
        Tdl(mean_snr_db=10, count=2, profile="D", delay_spread_ns=30, doppler_hz=150),
    ],
)
def test_snapshots_agree_with_a_run(entry):
    def statistics(snr, stale):
        first, last, reading = (batches(np.log1p(row)) for row in (snr[0], snr[-1], stale[0]))
        best = np.where(reading > 2, first, last)
        rows = (first, reading, best, (first - last) ** 2, (first - reading) ** 2)
        return [row.mean(axis=1) for row in rows]

    (distribution,) = distributions_of(entry, 1.4 * SLOT_S)
    run = simulate(entry, [400_000], 1.4 * SLOT_S)
    for pair in zip(
        statistics(distribution.snr, distribution.stale_snr), statistics(*run), strict=True
    ):
        assert_same_mean(*pair)


def test_independent_channels_with_an_age_get_a_precise_distribution_each():
    distributions = distributions_of(Rayleigh(mean_snr_db=[0, 10, 20], doppler_hz=100), SLOT_S)
    for distribution, bits in zip(distributions, [0.860347, 2.906515, 5.884048], strict=True):
        assert distribution.snr.shape == distribution.stale_snr.shape == (1, distribution.snr.size)
        # Independent samples would have a standard error of 3e-4 to 7e-4.
        assert np.log2(1 + distribution.snr).mean() == pytest.approx(bits, rel=1e-4)


def test_a_joint_distribution_without_an_age_has_no_stale_values():
    (distribution,) = distributions_of(Rayleigh(mean_snr_db=0, count=4, correlation=0.5))
    assert len(distribution.snr) == 4
    assert distribution.stale_snr is None
