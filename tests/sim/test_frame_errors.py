"""Frames that are lost at random, against the waterfall's definition and ns-3."""

import numpy as np
import pytest
from tools import assert_mean, play, rayleigh, scenario, steady

from channelsim import load_scenario
from channelsim.sim.world import World

SLOTS = 40_000
LINK = {"model": "table", "snr_db": [0, 20], "rate_mbps": [10, 30], "adaptation": "measured"}

# ns-3 3.37's NIST model, on 1,536 bytes. For each rate: the SNR in dB of 10% frame errors, and an
# SNR on the slope with its error rate.
NS3 = {
    6: (3.97, 3.5, 0.41912),
    9: (6.86, 6.25, 0.54791),
    12: (6.98, 6.5, 0.4304),
    18: (9.87, 9.25, 0.55998),
    24: (13.51, 13, 0.41768),
    36: (16.62, 16, 0.51804),
    48: (21.36, 20.75, 0.51136),
    54: (22.63, 22, 0.49535),
}


def lost(channel, link, rate_mbps):
    """For each slot, whether a send at this rate was lost."""
    policy = {"name": "fixed", "channel": "ch0", "rate_mbps": rate_mbps}
    reward = play(scenario(channel, slots=SLOTS, policy=policy, link=link)).log.reward
    assert set(reward) <= {0, rate_mbps}
    return reward == 0


@pytest.mark.parametrize("adaptation", ["measured", "ack"])
@pytest.mark.parametrize("width_db", [1, 4])
@pytest.mark.parametrize(
    ("widths", "error_rate"), [(0.5, 1 / 82), (0, 0.1), (-0.5, 0.5), (-1, 0.9)]
)
def test_errors_fall_from_90_to_10_percent_over_the_width(adaptation, width_db, widths, error_rate):
    link = LINK | {"waterfall_db": width_db, "adaptation": adaptation}
    assert_mean(lost(steady(20 + widths * width_db), link, 30), error_rate)


def test_an_entry_has_its_own_waterfall():
    channels = (
        steady(19),
        steady(19, link={"waterfall_db": 2}),
        steady(20, link={"waterfall_db": 0}),
    )
    tables = scenario(*channels, slots=SLOTS, policy="oracle", link=LINK | {"waterfall_db": 1})
    for errors, error_rate in zip(play(tables).rates.T < 30, [0.9, 0.5, 0], strict=True):
        assert_mean(errors, error_rate)


def test_errors_are_independent_between_slots_channels_transmitters_and_replications():
    link, network = LINK | {"waterfall_db": 2}, {"transmitters": 2}
    tables = scenario(steady(19, count=2), steady(19), slots=SLOTS, link=link, network=network)

    def errors(replication):
        world, bursts = World(load_scenario(tables), replication), []
        world.players.append(lambda a, b: bursts.append(world.propagation.rate[..., a:b] < 30))
        world.run()
        return np.concatenate(bursts, axis=-1).reshape(6, SLOTS)

    series = np.r_[errors(0), errors(1)]
    for each in series:
        assert_mean(each, 0.5)
    lagged = np.concatenate([np.roll(series, lag, axis=1) for lag in (0, 1, 2, 256, 4096)])
    correlations = np.corrcoef(lagged) - np.eye(len(lagged))
    assert abs(correlations).max() < 5 / np.sqrt(SLOTS)


def test_under_ideal_adaptation_errors_only_take_throughput_away():
    policy = {"name": "fixed", "channel": "ch0"}
    tables = scenario(rayleigh([12, 20]), slots=SLOTS, policy=policy)
    clean, lossy = play(tables), play(tables | {"link": {"waterfall_db": 6}})
    assert (lossy.readings == clean.rates).all()
    assert ((lossy.rates == clean.rates) | (lossy.rates == 0)).all()
    assert (lossy.log.reward == lossy.rates[:, 0]).all()
    assert lossy.throughput < clean.throughput
    at_threshold = scenario(steady(20), slots=SLOTS, policy=policy)
    link = LINK | {"waterfall_db": 6, "adaptation": "ideal"}
    assert_mean(play(at_threshold | {"link": link}).log.reward, 0.9 * 30)


@pytest.mark.parametrize("adaptation", ["ideal", "measured"])
def test_errors_do_not_depend_on_the_length_of_a_block(adaptation):
    tables = scenario(
        rayleigh([12, 20], doppler_hz=20),
        steady(15),
        slots=3000,
        link={"waterfall_db": 2, "adaptation": adaptation},
        interferers=[{"channel": ["ch1", "ch2"], "mean_on_ms": 5, "mean_off_ms": 9, "inr_db": 6}],
        events=[{"at_s": 1.1, "channel": "ch0", "offset_db": 5}],
    )
    whole = play(tables)
    for block_slots, burst_slots in (64, 0), (777, 0), (1000, 33):
        cut = play(tables, block_slots=block_slots, burst_slots=burst_slots)
        np.testing.assert_equal((cut.rates, cut.log), (whole.rates, whole.log))


@pytest.mark.parametrize("rate_mbps", NS3)
def test_ieee80211a_loses_frames_as_ns3_does(rate_mbps):
    link = {"model": "ieee80211a", "waterfall_db": 1, "adaptation": "measured"}
    threshold_db, slope_db, error_rate = NS3[rate_mbps]
    assert_mean(lost(steady(threshold_db), link, rate_mbps), 0.1)
    # ns-3's curves are not logistic, and their widths run from 0.87 to 1.03 dB.
    assert lost(steady(slope_db), link, rate_mbps).mean() == pytest.approx(error_rate, abs=0.15)
