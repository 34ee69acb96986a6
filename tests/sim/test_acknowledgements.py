"""Under `adaptation = "ack"` a send tells its policy nothing but whether it got through."""

import numpy as np
import pytest
from tools import WIFI_RATES, play, rayleigh, run, scenario, steady

import channelsim
from channelsim import probe, send
from channelsim.policies.base import UninformedPolicy
from channelsim.scenario.entries import POLICIES

LEARNERS = [name for name, kind in POLICIES.items() if issubclass(kind, UninformedPolicy)]


class Spy:
    """Lets all that it is told decide its next action, and so shows any leak."""

    def __init__(self, radio):
        self.told = 0.0

    def decide(self, radio, slot):
        self.told += radio.tuned + radio.rng.random()
        choice = int(1000 * self.told)
        if choice % 7 == 0 and self.told > 0:
            self.told = -self.told
            return probe(choice % radio.channels)
        return send(choice % radio.channels, radio.levels[choice % 9] if choice % 2 else -1.0)

    def observe(self, radio, slot, channel, rate, is_reading):
        self.told = -abs(self.told) - rate - 9 if is_reading else abs(self.told) + rate


def scrambled(played, rng):
    """Other rates everywhere, but for the same readings and the same sends getting through."""
    log, slots = played.log, np.arange(len(played.rates))
    rates = rng.choice(WIFI_RATES, played.rates.shape)
    least_through = WIFI_RATES.searchsorted(log.named_rate)
    through = log.rate >= log.named_rate
    low, high = np.where(through, least_through, 0), np.where(through, 13, least_through)
    rates[slots, log.used] = WIFI_RATES[rng.integers(low, high)]
    probing = slots[log.probes > 0]
    rates[probing, log.probed[probing]] = log.reading[probing]
    return rates


def plays_alike_on_scrambled_rates(policy, adaptation):
    tables = scenario(
        rayleigh([12, 15, 16], doppler_hz=10),
        slots=3000,
        policy=policy,
        link={"adaptation": adaptation},
        probe={"cost": 25, "switch_us": 20 * (adaptation == "ack")},
    )
    first = play(tables)
    second = play(tables, rates=scrambled(first, np.random.default_rng(0)))
    assert (first.log.rate != second.log.rate).any()
    columns = "probed", "used", "named_rate", "reward"
    return all((getattr(first.log, name) == getattr(second.log, name)).all() for name in columns)


# `scan` sends only where it has read, so no rate of its sends can be scrambled.
@pytest.mark.parametrize("policy", [*sorted({*LEARNERS} - {"scan"}), {"name": Spy}])
def test_no_decision_depends_on_a_send_s_true_rate(policy):
    assert plays_alike_on_scrambled_rates(policy, "ack")


@pytest.mark.parametrize("policy", ["random", {"name": Spy}])
def test_under_measured_adaptation_it_does(policy):
    assert not plays_alike_on_scrambled_rates(policy, "measured")


def test_the_oracle_is_that_of_measured_adaptation():
    tables = scenario(rayleigh([12, 15]), probe={"cost": 3, "noise_db": 2})
    found = [channelsim.analyze(tables, {"link.adaptation": kind}) for kind in ("measured", "ack")]
    assert found[0]["oracle_reward"] == found[1]["oracle_reward"] > found[1]["no_probe_reward"]


def test_the_log_has_the_true_and_the_named_rate(tmp_path):
    policies = [{"name": "fixed", "channel": "ch0", "rate_mbps": 24}]
    tables = scenario(rayleigh(15), policy=policies, link={"model": "ieee80211a"})
    log = run(tables, set={"link.adaptation": "ack"}, out=tmp_path, log_slots=True).slots
    assert set(log.named_rate) == {24}
    assert set(log.rate) == {0, 6, 9, 12, 18, 24, 36, 48, 54}
    assert (log.reward == 24 * (log.rate >= 24)).all()


