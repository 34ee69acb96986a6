"""Scenarios as people type them, and what they are told when one is wrong."""

from pathlib import Path

import numpy as np
import pytest
from tools import discrete, rayleigh, run, scenario

from channelsim import InputError, Scenario, load_scenario
from channelsim.scenario.loading import load_points
from channelsim.study.plan import Study

CLEAN = """
[run]
slots = 1000000
[[channels]]
model = "rayleigh"
mean_snr_db = [10, 14]
[[policies]]
name = "ucbp"
"""


@pytest.mark.parametrize(
    "typed",
    [
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("1000000", "1e6"),
        CLEAN.replace("1000000", '"1000000"'),
        CLEAN.replace("rayleigh", "Rayleigh").replace("ucbp", "UCBP"),
        CLEAN.replace("[run]", "[Run]").replace("mean_snr_db", "mean_SNR_dB"),
        CLEAN.partition("[[policies]]")[0],
    ],
)
def test_a_scenario_as_typed_equals_the_clean_one(tmp_path, typed):
    (tmp_path / "clean.toml").write_text(CLEAN)
    path = tmp_path / "mes scénarios" / "été 1.toml"
    path.parent.mkdir()
    path.write_bytes(typed.encode())
    assert load_scenario(path).resolved() == load_scenario(tmp_path / "clean.toml").resolved()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"probe.cots": 1}, "probe.cots: unknown key; did you mean 'cost'"),
        ({"probe.airtime": 1}, "did you mean 'airtime_us'"),
        ({"porbe.cost": 1}, "did you mean 'probe'"),
        ({"probe.cost": -1}, "probe.cost: must be greater than or equal to 0"),
        ({"probe.cost": True}, "probe.cost: cannot be true or false"),
        ({"probe.cost": float("nan")}, "probe.cost"),
        ({"run.slots": 1.5}, "run.slots"),
        ({"run.slots": 10**12}, "run.slots"),
        ({"probe.airtime_us": 1001}, "probe.airtime_us: must fit in run.slot_us"),
        ({"probe.airtime_us": 900, "probe.switch_us": 200}, "probe.switch_us"),
        ({"probe.age_us": 5}, "probe.age_us needs"),
        ({"channels.model": "raileigh"}, "channels[0].model: 'raileigh' is unknown; did you"),
        ({"channels.model": "rician"}, "channels[0].k_factor_db: is missing"),
        ({"channels.k_factor_db": 3}, "channels.k_factor_db: no entry takes it"),
        ({"channels": [rayleigh(3, m=2)]}, "channels[0].m: rayleigh takes no such key"),
        ({"channels": rayleigh(3)}, "[[channels]] with double brackets"),
        ({"channels": [rayleigh(3, name="a")] * 2}, "two channels are 'a'"),
        ({"channels": [rayleigh(3, count=600)] * 2}, "over the limit of 1,024"),
        ({"channels": [discrete([1, 2], [1])]}, "channels[0].weights"),
        ({"channels": [discrete([1])], "link.model": "nr"}, "link.model: discrete channels"),
        ({"channels": [discrete([1])], "probe.noise_db": 1}, "probe.noise_db"),
        ({"channels.ch7.offset_db": 1}, "no channel is 'ch7'"),
        ({"link.cqi_table": 2}, "link.cqi_table: wifi6 takes no such key"),
        ({"link.bandwidth_mhz": 30}, "link.bandwidth_mhz: must be 20, 40, 80 or 160"),
        ({"link": {"model": "table", "snr_db": [1, 2], "rate_mbps": [2, 1]}}, "link.rate_mbps"),
        ({"policies": ["ucbp", "ucbp"]}, "give each its own label"),
        ({"policies": [{"name": "fixed", "channel": "ch5"}]}, "policies[0].channel"),
        ({"policies": [{"name": "ucb-naive-probe", "thresholds": 4}]}, "policies[0].thresholds"),
        ({"policies": ["ucb-naive-probe"], "channels": [rayleigh(1, count=1000)]}, "arms"),
        ({"policies": ["absent.py:Mine"]}, "cannot read"),
        ({"traffic.load_mbps": 1e9}, "traffic.load_mbps"),
        ({"traffic.load_mbps": 1, "traffic.mean_on_ms": 1}, "traffic.mean_on_ms"),
        ({"network.transmitters": 257}, "network.transmitters"),
        ({"events": [{"at_s": 1, "channel": "ch0"}]}, "events[0].mean_snr_db"),
        ({"events": [{"at_s": 1, "channel": "x", "offset_db": 1}]}, "events[0].channel"),
        ({"channels.ch0.mean_snr_db": 1, "sweep.channels.mean_snr_db": [1, 2]}, "would undo"),
        ({"sweep.probe.cost": 3}, "sweep.probe.cost: must be a list"),
        ({"sweep.probe.cost": [1, 1]}, "holds a value twice"),
        ({"sweep.probe.cost": [1, -1]}, "where the sweep has probe.cost = -1: probe.cost"),
        ({"sweep.run.replications": [1, 2]}, "cannot be swept"),
        ({"sweep.probe.cost": range(200), "sweep.run.seed": range(200)}, "40,000 points"),
        ({"sweep.probe.cost": range(20), "run.replications": 10**6}, "run.replications"),
    ],
)
def test_a_fault_is_named_with_its_file_and_key(tmp_path, settings, words):
    (tmp_path / "mine.toml").write_text(CLEAN)
    with pytest.raises(InputError, match=r"mine\.toml") as caught:
        Study(load_scenario(tmp_path / "mine.toml", settings))
    assert words in str(caught.value)


