"""Whole scenarios, valid and nearly so: each runs to consistent metrics, or is refused by key."""

import copy
import re

import numpy as np
import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st
from tools import discrete, every_policy, rayleigh, run, scenario, steady

from channelsim import InputError, Scenario, analyze

one_of = st.sampled_from
DECIBELS = one_of([-50, 0, 8, 15.08, 25, 100])


def table(required=None, **optional):
    return st.fixed_dictionaries(required or {}, optional=optional)


PROBE_KEYS = {
    "cost": one_of([0, 1, 1e12]),
    "airtime_us": one_of([0, 100, 1000]),
    "switch_us": one_of([0, 50, 900]),
    "switch_between_slots": st.booleans(),
    "noise_db": one_of([0, 3]),
}
OWN_LINKS = [{"model": "ieee80211a", "waterfall_db": 1}, {"model": "shannon", "max_snr_db": 40}]


def fading(model, **required):
    return table(
        {
            "model": st.just(model),
            "mean_snr_db": DECIBELS | st.lists(DECIBELS, min_size=1, max_size=3),
        }
        | required,
        doppler_hz=one_of([0, 1e-3, 20, 900]),
        offset_db=one_of([0, -7]),
        link=one_of(OWN_LINKS),
        probe=table(**PROBE_KEYS),
    )


CHANNEL = st.one_of(
    fading("rayleigh"),
    fading("rayleigh", shadowing_db=one_of([0, 8]), shadowing_time_s=one_of([1e-4, 5])),
    fading("rician", k_factor_db=one_of([-50, 6, 60])),
    fading("nakagami", m=one_of([0.5, 2.7, 40])),
    st.builds(steady, DECIBELS),
    st.builds(discrete, st.lists(one_of([0, 1e-9, 1, 7.5, 1e9]), min_size=1, max_size=4)),
    st.just(rayleigh({"uniform": [0, 30]}, count=2)),
    st.just(discrete([0, 30], probe={"cost": 3, "noise_db": 0})),
)
LINK = st.builds(
    dict.__or__,
    one_of(
        [
            {},
            {"model": "nr"},
            {"model": "ieee80211a", "waterfall_db": 2},
            {"model": "ieee802154"},
            {"model": "shannon", "max_snr_db": 60},
            {"model": "table", "snr_db": [3], "rate_mbps": [0]},
        ]
    ),
    table(adaptation=one_of(["measured", "ack"])),
)
SCENARIO = table(
    {
        "run": table(
            {"slots": one_of([1, 2, 30, 300]), "replications": one_of([1, 2])},
            warmup_slots=one_of([0, 1, 40]),
        ),
        "channels": st.lists(CHANNEL, min_size=1, max_size=3),
        "policies": st.lists(one_of(["ucb1", "oracle", "random"]), min_size=1, unique=True),
    },
    link=LINK,
    probe=table(**PROBE_KEYS),
    energy=table(probe_uj=one_of([0, 5]), send_uj=one_of([0, 50]), bits_per_uj=one_of([0, 700])),
    traffic=table({"load_mbps": one_of([1e-6, 30, 3000])}, model=one_of(["periodic", "onoff"])),
    network=table(transmitters=one_of([1, 3]), offset_db=one_of([[-6], [0, 9, -9]])),
    interferers=one_of(["ch0", ["ch1", "ch0"]]).map(
        lambda hit: [{"channel": hit, "mean_on_ms": 2, "mean_off_ms": 9, "inr_db": 30}]
    ),
    events=st.lists(
        table({"at_s": one_of([0, 0.01, 1e9]), "channel": st.just("ch0"), "mean_snr_db": DECIBELS}),
        max_size=2,
    ),
)
NONSENSE = one_of(
    [-1, 0, 1e300, -1e300, 1e-300, 2**70, np.inf, "", "x", True, [], [[]], {}, {"a": 1}]
)


def places(value):
    """Every (container, key) in nested tables and lists."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def check_regrets(rows, slots):
    """Against the rewards of the oracle's own runs, where it is among the policies."""
    assert (rows.reference_regret[rows.probe_rate == 0] == 0).all()
    oracle = rows[rows.policy == "oracle"].set_index("replication").reward
    if len(oracle):
        expected = slots * (rows.replication.map(oracle) - rows.reward)
        rounding = 1e-9 * slots * (rows.reward.abs().max() + rows.genie_reward.max())
        np.testing.assert_allclose(rows.regret, expected, rtol=0, atol=rounding)


