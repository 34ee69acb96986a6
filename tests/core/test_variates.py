"""The bulk variates, against the maths library and SciPy's distributions."""

from typing import NamedTuple

import numpy as np
import pytest
from scipy import stats

from channelsim.core.boxes import Box
from channelsim.core.jit import kernel
from channelsim.core.variates import box_muller, draw_gammas, gamma_scratch


def transform(first, second):
    box_muller(first, second)


class Source(NamedTuple):
    rng: np.random.Generator


def draw_rows(source, shapes, scratch, rows):
    for row in rows:
        draw_gammas(source.rng, shapes, scratch, row)


transform = kernel(transform, cached=False)
draw_rows = kernel(draw_rows, cached=False)


def gammas(shapes, draws):
    rows = np.empty((draws, len(shapes)))
    source = Box(Source(np.random.default_rng(1)))
    draw_rows(source, np.array(shapes, float), gamma_scratch(len(shapes)), rows)
    return rows


def test_normals_follow_box_and_muller_s_formula():
    edges = [2.0**-33, 1e-9, 0.25, 0.5, 0.5**0.5, 1 - 2.0**-24, 1]
    grid = np.r_[edges, np.random.default_rng(1).random(300)].astype(np.float32)
    first, second = (axis.ravel() for axis in np.meshgrid(grid, grid))
    radius = np.sqrt(1e-9 - 2 * np.log(first, dtype=float))
    expected = radius * np.exp(2j * np.pi * second.astype(float))
    transform(first, second)
    assert (abs(first + 1j * second - expected) < 2e-6 * radius).all()


@pytest.mark.parametrize("shapes", [[1], [1, 1, 2, 3, 7, 40, 1e3, 1e6, 1e11] * 3])
def test_gammas_have_their_distributions(shapes):
    for shape, column in zip(shapes, gammas(shapes, 200_000).T, strict=True):
        assert stats.kstest(column, stats.gamma(shape).cdf).pvalue > 1e-4


def test_gammas_are_independent_though_they_share_their_luck():
    draws = gammas([1] * 32, 200_000)
    for values in draws, draws < 0.05:  # Rejections decide the lower tail.
        correlations = np.corrcoef(values.T)[np.triu_indices(32, 1)]
        assert abs(correlations).max() < 4.5 / len(draws) ** 0.5
