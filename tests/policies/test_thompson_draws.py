"""Thompson sampling's draws against SciPy's distributions, and its action given a draw."""

from typing import NamedTuple

import numpy as np
import pytest
from scipy import stats
from tools import WIFI_RATES, rayleigh, scenario

import channelsim
from channelsim.core.boxes import Box
from channelsim.core.jit import kernel
from channelsim.policies.baselines import thompson
from channelsim.policies.baselines.thompson.gammas import draw_gammas, new_gammas, set_shape
from channelsim.radio.turn import Turn


class Source(NamedTuple):
    rng: np.random.Generator
    gammas: tuple


def draw_rows(source, rows):
    for row in rows:
        draw_gammas(source.rng, source.gammas, row)


draw_rows = kernel(draw_rows, cached=False)


def gammas(shapes, draws):
    rows, rng = np.empty((draws, len(shapes))), np.random.default_rng(1)
    source = Source(rng, new_gammas(rng, len(shapes)))
    for index in np.flatnonzero(shapes):
        set_shape(source.gammas, index, shapes[index])
    draw_rows(Box(source), rows)
    return rows


@pytest.mark.parametrize("shapes", [[1], [1, 1, 2, 3, 7, 40, 1e3, 1e6, 1e11] * 3])
def test_gammas_have_their_distributions(shapes):
    for shape, column in zip(shapes, gammas(shapes, 200_000).T, strict=True):
        assert stats.kstest(column, stats.gamma(shape).cdf).pvalue > 1e-4


def test_gammas_are_independent_though_they_share_their_luck():
    draws = gammas([1] * 32, 200_000)
    for values in draws, draws < 0.05:  # Rejections decide the lower tail.
        correlations = np.corrcoef(values.T)[np.triu_indices(32, 1)]
        assert abs(correlations).max() < 4.5 / len(draws) ** 0.5


def test_a_row_longer_than_a_batch_has_new_draws_and_0_where_it_has_no_shape():
    draws = gammas([2, 0] * 600, 100)
    assert not draws[:, 1::2].any()
    assert stats.kstest(draws[:, ::2].ravel(), stats.gamma(2).cdf).pvalue > 1e-4
    assert len(np.unique(draws)) > 0.99 * 600 * 100


@pytest.mark.parametrize("channels", [2, 8, 11])
def test_the_action_is_the_best_for_the_drawn_distributions(channels):
    rng = np.random.default_rng(channels)
    costs, airtimes = rng.uniform(0, 20, channels), rng.uniform(0, 0.1, channels)
    entries = [
        rayleigh(15, probe={"cost": cost, "airtime_us": 1000 * airtime})
        for cost, airtime in zip(costs, airtimes, strict=True)
    ]
    loaded = channelsim.load_scenario(
        scenario(*entries, policy="thompson", probe={"switch_us": 30})
    )
    radio, turn = loaded.radio(rng), Turn()
    state, seen = loaded.policies[0].new_state(radio), [[WIFI_RATES[-1]] for _ in entries]
    kinds = set()
    for _ in range(200):
        turn.tuned = channel = rng.integers(channels)
        seen[channel].append(rate := rng.choice(WIFI_RATES[: channel + 3]))
        thompson._learn(state, radio, channel, rate)
        is_probe, i, j, _ = thompson._decide(state, radio, turn)
        rates = [np.array(list(dict.fromkeys(own))) for own in seen]
        weights = [state.weights[n::channels][: len(rates[n])] for n in range(channels)]
        means = np.array([np.average(r, weights=w) for r, w in zip(rates, weights, strict=True)])
        left = 1 - 0.03 * (np.arange(channels) != turn.tuned)
        sends, probes = left * means, np.empty((channels, channels))
        for n, f in enumerate(left - airtimes):
            after = np.maximum(f * rates[n][:, None], (f - 0.03) * means)
            probes[n] = np.average(after, axis=0, weights=weights[n]) - costs[n]
        np.fill_diagonal(probes, -np.inf)
        best = max(sends.max(), probes.max())
        assert (probes[i, j] if is_probe else sends[i]) == pytest.approx(best, rel=1e-12)
        kinds.add(is_probe)
    assert kinds == {False, True}
