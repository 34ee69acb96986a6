"""The prices and the `Radio` that follow from a scenario's keys."""

import math
from typing import Any, cast

import numpy as np

from channelsim.radio.base import NO_CHANNEL, Radio, level_lookup, rate_grid
from channelsim.radio.frames import contention_us, goodput_mbps, probe_exchange_us
from channelsim.radio.rewards import Prices
from channelsim.scenario.sections import Probe
lazy from channelsim.scenario.schema import Scenario


def _energy_cost(scenario: Scenario, key: str) -> float:
    """What the energy `probe_uj` or `send_uj` takes from a turn's reward, in Mbit/s."""
    energy = scenario.energy
    return energy.bits_per_uj * getattr(energy, key) / scenario.turn_us if energy else 0.0


def _of_probe(scenario: Scenario, probe: Probe, channel: int) -> tuple[float, ...]:
    """One channel's cost, and its shares of a turn for a probe, a retuning and a hop."""
    slot_us, turn_us, mac = scenario.run.slot_us, scenario.turn_us, scenario.mac
    cost = probe.cost * (slot_us / turn_us) + _energy_cost(scenario, "probe_uj")
    hops = probe.switch_between_slots and len(scenario.channel_names) > 1
    if not mac:
        switch_share = probe.switch_us / slot_us
        return cost, probe.airtime_us / slot_us, switch_share, switch_share * hops
    # Nothing is cut short under CSMA: a delay d leaves the share T / (T + d) of the rate.
    keep_us = probe_exchange_us(mac, channel) + mac.sifs_us
    delays_us = keep_us, keep_us + probe.switch_us + contention_us(mac), probe.switch_us * hops
    keep, backup, hop = (float(delay_us / (turn_us + delay_us)) for delay_us in delays_us)
    return cost, keep, backup - keep, hop


def _of_entries(scenario: Scenario) -> list[tuple[float, ...]]:
    entries = zip(scenario.probes, scenario.placed, strict=True)
    return [_of_probe(scenario, probe, placed.rows.start) for probe, placed in entries]


def new_prices(scenario: Scenario) -> Prices:
    sizes = [entry.size for entry in scenario.channels]
    costs, airtime, switch, hop = np.transpose(_of_entries(scenario)).repeat(sizes, axis=1).copy()
    return Prices(costs, airtime, switch, hop, _energy_cost(scenario, "send_uj"))


def price_fields(scenario: Scenario) -> dict[str, Any]:
    """The fields of a `Radio` that follow from the prices. No plug-in can change the arrays."""
    prices = scenario.prices
    for array in prices[:-1]:
        array.flags.writeable = False
    cost, airtime_share, switch_share, _ = _of_probe(scenario, scenario.probe, 0)
    return prices._asdict() | {
        "cost": cost,
        "keep_share": 1.0 - airtime_share,
        "backup_share": max(0.0, 1.0 - airtime_share - switch_share),
        "airtime_share": airtime_share,
        "switch_share": switch_share,
        "pays_retuning": bool(prices.switch_shares.any()),
        "pays_hops": bool(prices.hop_shares.any()),
        "has_one_price": set(_of_entries(scenario)) == {(cost, airtime_share, switch_share, 0.0)},
    }


def new_radio(scenario: Scenario) -> Radio:
    """What the scenario's policies know, but with no generator yet."""
    rates, links = scenario.possible_rates, scenario.links
    levels, continuous = rates, any(link.continuous for link in links)
    if continuous:
        stepped = [link.levels for link in links if not link.continuous]
        levels = np.unique(np.concatenate([rate_grid(rates[-1]), *stepped]))
    has_level = np.ones((len(scenario.channel_names), len(levels)), bool)
    goodputs, mac, turn_us = has_level * levels, scenario.mac, scenario.turn_us
    for entry, rows, link, *_ in scenario.placed:
        if mac:
            goodputs[rows] = [goodput_mbps(mac, rows.start, rate) if rate else 0 for rate in levels]
        if not entry.gives_rates:
            is_below_top = levels <= link.levels[-1]
            has_level[rows] = is_below_top if link.continuous else np.isin(levels, link.levels)
    # Under CSMA a reading is older than the frame that follows it, and a collision reads 0.
    placed, is_slotted = scenario.placed_by_channel, not scenario.is_csma
    clean = [is_slotted and not (one.noise_db or one.timing.age_s) for one in placed]
    lookup, lookup_scale = level_lookup(levels)
    return Radio(
        tuned=NO_CHANNEL,
        time_s=0.0,
        last_turn_us=0.0,
        attempt=1,
        **price_fields(scenario),
        slot_us=scenario.run.slot_us,
        turn_us=turn_us,
        turn_mbps=8 * mac.packet_bytes / turn_us if mac and turn_us > mac.txop_us else 0.0,
        channels=len(scenario.channel_names),
        transmitters=scenario.network.transmitters,
        horizon=math.ceil(scenario.most_turns / scenario.network.transmitters),
        is_csma=scenario.is_csma,
        max_probes=scenario.probe.max_per_slot,
        measured=scenario.link.measured,
        acks_only=scenario.link.adaptation == "ack",
        clean_readings=np.array(clean),
        exact_readings=all(clean) and not any(link.waterfall for link in links),
        continuous=continuous,
        min_rate=float(rates[0]),
        max_rate=float(rates[-1]),
        levels=levels,
        has_level=has_level,
        goodputs=goodputs,
        level_lookup=lookup,
        lookup_scale=lookup_scale,
        rng=cast(Any, None),
    )