TABLES = scenario(
    rayleigh([10, 14]),
    {"model": "rician", "name": "2.4 GHz", "mean_snr_db": 9, "k_factor_db": 3},
    policy=["ucbp", {"name": "ucbp", "label": "bold"}, "random"],
)


@pytest.mark.parametrize(
    ("key", "table", "expected"),
    [
        ("channels.offset_db", "channels", [7, 7]),
        ("channels.mean_snr_db", "channels", [[7, 7], 7]),
        ("channels.k_factor_db", "channels", [None, 7]),
        ("channels.2.4 GHz.mean_snr_db", "channels", [[10, 14], 7]),
        ("channels.ch1.mean_snr_db", "channels", [[10, 7], 9]),
        ("policies.exploration", "policies", [7, 7, None]),
        ("policies.bold.exploration", "policies", [3, 7, None]),
    ],
)
def test_a_key_reaches_the_entries_that_it_names(key, table, expected):
    entries = load_scenario(TABLES, {key: 7}).resolved()[table]
    assert [entry.get(key.rpartition(".")[2]) for entry in entries] == expected


def test_a_sweep_makes_every_combination_and_a_set_key_leaves_it():
    tables = TABLES | {"sweep": {"probe": {"cost": [0, 1]}, "link.model": ["wifi6", "nr"]}}
    found = [
        (p.scenario.probe.cost, p.scenario.link.model) for p in load_points(load_scenario(tables))
    ]
    assert found == [(0, "wifi6"), (0, "nr"), (1, "wifi6"), (1, "nr")]
    narrowed = load_points(load_scenario(tables, {"probe.cost": 5}))
    assert [(p.values, p.scenario.probe.cost) for p in narrowed] == [
        ({"link.model": "wifi6"}, 5),
        ({"link.model": "nr"}, 5),
    ]


def test_a_sweep_that_is_set_replaces_the_scenario_s():
    swept = TABLES | {"sweep": {"probe.noise_db": [0, 1, 2]}}
    assert load_scenario(swept, {"sweep": {"probe.cost": [0, 1]}}).sweep == {"probe.cost": [0, 1]}


