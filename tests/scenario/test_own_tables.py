"""An entry's own `link` and `probe`, and the sweeps and break-evens that reach them."""

import math

import numpy as np
import pytest
from tools import WIFI_RATES, discrete, play, rayleigh, run, scenario, steady

import channelsim
from channelsim import InputError, load_scenario

DUAL = scenario(
    rayleigh(20, name="2.4"),
    rayleigh(9, name="5", link={"Bandwidth_MHz": 80}, probe={"AIRTIME_us": 200}),
    probe={"cost": 1, "airtime_us": 50},
)


def test_own_keys_replace_the_scenario_s_and_the_others_hold():
    radio = load_scenario(DUAL).radio(None)
    assert (radio.costs.tolist(), radio.airtime_shares.tolist()) == ([1, 1], [0.05, 0.2])
    np.testing.assert_allclose(radio.levels[radio.has_level[0]], WIFI_RATES)
    np.testing.assert_allclose(radio.levels[radio.has_level[1]], WIFI_RATES * 980 / 234)


def test_another_model_of_link_inherits_only_the_keys_that_it_takes():
    links = [None, {"model": "ieee80211a"}, {"model": "shannon"}]
    tables = scenario(*(steady(30, link=link) for link in links), link={"bandwidth_mhz": 40})
    assert play(tables).rates[0] == pytest.approx([2 * 143.38, 54, 40 * math.log2(1001)])


def test_only_the_entries_that_have_noise_or_an_age_misread():
    own = [{"noise_db": 3}, {"age_us": 2000}, None]
    entries = [rayleigh(15, doppler_hz=30, probe=probe) for probe in own]
    blocker = {"channel": ["ch1", "ch2"], "mean_on_ms": 5, "mean_off_ms": 9, "inr_db": 20}
    event = {"at_s": 0.5, "offset_db": -9}
    events = [event | {"channel": name} for name in ("ch1", "ch2")]
    played = play(scenario(*entries, discrete([1, 2]), interferers=[blocker], events=events))
    assert (played.readings[:, 0] != played.rates[:, 0]).mean() > 0.3
    np.testing.assert_array_equal(played.readings[2:, 1], played.rates[:-2, 1])
    np.testing.assert_array_equal(played.readings[:, 2:], played.rates[:, 2:])


@pytest.mark.parametrize(
    ("key", "costs"),
    [
        ("channels.5.probe.cost", [1, 7]),
        ("channels.2.4.Probe.Cost", [7, 1]),
        ("channels.probe.cost", [7, 7]),
    ],
)
def test_a_dotted_key_reaches_them(key, costs):
    loaded = load_scenario(DUAL, {key: 7})
    assert (loaded.prices.costs.tolist(), loaded.prices.airtime_shares[1]) == (costs, 0.2)
    assert load_scenario(DUAL).at_price(key, 7).prices.costs.tolist() == costs


def test_a_channel_that_is_named_like_a_table_is_still_found():
    tables = scenario(rayleigh(9, name="link"), rayleigh(9))
    changed = load_scenario(tables, {"channels.link.mean_snr_db": 3})
    assert [entry.mean_snr_db for entry in changed.channels] == [3, 9]


COIN = {"values": [0, 10], "name": "coin"}
SURE = {"values": [5], "name": "sure"}


def test_the_break_even_of_one_entry_s_cost():
    """Probing the coin, with the sure 5 as its backup, earns 7.5 less the cost; sending earns 5."""
    policy = {"name": "fixed", "channel": "coin", "backup": "sure", "probing": True}
    tables = scenario(
        discrete(**COIN), discrete(**SURE), slots=20_000, replications=8, policy=policy
    )
    results = run(tables | {"sweep": {"channels.coin.probe.cost": [0, 1]}})
    (row,) = results.break_even.to_dict("records")
    assert row["oracle_break_even"] == pytest.approx(0.99 * 2.5)
    assert row["break_even"] == pytest.approx(0.99 * 2.5, abs=4.5 * 2.5 / math.sqrt(160_000))
    assert channelsim.figures(results)["gain"].axes[0].get_xlabel() == "Probe cost on coin (units)"


def test_a_gain_that_another_entry_s_probes_keep_never_ends(tmp_path):
    tables = scenario(discrete(**COIN), discrete([0, 10]), slots=2000, replications=4)
    sweep = {"channels.coin.probe.cost": [0, 1]}
    results = run(tables | {"sweep": sweep}, out=tmp_path)
    assert results.break_even.status.tolist() == ["never ends"]
    assert channelsim.load_results(tmp_path).break_even.oracle_break_even.tolist() == [math.inf]
    channelsim.write_report(results)
    assert "at any such price" in (tmp_path / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(("bits_per_uj", "break_evens"), [(0, []), (100, [0.99 * 25])])
def test_a_probe_s_energy_has_a_break_even_once_energy_has_a_price(bits_per_uj, break_evens):
    tables = scenario(discrete(**COIN), discrete(**SURE), energy={"bits_per_uj": bits_per_uj})
    found = run(tables | {"sweep": {"energy.probe_uj": [0, 9]}}).break_even
    assert list(found.get("oracle_break_even", [])) == pytest.approx(break_evens)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        (rayleigh(9, link={"adaptation": "ack"}), r"link.adaptation: belongs to the radio"),
        (rayleigh(9, probe={"max_per_slot": 2}), r"probe.max_per_slot: belongs to the radio"),
        (rayleigh(9, probe={"cost": -1}), r"probe.cost: must be greater"),
        (rayleigh(9, probe={"airtime": 1}), r"probe.airtime: .*'airtime_us'"),
        (rayleigh(9, probe={"airtime_us": 2000}), r"probe.airtime_us: must fit"),
        (rayleigh(9, probe={"age_us": 5}), r"model: probe.age_us needs doppler_hz"),
        (rayleigh(9, probe=3), r"probe: must be one table"),
        (rayleigh(9, link={"model": "wifi7"}), r"link.model: 'wifi7' is unknown"),
        (rayleigh(9, link={"model": "shannon", "waterfall_db": 1}), r"link.waterfall_db: .*no thr"),
        (discrete([1], link={"model": "nr"}), r"link: discrete channels use no link"),
        (discrete([1], probe={"noise_db": 1}), r"probe.noise_db: needs an SNR"),
    ],
)
def test_a_fault_in_an_own_table_is_named(entry, message):
    with pytest.raises(InputError, match=r"channels\[1\]\." + message):
        load_scenario(scenario(rayleigh(9), entry))


def test_a_swept_price_that_reaches_no_channel_is_refused():
    tables = scenario(rayleigh(9, probe={"cost": 1}), sweep={"probe.cost": [0, 1]})
    with pytest.raises(InputError, match=r"sweep.probe.cost: every entry has its own"):
        run(tables)
