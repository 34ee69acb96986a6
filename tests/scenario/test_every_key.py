"""No setting is accepted and then ignored. Channel models' and policies' own tests cover theirs."""

from functools import cache

import pytest
from tools import rayleigh, run, scenario

from channelsim.scenario import sections
from channelsim.scenario.csma import Csma
from channelsim.scenario.entries import LINKS

BUSY = scenario(
    rayleigh([12, 15, 16, 17], doppler_hz=30),
    policy=["sequential", "ucb1"],
    probe={"switch_us": 5},
    energy={"probe_uj": 1, "send_uj": 9},
    traffic={"model": "onoff", "load_mbps": 60, "buffer_packets": 50},
    network={"transmitters": 3},
    interferers=[{"channel": "ch3", "mean_on_ms": 5, "mean_off_ms": 20, "inr_db": 9}],
    events=[
        {"at_s": 0.2, "channel": "ch2", "mean_snr_db": 5},
        {"at_s": 0.5, "channel": "ch3", "offset_db": 5},
    ],
)
CHANGES = {
    "run": {"slots": 900, "warmup_slots": 9, "slot_us": 900, "replications": 2, "seed": 1},
    "probe": {
        "cost": 1,
        "airtime_us": 9,
        "switch_us": 9,
        "switch_between_slots": False,
        "noise_db": 2,
        "age_us": 900,
        "max_per_slot": 2,
    },
    "energy": {"probe_uj": 2, "send_uj": 2, "bits_per_uj": 9},
    "traffic": {
        "model": "poisson",
        "load_mbps": 9,
        "packet_bytes": 99,
        "buffer_packets": 9,
        "mean_on_ms": 9,
        "mean_off_ms": 9,
    },
    "network": {
        "transmitters": 2,
        "contention": "share",
        "neighbours": "ucb1",
        "offset_db": [0, 0, 9],
    },
    "interferers": {"channel": "ch2", "mean_on_ms": 9, "mean_off_ms": 9, "inr_db": 20},
    "events": {"at_s": 0.3, "channel": "ch1", "0.mean_snr_db": 30, "1.offset_db": -9},
}
CSMA_CHANGES = {
    "csma.backoff_slot_us": 20,
    "csma.sifs_us": 10,
    "csma.difs_us": 50,
    "csma.cw_min": 7,
    "csma.cw_max": 15,
    "csma.tries": 2,
    "csma.txop_us": 9000,
    "csma.preamble_us": 30,
    "csma.symbol_us": 8,
    "probe.bytes": 99,
}
LINK_CHANGES = {
    "wifi6": ({}, {"bandwidth_mhz": 40}),
    "ieee80211a": ({}, {}),
    "nr": ({}, {"bandwidth_mhz": 40, "cqi_table": 2}),
    "ieee802154": ({}, {"frame_bytes": 9}),
    "shannon": ({}, {"bandwidth_mhz": 40, "max_snr_db": 9}),
    "table": ({"snr_db": [0, 9], "rate_mbps": [1, 2]}, {"snr_db": [0, 5], "rate_mbps": [1, 3]}),
}


@cache
def unchanged():
    return run(BUSY).summary


@pytest.mark.parametrize("table", CHANGES)
def test_every_key_of_a_table_changes_the_results(table):
    section = getattr(sections, table.title().removesuffix("s"))
    keys = {key.rpartition(".")[2] for key in CHANGES[table]}
    assert keys == {key for key in section.model_fields if f"{table}.{key}" not in CSMA_CHANGES}
    for key, value in CHANGES[table].items():
        assert not run(BUSY, set={f"{table}.{key}": value}).summary.equals(unchanged()), key


def test_every_key_changes_the_results_under_csma():
    assert {f"csma.{key}" for key in Csma.model_fields} < set(CSMA_CHANGES)
    tables = BUSY | {"network": {"transmitters": 3, "contention": "csma"}}
    tables["traffic"] = BUSY["traffic"] | {"packet_bytes": 24_000}  # So that probes pay.
    changes = {f"{name}.{key}": to for name in CHANGES for key, to in CHANGES[name].items()}
    summary = run(tables).summary
    for key, value in (changes | CSMA_CHANGES).items():
        if key != "network.contention":
            assert not run(tables, set={key: value}).summary.equals(summary), key


@pytest.mark.parametrize("model", LINKS)
def test_every_key_of_a_link_changes_the_results(model):
    needed, changes = LINK_CHANGES[model]
    changes = (
        changes | {"adaptation": "measured"} | ({"waterfall_db": 1} if model != "shannon" else {})
    )
    assert {"model", *changes} == set(LINKS[model].model_fields)
    tables = scenario(rayleigh(5), policy="ucb1", link={"model": model} | needed)
    # With one rate and no probe, adaptation has nothing to decide.
    for key in set(changes) - ({"adaptation"} if model == "ieee802154" else set()):
        changed = run(tables, set={f"link.{key}": changes[key]})
        assert changed.summary.reward[0] != run(tables).summary.reward[0], key
