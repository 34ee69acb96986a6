"""The rate controllers, against plain references and closed forms, mostly in slotted time."""

import numpy as np
import pytest
from csma_tools import RATES, cell
from tools import assert_mean, discrete, play, rayleigh, run, scenario, steady

from channelsim import InputError

ACK = {"model": "ieee80211a", "adaptation": "ack"}
CONTROLLERS = "arf", "minstrel", "thompson-rate", "rbar"


def plain_arf(found):
    rung = wins = losses = timer = 0
    on_trial = False
    for rate in found:
        yield RATES[rung]
        timer += 1
        if rate >= RATES[rung]:
            wins, losses, on_trial = wins + 1, 0, False
            if (wins == 10 or timer == 15) and rung < 7:
                rung, wins, timer, on_trial = rung + 1, 0, 0, True
        elif on_trial:
            wins, losses, timer = 0, losses + 1, 0
            rung -= losses == 1
        else:
            wins, losses = 0, losses + 1
            rung -= losses % 2 == 0 and rung > 0
            timer *= losses < 2


@pytest.mark.parametrize("doppler_hz", [2, 100])
@pytest.mark.parametrize("contention", ["collide", "csma"])
def test_arf_names_the_rates_of_a_plain_reference(doppler_hz, contention):
    channel, network = rayleigh(18, doppler_hz=doppler_hz), {"contention": contention}
    log = play(scenario(channel, policy="arf", link=ACK, network=network, slots=9000)).log
    assert log.named_rate.tolist() == list(plain_arf(log.rate))
    assert len(set(log.named_rate)) > 3


def test_arf_tries_the_next_rate_once_in_eleven_sends():
    log = play(scenario(steady(14), policy="arf", link=ACK)).log
    assert log.named_rate[40:].tolist()[:44] == ([24] * 10 + [36]) * 4


def test_minstrel_finds_the_best_rate_and_samples_little():
    log = play(scenario(steady(14), policy="minstrel", link=ACK, slots=20_000)).log
    first_tries = log.named_rate[2000:][log.reward[1999:-1] > 0]
    assert 0.9 <= np.mean(first_tries == 24) < 1
    # A rate that never works is sampled four times in 100 ms, with two tries.
    for rate in 36, 48, 54:
        assert 0 < np.sum(log.named_rate[2000:] == rate) <= 180 * 4 * 2


def test_minstrel_keeps_its_best_rate_for_an_interval_and_falls_down_its_chain():
    events = [{"at_s": 3.01, "channel": "ch0", "mean_snr_db": 5}]
    log = play(scenario(steady(40), policy="minstrel", link=ACK, events=events, slots=6000)).log
    named = log.named_rate[3010:3080]
    assert np.mean(named[1:][named[:-1] == 6] == 54) > 0.7
    assert np.mean(log.named_rate[5000:] == 6) > 0.6


def test_thompson_s_first_rate_is_the_largest_product_with_a_uniform_draw():
    tables = scenario(discrete([1, 2]), policy="thompson-rate", link={"adaptation": "ack"}, slots=1)
    firsts = [play(tables, replication).log.named_rate[0] for replication in range(600)]
    assert_mean(np.equal(firsts, 2), 3 / 4)  # P(2 U > V).


def test_thompson_forgets_at_its_rate():
    def wasted(decay_per_s):
        policy = {"name": "thompson-rate", "decay_per_s": decay_per_s}
        log = play(scenario(steady(14), policy=policy, link=ACK, slots=20_000)).log
        return np.mean(log.named_rate[10_000:] > 24)

    assert wasted(0) < 0.001 < wasted(1) < 0.05 < wasted(100)


def test_rbar_earns_what_it_reads_less_the_probe():
    played = play(scenario(rayleigh(15), policy="rbar", link=ACK, probe={"airtime_us": 100}))
    np.testing.assert_allclose(played.log.reward, 0.9 * played.rates[:, 0])


@pytest.mark.parametrize("name", CONTROLLERS)
def test_a_controller_stays_on_its_channel(name):
    channels = rayleigh([10, 25, 15])
    for keys, expected in ({}, 1), ({"channel": "ch2"}, 2):
        log = play(cell(channels, policy={"name": name, **keys})).log
        assert set(log.used) - {-1} == {expected}


@pytest.mark.parametrize("name", CONTROLLERS)
def test_a_controller_needs_rates_to_name_and_a_channel_that_exists(name):
    with pytest.raises(InputError, match=r'set link.adaptation to "ack"'):
        run(scenario(rayleigh(10), policy=name))
    with pytest.raises(InputError, match=r"policies.*channel.*ch0"):
        run(scenario(rayleigh(10), policy={"name": name, "channel": "ch9"}, link=ACK))
