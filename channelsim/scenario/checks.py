"""What a scenario's tables must agree on, and the limits that span several."""

from collections import Counter
from dataclasses import replace

import numpy as np

from channelsim.core import limits
from channelsim.core.arrays import Floats, from_db, to_db
from channelsim.core.errors import BadKeyError, require_channel, suggest, within
from channelsim.core.streams import Purpose, stream
from channelsim.oracle.setting import Setting
from channelsim.radio.links import Shannon
from channelsim.radio.standards import Wifi6
from channelsim.scenario.schema import Scenario

# No fading with a lower mean loses a noticeable share of its rate above 50 dB.
_UNCLIPPED_MEAN_SNR = from_db(25)


def check(scenario: Scenario) -> None:
    """Raise `BadKeyError`, with the key's whole path, at the first fault."""
    _check_channels(scenario)
    _check_probe(scenario)
    _check_network(scenario)
    _check_events(scenario)
    _check_link(scenario)
    _check_policies(scenario)


def _at_most(key: str, amount: float, limit: int, what: str) -> None:
    if amount > limit:
        raise BadKeyError(key, f"{amount:,.0f} {what} is over the limit of {limit:,}")


def _repeated(names: list[str]) -> str | None:
    return next((name for name, count in Counter(names).items() if count > 1), None)


def _check_channels(scenario: Scenario) -> None:
    channels = sum(entry.size for entry in scenario.channels)
    _at_most("channels", channels, limits.CHANNELS, "channels")
    if any(entry.is_joint for entry in scenario.channels):
        _at_most("channels", channels, limits.JOINT_CHANNELS, "channels, with correlated ones,")
    _at_most("channels.values", len(scenario.possible_rates), limits.RATES + 1, "distinct rates")
    if (name := _repeated(scenario.channel_names)) is not None:
        raise BadKeyError("channels.name", f"two channels are {name!r}; give each its own name")
    for index, entry in enumerate(scenario.channels):
        with within(f"channels[{index}]"):
            entry.check(scenario.timing)


def _check_probe(scenario: Scenario) -> None:
    probe, slot_us = scenario.probe, scenario.run.slot_us
    if probe.airtime_us > slot_us:
        raise BadKeyError("probe.airtime_us", f"must fit in run.slot_us, which is {slot_us:g}")
    if probe.airtime_us + probe.switch_us > slot_us:
        raise BadKeyError(
            "probe.switch_us", f"must fit, with airtime_us, in run.slot_us, which is {slot_us:g}"
        )
    if probe.noise_db and any(entry.gives_rates for entry in scenario.channels):
        raise BadKeyError("probe.noise_db", "needs an SNR, and discrete channels have none")


def snr_channel(scenario: Scenario, name: str) -> int:
    """The index of a named channel, which must have an SNR."""
    require_channel("channel", name, scenario.channel_names)
    channel = scenario.channel_names.index(name)
    if [entry for entry in scenario.channels for _ in range(entry.size)][channel].gives_rates:
        raise BadKeyError("channel", f"{name!r} is discrete, and has no SNR to change")
    return channel


def _check_events(scenario: Scenario) -> None:
    levelled = {i: one for i, one in enumerate(scenario.events) if one.mean_snr_db is not None}
    mean_snr = scenario.setting().mean_snr() if levelled else np.empty(0)
    for index, event in levelled.items():
        if mean_snr[scenario.channel_names.index(event.channel)] == 0:
            problem = f"{event.channel!r} is always in outage, so it has no level to change"
            raise BadKeyError(f"events[{index}].mean_snr_db", problem)


def _check_network(scenario: Scenario) -> None:
    transmitters = scenario.network.transmitters
    paths = transmitters * len(scenario.channel_names)
    _at_most("network.transmitters", paths, limits.RADIO_PATHS, "transmitters x channels")
    if len(scenario.network.neighbours) > max(1, transmitters - 1):
        raise BadKeyError("network.neighbours", "lists more policies than there are neighbours")
    for table in "interferers", "events":
        for index, change in enumerate(getattr(scenario, table)):
            with within(f"{table}[{index}]"):
                snr_channel(scenario, change.channel)
    for count in Counter(source.channel for source in scenario.interferers).values():
        _at_most("interferers", count, limits.INTERFERERS_PER_CHANNEL, "on one channel")
    if scenario.traffic:
        packets = scenario.traffic.peak_packets_per_slot(scenario.run.slot_us)
        _at_most("traffic.load_mbps", packets, limits.PACKETS_PER_SLOT, "packets a slot")


def _check_link(scenario: Scenario) -> None:
    link = scenario.link
    if not scenario.uses_link:
        default = Wifi6(adaptation=link.adaptation).resolved()
        for key, value in link.resolved().items():
            if value != default.get(key):
                raise BadKeyError(f"link.{key}", "discrete channels use no link table; remove it")
    elif isinstance(link, Shannon) and link.max_snr_db is None:
        deployments = min(scenario.run.replications, 100) if scenario.is_random_deployment else 1
        settings = [scenario.setting(index or None) for index in range(deployments)]
        setting = max(settings, key=lambda drawn: np.nanmax(drawn.mean_snr()))
        highest_gains = np.max([gains[0] for _, gains in scenario.segments(setting)], axis=0)
        _check_default_cap(setting, highest_gains, scenario)


def _check_default_cap(setting: Setting, gains: Floats, scenario: Scenario) -> None:
    highest_mean = np.nanmax(setting.mean_snr() * gains)
    if highest_mean < _UNCLIPPED_MEAN_SNR:
        return
    no_cap = setting.link.model_copy(update={"max_snr_db": 2 * limits.DECIBELS})
    uncapped = replace(setting, key=(setting.key, "uncapped"), link=no_cap)
    both = (one.oracle(scenario.price, gains).statistics for one in (setting, uncapped))
    for name, capped, free in zip(scenario.channel_names, *both, strict=True):
        if capped.mean_rate < 0.999 * free.mean_rate:
            raise BadKeyError(
                "link.max_snr_db",
                f"its default of 50 dB would cut the mean rate of {name!r} by "
                f"{1 - capped.mean_rate / free.mean_rate:.2%}; set it, for example to "
                f"{min(to_db(highest_mean) + 15, limits.DECIBELS):.0f}",
            )


def _check_policies(scenario: Scenario) -> None:
    if (title := _repeated([policy.title for policy in scenario.policies])) is not None:
        raise BadKeyError("policies.label", f"two policies are {title!r}; give each its own label")
    for index, policy in enumerate(scenario.policies):
        others = [other.title for other in scenario.policies if other is not policy]
        if policy.versus is not None and policy.versus not in others:
            remedy = suggest(policy.versus, others) if others else "list one"
            problem = f"no other policy is {policy.versus!r}; {remedy}"
            raise BadKeyError(f"policies[{index}].versus", problem)
    if any(neighbour.versus is not None for neighbour in scenario.network.neighbours):
        raise BadKeyError("network.neighbours.versus", "a neighbour has no gain; remove it")
    radio = scenario.radio(stream(0, Purpose.POLICY))
    tables = ("policies", scenario.policies), ("network.neighbours", scenario.network.neighbours)
    for table, policies in tables:
        for index, policy in enumerate(policies):
            with within(f"{table}[{index}]"):
                policy.check(radio, scenario.channel_names)