def check_metrics(tables):
    results = run(tables)
    rows = results.replications
    numbers = rows.drop(columns="policy").to_numpy(float)
    assert not np.isinf(numbers).any()
    assert rows[["throughput", "reward", "probe_rate", "backup_rate"]].notna().all(axis=None)
    assert (rows.reward <= rows.throughput).all()
    assert (rows.throughput >= 0).all()
    assert (rows.backup_rate <= rows.probe_rate).all()
    assert (rows.backup_rate <= rows.switch_rate).all()
    if "traffic" not in tables and results.transmitters.empty:
        energy = tables.get("energy", {})
        most = rows.genie_reward + energy.get("bits_per_uj", 0) * energy.get("send_uj", 0) / 1000
        assert (rows.throughput <= most * (1 + 1e-12)).all()
        assert (rows.reward <= rows.genie_reward + 1e-12 * most).all()
        check_regrets(rows, results.manifest["scenario"]["run"]["slots"])
        assert (rows.oracle_reward >= rows.no_probe_reward).all()
        assert (rows.regret[rows.policy == "oracle"] == 0).all()
    assert np.isfinite(analyze(tables)["break_even_airtime_us"])


def refused_key(tables):
    """The table that a refusal names, or None if the scenario runs to consistent metrics."""
    try:
        check_metrics(tables)
    except InputError as refusal:
        event("refused")
        return re.match(r"scenario: (\w+)[.\[:]", str(refusal))[1]
    return None


def tables_at_fault(tables):
    """By the manual's rules, for what `SCENARIO` generates."""
    entries, link = tables["channels"], tables.get("link", {})
    network = tables.get("network", {})
    sizes = [np.size(entry.get("mean_snr_db")) * entry.get("count", 1) for entry in entries]
    has_snr = [*np.repeat([entry["model"] != "discrete" for entry in entries], sizes), False]
    hit = [
        int(name[2:]) for one in tables.get("interferers", []) for name in np.ravel(one["channel"])
    ]
    offsets = network.get("offset_db")
    faults = {
        "link": "model" in link and not any(has_snr),
        "network": offsets
        and (len(offsets) != network.get("transmitters", 1) or not all(has_snr[:-1])),
        "interferers": not all(has_snr[channel] for channel in hit),
        "events": tables.get("events") and not has_snr[0],
    }
    for entry in entries:
        own = entry.get("probe", {})
        probe = tables.get("probe", {}) | own
        if probe.get("airtime_us", 0) + probe.get("switch_us", 0) > 1000:
            faults["channels" if {"airtime_us", "switch_us"} & set(own) else "probe"] = True
        if probe.get("noise_db") and entry["model"] == "discrete":
            faults["probe"] = True
    return {table for table, is_at_fault in faults.items() if is_at_fault}


@settings(max_examples=120)
@given(SCENARIO)
def test_a_generated_scenario_runs_unless_it_breaks_a_rule(tables):
    assert refused_key(tables) in (tables_at_fault(tables) or {None})


@settings(max_examples=300)
@given(SCENARIO, st.integers(0, 1000), NONSENSE | st.none())
def test_a_scenario_with_one_value_spoilt_or_missing(tables, place, value):
    tables = copy.deepcopy(tables)
    everywhere = list(places(tables))
    container, key = everywhere[place % len(everywhere)]
    if value is None:
        del container[key]
    else:
        container[key] = value
    table = refused_key(tables)
    assert table in {None, *Scenario.model_fields}
    if value in (np.inf, [[]], {"a": 1}):  # No key takes these.
        assert table


EDGES = {
    "one channel": ([rayleigh(10)], {}),
    "fewer slots than channels": ([rayleigh(10, count=9)], {"run": {"slots": 3}}),
    "a channel that carries nothing": ([steady(-30), rayleigh(10)], {}),
    "nothing at all": ([discrete([0], count=2)], {}),
    "one rate": ([discrete([4], count=3)], {}),
    "identical channels": ([rayleigh(10, count=5)], {}),
    "extreme SNRs": ([rayleigh([-50, 100])], {"link": {"model": "shannon", "max_snr_db": 130}}),
    "a cost above every rate": ([rayleigh([10, 12])], {"probe": {"cost": 1e6}}),
    "a probe that fills the slot": ([rayleigh([10, 12])], {"probe": {"airtime_us": 1000}}),
    "no send that pays for its energy": (
        [rayleigh([10, 12])],
        {"energy": {"send_uj": 1e6, "bits_per_uj": 1}},
    ),
    "imperfect probes": (
        [rayleigh([10, 12], doppler_hz=50, correlation=1)],
        {"probe": {"noise_db": 9, "age_us": 4000, "max_per_slot": 2}},
    ),
}


@pytest.mark.parametrize("edge", EDGES)
@pytest.mark.parametrize("adaptation", ["ideal", "measured", "ack"])
def test_every_policy_at_the_edges(edge, adaptation):
    channels, extras = EDGES[edge]
    # A rate controller refuses channels that have no rate.
    policies = every_policy("ideal" if edge == "nothing at all" else adaptation)
    tables = scenario(*channels, slots=300, policy=policies) | extras
    if adaptation == "ack":  # With a channel that takes a whole slot to retune to.
        slow = channels[0] | {"probe": {"switch_us": 1000, "airtime_us": 0}}
        tables["channels"] = [slow, *channels]
    check_metrics(tables | {"link": tables.get("link", {}) | {"adaptation": adaptation}})
