"""What a scenario's tables must agree on, and the limits that span several."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from channelsim.core import limits
from channelsim.core.arrays import Floats, from_db, to_db
from channelsim.core.errors import BadKeyError, require_channel, suggest, within
from channelsim.oracle.setting import Setting
from channelsim.radio.links import Link, Shannon
from channelsim.radio.standards import Wifi6
from channelsim.scenario.overrides import get
from channelsim.scenario.schema import Scenario
from channelsim.scenario.sections import RTS_BYTES

# No fading with a lower mean loses a noticeable share of its rate above 50 dB.
_UNCLIPPED_MEAN_SNR = from_db(25)


def check(scenario: Scenario, swept: Iterable[str]) -> None:
    """Raise `BadKeyError`, with the key's whole path, at the first fault. `swept` lists keys."""
    _at_most("run.warmup_slots", scenario.run.played_slots, limits.SLOTS, "slots in all")
    _check_channels(scenario)
    if scenario.is_csma:
        _check_csma(scenario)
    elif not {"network", "network.contention"} & set(map(str.lower, swept)):
        _check_no_csma_keys(scenario)
    _check_probe(scenario)
    _check_network(scenario)
    _check_interferers(scenario)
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
    if scenario.has_joint_channels:
        _at_most("channels", channels, limits.JOINT_CHANNELS, "channels, with correlated ones,")
    _at_most("channels.values", len(scenario.possible_rates), limits.RATES + 1, "distinct rates")
    if (name := _repeated(scenario.channel_names)) is not None:
        raise BadKeyError("channels.name", f"two channels are {name!r}; give each its own name")
    for index, placed in enumerate(scenario.placed):
        with within(f"channels[{index}]"):
            placed.entry.check(placed.timing)
            if placed.entry.gives_rates and scenario.channels[index].link:
                raise BadKeyError("link", "discrete channels use no link table; remove it")


def _key_for(scenario: Scenario, index: int, key: str, *others: str) -> str:
    """Where an entry gets a dotted key, or any of some `others` in its table: its own if it has."""
    table, leaf = key.split(".")
    own = getattr(scenario.channels[index], table) or {}
    is_own = any(get(own, name) is not None for name in (leaf, *others))
    return f"channels[{index}].{key}" if is_own else key


def _check_csma(scenario: Scenario) -> None:
    if not scenario.link.measured:
        raise BadKeyError(
            "link.adaptation", 'under CSMA a frame needs a rate; use "ack" or "measured"'
        )
    duration_us = scenario.run.played_slots * scenario.run.slot_us
    _at_most("run.slots", scenario.most_turns, limits.TURNS, "turns")
    _at_most("run.slots", duration_us / 1e6, int(limits.DURATION_US / 1e6), "seconds under CSMA")


def _check_no_csma_keys(scenario: Scenario) -> None:
    sized = [i for i, probe in enumerate(scenario.probes) if probe.bytes != RTS_BYTES]
    if scenario.csma or sized:
        key = "csma" if scenario.csma else _key_for(scenario, sized[0], "probe.bytes")
        raise BadKeyError(key, 'applies only with network.contention = "csma"; set that')


def _check_probe(scenario: Scenario) -> None:
    slot = f"run.slot_us, which is {scenario.run.slot_us:g}"
    room_us = np.inf if scenario.is_csma else scenario.run.slot_us
    for index, (entry, probe) in enumerate(zip(scenario.channels, scenario.probes, strict=True)):
        key = partial(_key_for, scenario, index)
        if probe.airtime_us > room_us:
            raise BadKeyError(key("probe.airtime_us"), f"must fit in {slot}")
        if probe.airtime_us + probe.switch_us > room_us:
            problem = f"must fit, with airtime_us, in {slot}"
            raise BadKeyError(key("probe.switch_us", "airtime_us"), problem)
        if probe.noise_db and entry.gives_rates:
            raise BadKeyError(
                key("probe.noise_db"), "needs an SNR, and discrete channels have none"
            )
    if energy := scenario.energy:
        dearest = energy.bits_per_uj * max(energy.probe_uj, energy.send_uj) / scenario.run.slot_us
        _at_most("energy.bits_per_uj", dearest, int(limits.PROBE_COST), "Mbit/s for one action")


