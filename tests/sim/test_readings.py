"""What a reading sees: the past if it is stale, and one noise however many probes follow."""

import numpy as np
import pytest
from tools import assert_mean, batch_means, play, rayleigh, scenario, steady

from channelsim import analyze, probe, send

TOP = 143.38
# So strong and so steady that only an interferer or an event takes it off the top rate.
CLEAR = {"model": "rician", "mean_snr_db": 45, "k_factor_db": 30, "doppler_hz": 1, "count": 2}


def jammed(age_us, slots=100_000, **keys):
    keys = {"mean_on_ms": 2, "mean_off_ms": 2, "inr_db": 60} | keys
    interferers = [{"channel": name} | keys for name in ("ch0", "ch1")]
    probe = {"age_us": age_us}
    return scenario(CLEAR, slots=slots, policy="oracle", interferers=interferers, probe=probe)


@pytest.mark.parametrize("age_us", [300, 1000, 2600, 500_000])
def test_a_stale_reading_sees_the_interferer_of_its_time(age_us):
    tables = jammed(age_us, mean_off_ms=6)
    duty, kept = 0.25, np.exp(-(1 / 2 + 1 / 6) * age_us / 1000)
    played = play(tables)
    is_on, was_on = played.rates[:, 0] == 0, played.readings[:, 0] == 0
    assert_mean(batch_means(was_on), duty)
    assert_mean(batch_means(is_on & was_on), duty**2 + duty * (1 - duty) * kept)

    # After a clear reading, the channel is clear more often than the backup, by duty x kept.
    gain = TOP * (1 - duty) * duty * kept
    found = analyze(tables)
    assert found["break_even_cost"] == pytest.approx(gain, abs=3 * found["oracle_reward_error"])
    assert_mean(batch_means(played.log.reward), TOP * (1 - duty) + gain)


def test_the_age_moves_the_readings_alone():
    fresh, stale = play(jammed(0, 2000)), play(jammed(7000, 2000))
    assert np.array_equal(stale.rates, fresh.rates)
    assert np.array_equal(stale.readings[7:], fresh.rates[:-7])


def test_a_reading_sees_an_event_once_it_is_younger_than_the_event():
    event = {"at_s": 0.1, "channel": "ch0", "offset_db": -80}
    played = play(scenario(CLEAR, slots=200, events=[event], probe={"age_us": 20_500}))
    assert np.array_equal(played.rates[:, 0], TOP * (np.arange(200) < 100))
    assert np.array_equal(played.readings[:, 0], TOP * (np.arange(200) < 121))


def test_the_oracle_knows_that_readings_predate_an_event():
    """They are all 0 until the run ends, so they are worth nothing."""
    events = [{"at_s": 0, "channel": name, "mean_snr_db": 15} for name in ("ch0", "ch1")]
    channels = rayleigh(-40, count=2, doppler_hz=0.01)
    played = play(scenario(channels, policy="oracle", events=events, probe={"age_us": 2e6}))
    assert played.probe_rate == 0
    assert played.oracle_reward == played.no_probe_reward


def test_allowing_more_probes_changes_nothing_for_a_policy_that_makes_one():
    one, several = (
        play(scenario(rayleigh([14, 15, 16]), probe={"noise_db": 3, "max_per_slot": most}))
        for most in (1, 3)
    )
    assert one.probe_rate > 0.5
    np.testing.assert_equal(one.logs, several.logs)
    assert one.regret == several.regret


def test_the_probes_of_one_slot_have_independent_noise():
    readings = []

    class ProbesAll:
        def __init__(self, radio):
            self.next = 0

        def decide(self, radio, slot):
            self.next = (self.next + 1) % 4
            return probe(self.next - 1) if self.next else send(0)

        def observe(self, radio, slot, channel, rate, is_reading):
            if is_reading:
                readings.append(rate)

    tables = scenario(steady(15, count=3), slots=4000, policy=ProbesAll)
    play(tables | {"probe": {"noise_db": 3, "max_per_slot": 3}})
    correlations = np.corrcoef(np.reshape(readings, (4000, 3)).T)[np.triu_indices(3, 1)]
    assert abs(correlations).max() < 4.5 / np.sqrt(4000)