def test_swept_numbers_in_quotes_are_numbers():
    found = load_points(load_scenario(TABLES, {"sweep.probe.cost": ["2", "10"]}))
    assert [point.values["probe.cost"] for point in found] == [2, 10]


def test_a_needed_key_may_stand_only_in_the_sweep():
    tables = scenario({"model": "rayleigh"}, sweep={"channels.mean_snr_db": [3, 6]})
    assert len(load_points(load_scenario(tables))) == 2


def test_the_hash_covers_the_numbers_but_not_the_replications_or_the_spelling():
    def digest(source=TABLES, **settings):
        return Study(load_scenario(source, settings)).digest

    assert digest() == digest(**{"run.replications": 99, "probe.cost": 0})
    assert digest() == digest(Scenario(**TABLES)) == digest(load_scenario(TABLES).resolved())
    assert digest() != digest(**{"run.seed": 1})


def test_an_unreadable_file_is_explained(tmp_path):
    for content, words in (b"[run", "not valid TOML"), (CLEAN.encode("utf-16"), "not UTF-8"):
        (tmp_path / "bad.toml").write_bytes(content)
        with pytest.raises(InputError, match=words):
            load_scenario(tmp_path / "bad.toml")
    with pytest.raises(InputError, match=r"absent\.toml"):
        load_scenario(Path("absent.toml"))


def test_a_scenario_that_was_changed_in_python_runs_as_changed():
    old = load_scenario(scenario(rayleigh([9, 12]), policy="oracle"))
    assert old.prices.costs[0] == 0
    new = old.model_copy(
        update={
            "probe": old.probe.model_copy(update={"cost": 2}),
            "channels": [old.channels[0].model_copy(update={"mean_snr_db": [20, 21]})],
            "run": {"slots": 70, "replications": 2},
            "policies": list(old.policies),
        }
    )
    new.policies.append("random")
    typed = scenario(rayleigh([20, 21]), slots=70, replications=2, policy=["oracle", "random"])
    assert run(new).summary.equals(run(typed | {"probe": {"cost": 2}}).summary)
    assert old.model_copy(update={"probe": new.probe}).prices.costs[0] == 2
    assert load_scenario(old).resolved() == old.resolved()
    with pytest.raises(InputError, match=r"probe\.cost: must be greater"):
        run(old.model_copy(update={"probe": old.probe.model_copy(update={"cost": -1})}))


@pytest.mark.parametrize("contention", [{}, {"contention": "csma"}])
def test_each_point_of_a_price_sweep_equals_the_scenario_that_is_set_to_it(contention):
    channels = rayleigh([10, 14]), rayleigh(9, probe={"cost": 3}, link={"model": "ieee80211a"})
    energy = {"probe_uj": 1, "send_uj": 2, "bits_per_uj": 50}
    tables = scenario(*channels, energy=energy, network=contention)
    sweep = {
        "Probe.Cost": [0, 2],
        "channels.offset_db": [0, 3],
        "probe.airtime_us, probe.noise_db": [[0, 0], [40, 0], [40, 1]],
        "energy.probe_uj": [1, 5],
    }
    for values, swept in load_points(load_scenario(tables | {"sweep": sweep})):
        alone = load_scenario(tables, values)
        assert swept.resolved() == alone.resolved() == load_scenario(swept).resolved()
        assert (swept.world_key, swept.placed) == (alone.world_key, alone.placed)
        np.testing.assert_equal(swept.shared_radio, alone.shared_radio)


@pytest.mark.parametrize(
    ("key", "value", "words"),
    [
        ("probe.cost", -1, "probe.cost: must be greater than or equal to 0"),
        ("probe.airtime_us", 1001, "probe.airtime_us: must fit in run.slot_us"),
    ],
)
def test_a_late_price_of_a_sweep_is_checked(key, value, words):
    with pytest.raises(InputError, match=f"where the sweep has {key} = {value}: {words}"):
        load_points(load_scenario(scenario(rayleigh([10, 14]), sweep={key: [0, 1, value]})))
