"""The tracker's laws and regressions, run as plain Python against NumPy."""

import numpy as np
import pytest
from tools import WIFI_RATES, discrete, rayleigh, scenario

import channelsim
from channelsim.policies.tracker.laws import best_named_rate, count_in, excess, locate, new_knots
from channelsim.policies.tracker.slopes import add_pair, new_slopes


def learnt_law(channel, rates):
    radio = channelsim.load_scenario(scenario(channel)).radio(np.random.default_rng(0))
    knots = new_knots(radio)
    law, counts = np.zeros(len(knots.rate), np.float32), np.zeros(1, np.float32)
    for rate in rates:
        count_in(law, counts, 0, knots, rate)
    return radio, knots, law


@pytest.mark.parametrize(
    ("channel", "levels"), [(rayleigh(10), WIFI_RATES), (discrete([1, 2.5, 5]), [1, 2.5, 5])]
)
def test_a_law_on_few_rates_is_exact(channel, levels):
    rates = np.random.default_rng(1).choice(levels, 300)
    radio, knots, law = learnt_law(channel, rates)
    for threshold in np.linspace(0, 1.1 * max(levels), 23):
        expected = np.maximum(rates - threshold, 0).mean()
        assert excess(law, locate(knots, radio, threshold)) == pytest.approx(expected, abs=1e-3)
    deliveries = [level * np.mean(rates >= level) for level in levels]
    expected = levels[np.argmax(deliveries)], max(deliveries)
    assert best_named_rate(law, knots) == pytest.approx(expected, rel=1e-4)


def test_a_law_on_many_rates_errs_by_under_a_quarter_gap():
    levels = np.arange(1000.0)
    rates = np.random.default_rng(2).choice(levels[300:400], 200)
    radio, knots, law = learnt_law(discrete(levels.tolist()), rates)
    for threshold in range(0, 1000, 17):
        expected = np.maximum(rates - threshold, 0).mean()
        assert -1e-3 < excess(law, locate(knots, radio, threshold)) - expected < 1000 / 32 / 4


def test_slopes_are_a_channels_own_or_borrowed_or_zero():
    generator, slopes = np.random.default_rng(3), new_slopes(channels=3, ages=2)
    slopes = slopes._replace(schedule=slopes.schedule.view(np.recarray)[()])  # As kernels see it.
    for x, noise in generator.standard_normal((4000, 2)):
        add_pair(slopes, 0, 0, x, 0.9 * x + 0.3 * noise)
        add_pair(slopes, 1, 0, x, 0.3 * x + 0.3 * noise)
        add_pair(slopes, 0, 1, x, noise)
    assert slopes.slope[:, 0] == pytest.approx([0.9, 0.3, 0.6], abs=0.03)
    assert not slopes.slope[:, 1].any()
