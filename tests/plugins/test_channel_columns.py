"""Plug-in channels that return a column for each of several channels, and warm-up in their fit."""

import numpy as np
import pytest
from fading_tools import simulate
from tools import WIFI_RATES, assert_mean, play, scenario

import channelsim
from channelsim import InputError, RunError
from channelsim.channels.base import Realisation, Timing
from channelsim.channels.plugin import PluginChannel

TOP = WIFI_RATES[-1]


class Seesaw:
    """In each slot one of two channels is at 30 dB, and the other at -10 dB."""

    def __init__(self, rng, first_share=0.5):
        self.rng, self.first_share = rng, first_share

    def snr_db(self, times_s):
        first = self.rng.random(len(times_s)) < self.first_share
        return np.where(np.c_[first, ~first], 30, -10)


class Clock:
    """The SNR in dB is the time in seconds, beside a steady column if `paired`."""

    def __init__(self, rng, paired):
        self.paired = paired

    def snr_db(self, times_s):
        return np.c_[0 * times_s, times_s] if self.paired else times_s


class Shaped:
    def __init__(self, rng, make):
        self.snr_db = make

    def snr_db(self, times_s): ...


@pytest.mark.parametrize("keys", [{}, {"count": 2}])
def test_one_probe_of_opposed_columns_always_finds_the_good_one(keys):
    tables = scenario({"model": Seesaw, **keys}, slots=10_000, policy="oracle", probe={"cost": 5})
    played = play(tables)
    assert (played.rates.sum(axis=1) == TOP).all()
    assert_mean(played.rates[:, 0], TOP / 2)
    assert played.reward == pytest.approx(TOP - 5)
    assert played.oracle_reward == pytest.approx(TOP - 5, abs=4.5 * TOP / 2 / 2**10)
    assert np.array_equal(played.rates, play(tables, block_slots=777).rates)


def test_each_column_has_its_own_mean():
    entry = PluginChannel(model=Seesaw, first_share=0.2, offset_db=10)
    error = 1e4 * np.sqrt(0.2 * 0.8 / 2**20)
    assert entry.is_joint
    assert entry.mean_snr(Timing(1e-3)) == pytest.approx([2000.8, 8000.2], abs=4.5 * error)


def test_an_event_sets_the_mean_of_one_column():
    entry = {"model": Shaped, "make": lambda t: np.zeros((len(t), 1)) + np.array([0, 10])}
    events = [{"at_s": 0, "channel": "ch1", "mean_snr_db": 29}]
    assert (play(scenario(entry, events=events)).rates == [WIFI_RATES[1], TOP]).all()


def test_one_column_is_one_channel():
    entry = PluginChannel(model=Shaped, make=lambda t: np.full((len(t), 1), 10))
    assert not entry.is_joint
    assert simulate(entry, [2])[0] == pytest.approx(np.full((1, 2), 10))


def test_the_fit_of_many_columns_is_bounded():
    entry = PluginChannel(model=Shaped, make=lambda t: np.zeros((len(t), 256)))
    (sample,) = entry.distributions(Timing(1e-3, slots=10_000), Realisation(0))
    assert sample.snr.shape == (256, 2**16)


@pytest.mark.parametrize("paired", [False, True])
@pytest.mark.parametrize("warmup_slots", [0, 6000])
def test_a_drifting_model_is_fitted_on_the_counted_slots(paired, warmup_slots):
    entry = PluginChannel(model=Clock, paired=paired, count=2)
    timing = Timing(1e-3, slots=10_000, warmup_slots=warmup_slots)
    assert entry.follows_clock(timing)
    (sample,) = entry.distributions(timing, Realisation(0))
    slots, counts = np.unique(np.rint(1e4 * np.log10(sample.snr[1])), return_counts=True)
    assert np.array_equal(slots, np.arange(warmup_slots, 10_000))
    assert np.ptp(counts) <= 5
    assert np.array_equal(sample.snr[0], np.ones(2**17) if paired else sample.snr[1])
    assert np.array_equal(entry.mean_snr(timing), entry.mean_snr(Timing(1e-3)))


@pytest.mark.parametrize("slots", [5100, 20_000])
def test_a_model_that_settles_in_the_warm_up_does_not_drift(slots):
    entry = PluginChannel(model=Shaped, make=lambda t: 10.0 * (t > 4.9995))
    timing = Timing(1e-3, slots=slots, warmup_slots=5000)
    assert not entry.follows_clock(timing)
    assert np.allclose(next(entry.distributions(timing, Realisation(0))).snr, 10)


@pytest.mark.parametrize(
    ("columns", "keys", "words"),
    [
        (3, {"count": 2}, "count: is 2, but Shaped returns 3 columns"),
        (3, {"count": 1}, "count: is 1, but Shaped returns 3 columns"),
        (257, {}, "model: Shaped returns 257 columns, over the limit of 256"),
    ],
)
def test_a_wrong_number_of_columns_is_refused(columns, keys, words):
    entry = {"model": Shaped, "make": lambda t: np.zeros((len(t), columns)), **keys}
    with pytest.raises(InputError, match=words):
        channelsim.load_scenario(scenario(entry))


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda t: [t, t, t], r"\(3, 4096\) .* transpose it"),
        (lambda t: 3.0, "not one value for each"),
        (lambda t: np.zeros((len(t), 0)), "not one value for each"),
        (lambda t: np.zeros((len(t), 2, 2)), "not one value for each"),
        (lambda t: np.c_[t, t] if t[0] == 0 else t, r"4097 to 8192, but \(4096, 2\) at first"),
        (lambda t: np.c_[t, np.where(t > 0, 0, np.nan)], "nan in slot 1, column 1"),
        (lambda t: 1 / 0, "ZeroDivisionError"),
        (lambda t: np.c_[t, t] if t[1] < 1e-3 else 1 / 0, "failed on slots of 1 ms"),
    ],
)
def test_a_fault_is_named(make, words):
    tables = scenario({"model": Shaped, "make": make})
    with pytest.raises(RunError, match=words):
        play(tables | {"run": {"slots": 5000, "slot_us": 100}})


def test_one_value_an_instant_may_need_the_run_s_own_slot_length():
    entry = {"model": Shaped, "make": lambda t: 0 * t + 30 if t[1] - t[0] < 5e-4 else 1 / 0}
    assert play(scenario(entry) | {"run": {"slots": 50, "slot_us": 100}}).reward == pytest.approx(
        TOP
    )