def snr_channel(scenario: Scenario, name: str) -> int:
    """The index of a named channel, which must have an SNR."""
    require_channel("channel", name, scenario.channel_names)
    channel = scenario.channel_names.index(name)
    if scenario.placed_by_channel[channel].entry.gives_rates:
        raise BadKeyError("channel", f"{name!r} is discrete, and has no SNR to change")
    return channel


def _check_interferers(scenario: Scenario) -> None:
    for index, source in enumerate(scenario.interferers):
        with within(f"interferers[{index}]"):
            for name in source.channel:
                snr_channel(scenario, name)
            if (twice := _repeated(source.channel)) is not None:
                raise BadKeyError("channel", f"lists {twice!r} twice")
    for count in Counter(name for one in scenario.interferers for name in one.channel).values():
        _at_most("interferers", count, limits.INTERFERERS_PER_CHANNEL, "on one channel")
    shared = sum(len(source.channel) > 1 for source in scenario.interferers)
    _at_most("interferers", shared, limits.SHARED_INTERFERERS, "that hit several channels")


def _check_events(scenario: Scenario) -> None:
    for index, event in enumerate(scenario.events):
        with within(f"events[{index}]"):
            snr_channel(scenario, event.channel)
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
    if any(scenario.network.offset_db or []) and any(e.gives_rates for e in scenario.channels):
        raise BadKeyError("network.offset_db", "needs an SNR, and discrete channels have none")
    if traffic := scenario.queued_traffic:
        if traffic.load_mbps is None:
            raise BadKeyError(
                "traffic.load_mbps", 'is missing; add it, or set traffic.model = "saturated"'
            )
        packets = traffic.peak_packets_per_slot(scenario.run.slot_us)
        _at_most("traffic.load_mbps", packets, limits.PACKETS_PER_SLOT, "packets a slot")


def _check_link(scenario: Scenario) -> None:
    link = scenario.link
    if not scenario.links:
        default = Wifi6(adaptation=link.adaptation).resolved()
        for key, value in link.resolved().items():
            if value != default.get(key):
                raise BadKeyError(f"link.{key}", "discrete channels use no link table; remove it")
    elif any(map(_has_default_cap, scenario.links)):
        deployments = min(scenario.run.replications, 100) if scenario.is_random_deployment else 1
        settings = [scenario.setting(index or None) for index in range(deployments)]
        setting = max(settings, key=lambda drawn: np.nanmax(drawn.mean_snr()))
        highest_gains = np.max([gains[0] for _, gains in scenario.segments(setting)], axis=0)
        offsets = scenario.network.gains
        _check_default_cap(setting, highest_gains * max(offsets) / offsets[0], scenario)


def _has_default_cap(link: Link) -> bool:
    return isinstance(link, Shannon) and link.max_snr_db is None


def _check_default_cap(setting: Setting, gains: Floats, scenario: Scenario) -> None:
    highest_mean = np.nanmax(setting.mean_snr() * gains)
    if highest_mean < _UNCLIPPED_MEAN_SNR:
        return
    no_cap = {"max_snr_db": 2 * limits.DECIBELS}
    placed = [
        one._replace(link=one.link.model_copy(update=no_cap)) if _has_default_cap(one.link) else one
        for one in setting.placed
    ]
    uncapped = replace(setting, key=(setting.key, "uncapped"), placed=placed)
    both = (one.oracle(scenario.prices, gains).statistics for one in (setting, uncapped))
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
    tables = ("policies", scenario.policies), ("network.neighbours", scenario.network.neighbours)
    for table, policies in tables:
        for index, policy in enumerate(policies):
            with within(f"{table}[{index}]"):
                policy.check(scenario.shared_radio, scenario.channel_names)
                policy.check_channels(scenario.placed)
