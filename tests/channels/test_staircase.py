"""Step functions, against NumPy's search."""

import numpy as np
import pytest

from channelsim.channels.staircase import Staircase


@pytest.mark.parametrize("steps", [0, 1, 4, 5, 12, 20, 21, 3000])
def test_each_input_gets_the_value_of_the_last_threshold_that_it_reaches(steps):
    rng = np.random.default_rng(steps)
    thresholds = np.sort(rng.choice(2**32 - 2, steps, replace=False)) + 1.0
    values = rng.random(steps + 1)
    staircase = Staircase(thresholds, values)
    whole = np.r_[0, 2**32 - 1, thresholds - 1, thresholds, rng.integers(2**32, size=999)]
    floats = np.r_[whole, np.nextafter(thresholds, 0), 1e-300, np.inf]
    for inputs in whole.astype(np.uint32), floats:
        out = np.empty(len(inputs))
        staircase.write(inputs, out)
        np.testing.assert_equal(out, values[thresholds.searchsorted(inputs, "right")])
    staircase.write(floats, floats)
    np.testing.assert_equal(floats, out)
