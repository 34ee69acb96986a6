"""The rate controller, which names a rate from ACKs and readings alone."""

import math

import numpy as np
import pytest
from tools import WIFI_RATES, rayleigh_wifi_pmf, wifi_rate

from benchmarks import rate_control as bench
from channelsim.radio.base import level_lookup
from channelsim.radio.rate_control import (
    new_rate_controller,
    note_feedback,
    select_rate,
)
from channelsim.radio.turn import NO_RATE, Turn


def faded(link, snr_db, doppler_hz, slots=10_000, seed=20_000, **options):
    return bench.on_link(
        link, snr_db + bench.fading_db(slots, doppler_hz, seed)[0], seed, **options
    )


def radio_of(*links, **fields):
    """A radio with a channel for each list of rates."""
    levels = np.unique(np.concatenate(links)).astype(float)
    lookup, scale = level_lookup(levels)
    return bench.on_link("wifi6", np.zeros(1), 0)[0]._replace(
        channels=len(links),
        levels=levels,
        has_level=np.array([np.isin(levels, each) for each in links]),
        clean_readings=np.ones(len(links), bool),
        min_rate=levels[0],
        max_rate=levels[-1],
        level_lookup=lookup,
        lookup_scale=scale,
        **fields,
    )


def blind(rates, channels=0):
    count = len(rates)
    slots, readings = np.arange(1, count + 1), np.full(count, NO_RATE)
    return bench.Sends(slots, channels + np.zeros(count, int), np.array(rates, float), readings)


def send(controller, radio, turn, rate, named=None):
    """Play the next slot on a channel of this `rate`, and return the named rate."""
    turn.slot += 1
    turn.named_rate = select_rate(controller, radio, turn) if named is None else named
    turn.feedback = turn.named_rate if turn.named_rate <= rate else 0.0
    note_feedback(controller, radio, turn)
    return turn.named_rate


def test_arf_loses_one_send_in_eleven_below_its_top_rate():
    assert bench.arf(np.array([1.0, 2.0]), np.ones(1100)) == 1000


@pytest.mark.parametrize("doppler_hz", [0, 2, 20, 50, None])
@pytest.mark.parametrize("snr_db", [5, 18, 30])
@pytest.mark.parametrize("link", bench.LINKS)
def test_it_earns_nearly_as_much_as_the_better_reference_or_more(link, snr_db, doppler_hz):
    assert bench.lead([faded(link, snr_db, doppler_hz)]) >= 0.95


@pytest.mark.parametrize("link", ["wifi6", "shannon"])
def test_it_beats_both_references_where_fading_is_too_fast_for_arf(link):
    assert bench.lead([faded(link, 18, 20)]) > 1.1


@pytest.mark.parametrize("waterfall_db", [0, 1])
@pytest.mark.parametrize("snr_db", [14.58, 14.98, 15.18, 28.36, 28.76, 28.96])
def test_it_holds_its_own_beside_a_threshold(snr_db, waterfall_db):
    assert bench.lead([faded("wifi6", snr_db, 0, 5000, waterfall_db=waterfall_db)]) >= 0.95


def test_on_independent_slots_it_nears_the_best_fixed_rate():
    best = (WIFI_RATES * rayleigh_wifi_pmf(18)[::-1].cumsum()[::-1]).max()
    assert bench.earned(*faded("wifi6", 18, None, 100_000)) / 100_000 > 0.95 * best


@pytest.mark.parametrize("means_db", [(8, 28), (35, 8), (-10, 20)])
def test_it_follows_a_change_within_1000_slots(means_db):
    radio, sends = bench.on_link("wifi6", np.repeat(means_db, 5000), 0)
    named = bench.named_rates(radio, sends)[6000:6500]
    assert np.mean(named == wifi_rate(10 ** (means_db[1] / 10))) > 0.9


def test_collisions_do_not_drive_the_rate_down():
    rates = WIFI_RATES[8] * (np.random.default_rng(0).random(20_000) > 0.2)
    assert bench.earned(radio_of(WIFI_RATES, transmitters=2), blind(rates)) > 0.9 * rates.sum()


