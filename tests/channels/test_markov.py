"""Markov channels, against stationary distributions and dwell times worked out by hand."""

import numpy as np
import pytest
from fading_tools import TIMING, assert_estimates, distributions_of, trace

from channelsim.channels.base import Realisation
from channelsim.channels.markov import Markov
from channelsim.core.streams import Purpose

STEPS = [[0.9, 0.1, 0], [0.05, 0.75, 0.2], [0, 0.4, 0.6]]
STATIONARY = [0.25, 0.5, 0.25]  # By detailed balance.


def states(count, slots):
    entry = Markov(snr_db=[-5, 5, 15], offset_db=5, transitions=STEPS, count=count)
    return np.log10(trace(entry, slots)).round().astype(int)


def test_occupancy_and_geometric_dwell_times():
    runs = states(16, 100_000)
    ends = [np.flatnonzero(np.diff(run)) for run in runs]
    for state, share in enumerate(STATIONARY):
        assert_estimates((runs == state).mean(axis=1), share)
        dwells = np.hstack(
            [np.diff(end)[run[end[1:]] == state] for run, end in zip(runs, ends, strict=True)]
        )
        assert_estimates(dwells, 1 / (1 - STEPS[state][state]))
        assert_estimates(dwells > 3, STEPS[state][state] ** 3)
    assert np.abs(np.diff(runs)).max() == 1


@pytest.mark.parametrize("size", [1, 2, 3, 4, 5, 40])
def test_each_step_inverts_its_rows_cdf_at_one_draw(size):
    matrix = np.random.default_rng(size).dirichlet(np.ones(size), size)
    entry = Markov(snr_db=list(range(size)), transitions=matrix.tolist())
    path = entry.snrs.searchsorted(trace(entry, 3000, Realisation(5))[0])
    draws = Realisation(5).stream(Purpose.FADING).random((3000, 1))
    np.testing.assert_equal(path[1:], (draws[1:] >= matrix.cumsum(axis=1)[path[:-1]]).sum(axis=1))


def test_the_first_slot_has_the_stationary_distribution():
    first = states(1024, 1)[:, 0]
    for state, share in enumerate(STATIONARY):
        assert_estimates(first == state, share)


@pytest.mark.parametrize(
    ("snr_db", "transitions", "values", "probabilities"),
    [
        ([0, 10, 20], STEPS, [1, 10, 100], STATIONARY),
        ([10, 0, 10], STEPS, [1, 10], [0.5, 0.5]),
        ([0, 10, 20], [[0, 1, 0], [0, 0.5, 0.5], [1, 0, 0]], [1, 10, 100], [0.25, 0.5, 0.25]),
        ([0, 10], [[0, 1], [1, 0]], [1, 10], [0.5, 0.5]),
        ([0, 10], [[0.5, 0.5], [0, 1]], [10], [1]),
        ([0, 10], [[1, 1e-15], [3e-15, 1]], [1, 10], [0.75, 0.25]),
    ],
)
def test_closed_form_distribution(snr_db, transitions, values, probabilities):
    entry = Markov(snr_db=snr_db, transitions=transitions, count=2)
    _, distribution = distributions_of(entry)
    assert distribution.values == pytest.approx(values)
    assert distribution.probabilities == pytest.approx(probabilities)
    assert entry.mean_snr(TIMING) == pytest.approx([np.dot(values, probabilities)] * 2)