def test_a_rate_that_is_typed_a_little_too_high_means_the_link_s_own():
    """MCS 11 in 80 MHz is 600.48 Mbit/s."""
    policy = {"name": "fixed", "channel": "ch0", "rate_mbps": 600.5}
    link = {"bandwidth_mhz": 80, "adaptation": "measured"}
    played = play(scenario(steady(40), policy=policy, link=link))
    assert played.throughput == pytest.approx(143.38 * 980 / 234)


def test_a_fixed_probe_without_a_backup_buys_the_rate_and_has_a_twin():
    policy = {"name": "fixed", "channel": "ch0", "probing": True}
    tables = scenario(rayleigh(15), policy=policy, link={"adaptation": "measured"})
    played = play(tables | {"probe": {"airtime_us": 250}})
    np.testing.assert_allclose(played.log.reward, 0.75 * played.rates[:, 0])
    listed = [policy, {"name": "fixed", "channel": "ch0", "label": "blind"}]
    gains = run(tables, set={"policies": listed}).gains
    assert gains[["versus", "versus_twin"]].values.tolist() == [["blind", True]]


@pytest.mark.parametrize(
    ("adaptation", "rate_mbps", "cause"),
    [("ideal", 54, "names no rate"), ("ack", 55, "top rate"), ("ack", 20, "nearest is 18")],
)
def test_a_rate_that_cannot_be_named_is_refused(adaptation, rate_mbps, cause):
    policy = {"name": "fixed", "channel": "ch0", "rate_mbps": rate_mbps}
    link = {"model": "ieee80211a", "adaptation": adaptation}
    with pytest.raises(channelsim.InputError, match=rf"policies\[0\].rate_mbps: .*{cause}"):
        channelsim.load_scenario(scenario(rayleigh(15), policy=policy, link=link))


def test_a_fixed_rate_is_sent_only_after_a_reading_that_reaches_it():
    policy = {"name": "fixed", "channel": "ch0", "rate_mbps": 54, "probing": True}
    link = {"model": "ieee80211a", "adaptation": "ack", "waterfall_db": 0}
    energy = {"probe_uj": 0, "send_uj": 5, "bits_per_uj": 1000}
    played = play(scenario(rayleigh(20), policy=policy, link=link, energy=energy))
    np.testing.assert_allclose(played.log.reward, (54 - 5) * (played.rates[:, 0] == 54))


_OVERRATES = pytest.mark.xfail(strict=True, reason="Its model overrates a noisy reading here")


@pytest.mark.parametrize("policy", ["imed-probe", pytest.param("tracker", marks=_OVERRATES)])
def test_a_learner_does_not_settle_on_a_probe_that_loses(policy):
    """Its rare blind sends must show what blind sends earn, and not be the controller's trials."""
    probe = {"airtime_us": 128, "noise_db": 3}
    tables = scenario(rayleigh(15), policy=policy, link={"adaptation": "ack"}, probe=probe)
    runs = run(tables, set={"run.slots": 50_000, "run.replications": 8}).replications
    assert runs.probe_rate.max() < 0.5


def test_a_silent_sender_finds_a_channel_that_has_become_good():
    tables = scenario(
        rayleigh([0, 0], doppler_hz=10),
        policy={"name": "tracker", "probing": False},
        link={"adaptation": "ack", "waterfall_db": 1},
        energy={"probe_uj": 1, "send_uj": 20, "bits_per_uj": 1000},
        events=[{"at_s": 20, "channel": "ch0", "offset_db": 25}],
    )
    runs = run(tables, set={"run.slots": 100_000, "run.replications": 8}).replications
    assert runs.send_rate.min() > 0.5


def test_the_notes_say_where_priced_energy_or_an_own_price_could_mislead():
    tables = scenario(
        rayleigh(5),
        rayleigh(5) | {"probe": {"cost": 1}},
        policy={"name": "fixed", "channel": "ch0", "probing": True},
        energy={"probe_uj": 0, "send_uj": 60, "bits_per_uj": 1000},
        traffic={"load_mbps": 5},
        sweep={"probe.cost": [0, 1]},
    )
    notes = " ".join(run(tables).manifest["notes"])
    for warning in "less than silence", "do not see the queue", "only some channels' probes":
        assert warning in notes
