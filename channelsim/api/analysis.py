"""`channelsim.analyze`: what follows from the statistics alone, with no simulation."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any, cast

import numpy as np

from channelsim.oracle import bianchi, theory
from channelsim.oracle.best import Action, Oracle
from channelsim.radio.base import rates_to_name
from channelsim.radio.frames import Mac
from channelsim.results.wording import unit_of
from channelsim.scenario.loading import ScenarioSource, load_scenario
from channelsim.scenario.schema import Scenario
from channelsim.study.search import last_paying_price, oracle_break_even

_ACTIONS_SHOWN = 12
_MOST_DEPLOYMENTS = 100
_PRICES = "channels.probe.cost", "channels.probe.airtime_us"  # Each as if every channel had it.


def analyze(scenario: ScenarioSource, set: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Analyse a scenario, sweep aside, and return what `channelsim analyze --json` prints."""
    scenario = load_scenario(scenario, set)
    offsets = np.full(len(scenario.channel_names), scenario.network.gains[0])
    oracle = scenario.setting().oracle(scenario.prices, offsets)
    facts = [fact for entry in scenario.channels for fact in entry.facts()]
    channels = zip(scenario.channel_names, oracle.statistics, facts, strict=True)
    analysis: dict[str, Any] = {
        "unit": unit_of(scenario.resolved()["channels"]),
        "adaptation": scenario.link.adaptation,
        "channels": [
            {"name": name, "mean_rate": stats.mean_rate, "send_worth": stats.blind_throughput}
            | fact
            for name, stats, fact in channels
        ],
    }
    analysis |= _of_csma(scenario, oracle) if scenario.is_csma else _of_oracle(scenario, oracle)
    for placed in scenario.placed:
        analysis["notes"] += placed.entry.notes(placed.timing, scenario.run.replications)
    return analysis


def _of_csma(scenario: Scenario, oracle: Oracle) -> dict[str, Any]:
    """Bianchi's figures, for the channel with the best mean rate."""
    mac, notes = cast(Mac, scenario.mac), ["Under CSMA no oracle is defined."]
    if scenario.queued_traffic:
        return {"bianchi": None, "notes": [*notes, "Bianchi's model needs saturated traffic."]}
    channel = int(np.argmax([stats.mean_rate for stats in oracle.statistics]))
    solved = bianchi.contention(mac, scenario.network.transmitters)
    rates = rates_to_name(scenario.radio(np.random.default_rng(0)), channel)[1:].tolist()
    throughput = partial(bianchi.throughput, mac, solved, channel)
    figures = {
        "channel": scenario.channel_names[channel],
        "transmitters": solved.stations,
        "send_chance": solved.send_chance,
        "collision_rate": solved.collision_chance,
        "retry_drop_rate": solved.collision_chance**mac.tries,
        "rates": [
            {"rate_mbps": r, "throughput": throughput(r, False), "with_probes": throughput(r, True)}
            for r in rates
        ],
    }
    holds = "Bianchi's figures hold if all use that channel at one rate, and no frame fades."
    return {"bianchi": figures, "notes": [*notes, holds]}


def _of_oracle(scenario: Scenario, oracle: Oracle) -> dict[str, Any]:
    names, channels = [*scenario.channel_names, None], len(scenario.channel_names)
    epsilon, rates, run = theory.epsilon(oracle), scenario.possible_rates, scenario.run
    bound = epsilon and theory.action_regret_bound(
        channels, run.slots, epsilon, float(rates[-1] - rates[0])
    )
    varies = scenario.events or scenario.is_random_deployment
    count, tunings = min(run.replications, _MOST_DEPLOYMENTS), range(channels * oracle.pays_hops)
    study_cost, study_airtime_us = (
        oracle_break_even(scenario, key, count) if varies else None for key in _PRICES
    )
    cost, airtime_us = (last_paying_price(oracle, scenario, key) for key in _PRICES)

    def named(action: Action) -> dict[str, Any]:
        channel, backup = names[action.channel], names[action.backup]
        return {"channel": channel, "backup": backup, "probe": action.probes}

    return {
        "best_action": named(oracle.action()),
        "action_when_tuned": {names[i]: named(oracle.action(i)) for i in tunings},
        "oracle_reward": oracle.reward,
        "oracle_reward_error": max(stats.standard_error for stats in oracle.statistics),
        "no_probe_reward": oracle.no_probe_reward,
        "break_even_cost": cost,
        "break_even_airtime_us": airtime_us,
        "study_break_even_cost": study_cost,
        "study_break_even_airtime_us": study_airtime_us,
        "epsilon": epsilon,
        "action_regret_bound": bound or None,
        "actions": [
            named(action) | {"worth": reward, "gap": gap}
            for action, reward, gap in theory.best_actions(oracle, _ACTIONS_SHOWN)
        ],
        "notes": list(_notes(scenario, bool(bound))),
    }


def _notes(scenario: Scenario, has_bound: bool) -> Iterator[str]:
    if scenario.has_memory:
        yield (
            "The break-even ignores the channels' memory. To learn what probing is worth to a "
            "policy, sweep probe.cost, which measures it against its twin without probes."
        )
    if scenario.is_random_deployment:
        count = min(scenario.run.replications, _MOST_DEPLOYMENTS)
        yield (
            "The mean SNRs are random; these are the values of replication 0, "
            f"but for the study's break-even, which is over the first {count}."
        )
    if scenario.events:
        yield "But for the study's break-even, these values hold before the first event."
    radio = scenario.radio(np.random.default_rng(0))
    takes_time = radio.airtime_shares.any() or radio.pays_retuning
    imperfect = takes_time or radio.measured or radio.send_cost or not radio.exact_readings
    departs = scenario.has_memory or scenario.has_joint_channels or imperfect or scenario.events
    if has_bound and departs:
        yield (
            "The paper's bound is for independent slots and channels, exact readings, ideal "
            "adaptation and no airtime, so it is not proved here."
        )
    if radio.pays_hops:
        yield (
            "Retuning is paid, so the best action depends on where the radio is tuned. The rewards "
            "listed start from the best channel, and count where each action leaves the radio."
        )
    if len({(probe.cost, probe.airtime_us) for probe in scenario.probes}) > 1:
        yield "A break-even here is of one cost, or one airtime, for every channel."
    if not scenario.has_oracle:
        yield "These values hold for one transmitter that always has data."
