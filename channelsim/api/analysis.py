"""`channelsim.analyze`: the oracle's action, break-even and regret bound, with no simulation."""

from collections.abc import Iterator, Mapping
from typing import Any

from channelsim.oracle import theory
from channelsim.oracle.best import Oracle
from channelsim.results.wording import unit_of
from channelsim.scenario.loading import ScenarioSource, load_scenario
from channelsim.scenario.schema import Scenario
from channelsim.study.search import oracle_break_even

_ACTIONS_SHOWN = 12
_MOST_DEPLOYMENTS = 100


def analyze(scenario: ScenarioSource, set: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Analyse a scenario, sweep aside, and return what `channelsim analyze --json` prints."""
    scenario = load_scenario(scenario, set)
    oracle = scenario.setting().oracle(scenario.price)
    names = [*scenario.channel_names, None]
    facts = [fact for entry in scenario.channels for fact in entry.facts()]
    epsilon, rates, run = theory.epsilon(oracle), scenario.possible_rates, scenario.run
    bound = epsilon and theory.action_regret_bound(
        len(facts), run.slots, epsilon, float(rates[-1] - rates[0])
    )
    varies = scenario.events or scenario.is_random_deployment
    count = min(run.replications, _MOST_DEPLOYMENTS)
    study_cost, study_airtime_us = (
        oracle_break_even(scenario, key, count) if varies else None
        for key in ("probe.cost", "probe.airtime_us")
    )

    def named(action: Oracle | theory.Gap) -> dict[str, Any]:
        channel, backup = names[action.channel], names[action.backup]
        return {"channel": channel, "backup": backup, "probe": action.probes}

    return {
        "unit": unit_of(scenario.resolved()["channels"]),
        "adaptation": scenario.link.adaptation,
        "channels": [
            {"name": name, "mean_rate": stats.mean_rate, "send_worth": stats.blind_throughput}
            | fact
            for name, stats, fact in zip(names[:-1], oracle.statistics, facts, strict=True)
        ],
        "best_action": named(oracle),
        "oracle_reward": oracle.reward,
        "oracle_reward_error": max(stats.standard_error for stats in oracle.statistics),
        "no_probe_reward": oracle.no_probe_reward,
        "break_even_cost": theory.break_even_cost(oracle),
        "break_even_airtime_us": theory.break_even_airtime(oracle) * run.slot_us,
        "study_break_even_cost": study_cost,
        "study_break_even_airtime_us": study_airtime_us,
        "epsilon": epsilon,
        "action_regret_bound": bound or None,
        "actions": [
            named(action) | {"worth": action.reward, "gap": action.gap}
            for action in theory.best_actions(oracle, _ACTIONS_SHOWN)
        ],
        "notes": list(_notes(scenario, bool(bound))),
    }


def _notes(scenario: Scenario, has_bound: bool) -> Iterator[str]:
    has_memory = any(entry.has_memory for entry in scenario.channels) or scenario.interferers
    if has_memory:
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
    probe, is_joint = scenario.probe, any(entry.is_joint for entry in scenario.channels)
    imperfect = probe.airtime_us or probe.switch_us or probe.noise_db or probe.age_us
    departs = has_memory or is_joint or imperfect or scenario.events or scenario.link.measured
    if has_bound and departs:
        yield (
            "The paper's bound is for independent slots and channels, exact readings, ideal "
            "adaptation and no airtime, so it is not proved here."
        )
    if not scenario.has_oracle:
        yield "These values hold for one transmitter that always has data."
    for entry in scenario.channels:
        yield from entry.notes(scenario.timing, scenario.run.replications)