def test_it_learns_a_channel_that_it_sees_once_in_a_thousand_slots():
    radio, sends = faded("wifi6", 18, None, 1000)
    assert bench.lead([(radio, sends._replace(slots=1000 * sends.slots))]) > 1


def test_each_channel_gets_the_rates_of_its_own_link():
    links = [0, 0.25], WIFI_RATES, [1, 2, 3, 4, 5], np.linspace(0, 500, 4097), [0]
    truths = np.array([0.25, WIFI_RATES[5], 3, 250, 0])
    channels = np.random.default_rng(0).integers(5, size=25_000)
    named = bench.named_rates(radio_of(*links), blind(truths[channels], channels))
    for channel, (link, truth) in enumerate(zip(links, truths, strict=True)):
        own = named[channels == channel]
        assert np.isin(own, link).all()
        assert np.mean(own * (own <= truth)) >= 0.9 * truth


def test_transmitters_learn_apart():
    radio = radio_of(WIFI_RATES, transmitters=2)
    controller, turns = new_rate_controller(radio), [Turn(transmitter=n, used=0) for n in (0, 1)]
    truths = WIFI_RATES[[3, 10]]
    named = [[send(controller, radio, turns[n], truths[n]) for n in (0, 1)] for _ in range(400)]
    assert np.array_equal(np.median(named, axis=0), truths)


def test_an_exact_reading_is_named_as_it_is():
    radio, sends = faded("shannon", 18, 20, 500, noise_db=0)
    assert np.array_equal(bench.named_rates(radio, sends), sends.rates)


@pytest.mark.parametrize(("noise_db", "waterfall_db"), [(0, 1), (1, 0), (4, 0)])
def test_it_learns_how_far_to_trust_a_reading(noise_db, waterfall_db):
    run = faded("wifi6", 18, None, 20_000, noise_db=noise_db, waterfall_db=waterfall_db)
    assert bench.earned(*run) > 0.93 * bench.best_by_reading(*run)


def test_a_reading_helps_the_blind_send_after_it():
    radio, sends = faded("wifi6", 18, 20, noise_db=0)

    def earned_in_even_slots(readings):
        named = bench.named_rates(radio, sends._replace(readings=readings))
        return (named * (named <= sends.rates))[1::2].sum()

    helped = earned_in_even_slots(np.where(sends.slots % 2, sends.readings, NO_RATE))
    assert helped > 1.05 * earned_in_even_slots(np.full(len(sends.slots), NO_RATE))


def test_it_learns_from_rates_that_a_policy_names():
    radio = radio_of(WIFI_RATES)
    controller, turn = new_rate_controller(radio), Turn(used=0)
    for named in [0.0, 30.0, 60.0, 70.0, 100.0, 1e300, math.inf] * 100:
        send(controller, radio, turn, 68.82, named)
    assert np.median([send(controller, radio, turn, 68.82) for _ in range(21)]) == 68.82


@pytest.mark.parametrize("flips", [0.02, 0.2, 0.5])
def test_it_is_not_held_at_the_lower_of_two_distant_rates(flips):
    """Always naming the top rate earns half of it."""
    is_good = (np.random.default_rng(0).random(40_000) < flips).cumsum() % 2
    rates = WIFI_RATES[[3, 12]][is_good]
    assert bench.earned(radio_of(WIFI_RATES), blind(rates)) > 0.85 * 143.38 * is_good.sum()


def test_noisy_readings_are_used_after_a_long_time_without_any():
    radio, sends = faded("wifi6", 18, None, 30_000, noise_db=1, waterfall_db=1)
    sends.readings[:20_000] = NO_RATE
    named, late = bench.named_rates(radio, sends), bench.Sends(*(each[22_000:] for each in sends))
    earned = (named * (named <= sends.rates))[22_000:].sum()
    assert earned > 0.93 * bench.best_by_reading(radio, late)
