"""The bulk normal variates, against the maths library."""

import numpy as np

from channelsim.core.jit import kernel
from channelsim.core.variates import box_muller


def transform(first, second):
    box_muller(first, second)


transform = kernel(transform, cached=False)


def test_normals_follow_box_and_muller_s_formula():
    edges = [2.0**-33, 1e-9, 0.25, 0.5, 0.5**0.5, 1 - 2.0**-24, 1]
    grid = np.r_[edges, np.random.default_rng(1).random(300)].astype(np.float32)
    first, second = (axis.ravel() for axis in np.meshgrid(grid, grid))
    radius = np.sqrt(1e-9 - 2 * np.log(first, dtype=float))
    expected = radius * np.exp(2j * np.pi * second.astype(float))
    transform(first, second)
    assert (abs(first + 1j * second - expected) < 2e-6 * radius).all()
