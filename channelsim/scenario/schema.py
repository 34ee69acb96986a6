"""A whole scenario, and what follows directly from its keys."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import astuple
from functools import cached_property
from typing import Any, Self, cast

import numpy as np
from pydantic import Field, ModelWrapValidatorHandler, PrivateAttr, ValidationInfo, model_validator

from channelsim.channels.base import Realisation, Timing
from channelsim.core.arrays import Floats, from_db
from channelsim.core.section import Section, as_typed, scenario_folder
from channelsim.oracle.outcomes import Interference
from channelsim.oracle.setting import Setting
from channelsim.radio.base import Radio, level_lookup, rate_grid
from channelsim.radio.rewards import Price, new_price
from channelsim.radio.standards import Wifi6
from channelsim.scenario.entries import ChannelEntry, LinkEntry, PolicyEntry
from channelsim.scenario.overrides import Draft
from channelsim.scenario.sections import Energy, Event, Interferer, Network, Probe, Run, Traffic


class Scenario(Section):
    """Each table's keys, validated. `load_scenario` also checks the tables against each other."""

    run: Run
    link: LinkEntry = Field(default_factory=Wifi6)
    probe: Probe = Field(default_factory=Probe)
    energy: Energy | None = None
    channels: list[ChannelEntry] = Field(min_length=1)
    policies: list[PolicyEntry] = Field(["ucbp"], min_length=1)  # type: ignore[list-item]
    traffic: Traffic | None = None
    network: Network = Field(default_factory=Network)
    interferers: list[Interferer] = Field([])
    events: list[Event] = Field([])
    sweep: dict[str, Any] = Field({})

    _draft: Draft = PrivateAttr()
    _validated: dict[str, Any] = PrivateAttr()

    @model_validator(mode="wrap")
    @classmethod
    def _remember_draft(
        cls, tables: Any, validate: ModelWrapValidatorHandler[Self], info: ValidationInfo
    ) -> Self:
        scenario = validate(tables)
        if isinstance(tables, dict):
            origin = (info.context or {}).get("origin", "scenario")
            scenario._draft = Draft(tables, scenario_folder(info).absolute(), origin)
            scenario._validated = as_typed(scenario)
        return scenario

    @property
    def draft(self) -> Draft:
        """The scenario as typed, but for tables that have been changed since, in a copy or here."""
        changed = {k: v for k, v in as_typed(self).items() if (k, v) not in self._validated.items()}
        kept = {k: table for k, table in self._draft.tables.items() if k.lower() not in changed}
        return self._draft._replace(tables=kept | changed)

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """A copy that forgets what was computed from the old keys."""
        copy = super().model_copy(update=update, deep=deep)
        for name in vars(self).keys() - type(self).model_fields.keys():
            del vars(copy)[name]
        return copy

    def at_price(self, key: str, price: float) -> Self:
        """A copy with `probe.cost` or `probe.airtime_us` set to `price`."""
        probe = self.probe.model_copy(update={key.lower().removeprefix("probe."): price})
        return self.model_copy(update={"probe": probe})

    @cached_property
    def channel_names(self) -> list[str]:
        names: list[str] = []
        for entry in self.channels:
            names += entry.names(len(names))
        return names

    @cached_property
    def timing(self) -> Timing:
        return Timing(self.run.slot_us / 1e6, self.probe.age_us / 1e6, self.run.slots)

    @cached_property
    def price(self) -> Price:
        probe, slot_us = self.probe, self.run.slot_us
        return new_price(probe.cost, probe.airtime_us / slot_us, probe.switch_us / slot_us)

    @property
    def has_oracle(self) -> bool:
        """Whether an oracle is defined: for one transmitter that always has data."""
        return self.traffic is None and self.network.transmitters == 1

    @property
    def uses_link(self) -> bool:
        return not all(entry.gives_rates for entry in self.channels)

    @property
    def is_random_deployment(self) -> bool:
        return any(entry.is_random_deployment for entry in self.channels)

    def slots_before(self, time_s: float) -> int:
        """How many slots have their instant before a time."""
        return math.ceil(round(time_s / self.timing.slot_s, 6))

    @cached_property
    def possible_rates(self) -> Floats:
        rates = [rate for entry in self.channels for rate in entry.direct_rates()]
        rates += self.link.levels.tolist() if self.uses_link else []
        rates += [0.0] if self.network.transmitters > 1 else []  # What a collision gives.
        return np.unique(rates)

    @cached_property
    def _radio(self) -> Radio:
        rates, continuous = self.possible_rates, self.uses_link and self.link.continuous
        levels = rate_grid(rates[-1]) if continuous else rates
        lookup, lookup_scale = level_lookup(levels)
        return Radio(
            channels=len(self.channel_names),
            transmitters=self.network.transmitters,
            **self.price._asdict(),
            airtime_share=self.probe.airtime_us / self.run.slot_us,
            switch_share=self.probe.switch_us / self.run.slot_us,
            max_probes=self.probe.max_per_slot,
            measured=self.link.measured,
            exact_readings=self.probe.noise_db == self.probe.age_us == 0,
            continuous=continuous,
            min_rate=float(rates[0]),
            max_rate=float(rates[-1]),
            levels=levels,
            has_level=np.ones((len(self.channel_names), len(levels)), bool),
            level_lookup=lookup,
            lookup_scale=lookup_scale,
            rng=cast(Any, None),
        )

    def radio(self, rng: np.random.Generator) -> Radio:
        """What its policies know. Each run gets its own arrays, which a plug-in might change."""
        radio = self._radio
        levels, lookup = radio.levels.copy(), radio.level_lookup.copy()
        return radio._replace(levels=levels, level_lookup=lookup, rng=rng)

    @cached_property
    def _channels_key(self) -> str:
        parts = [(entry.resolved(), entry.content_digest()) for entry in self.channels]
        parts += [(table.resolved(), "") for table in (self.link, *self.interferers)]
        return json.dumps([parts, astuple(self.timing), self.probe.noise_db])

    @cached_property
    def world_key(self) -> str:
        """A key that is equal for scenarios whose runs face the same fading and packets."""
        tables = [table and table.resolved() for table in (self.run, self.traffic, *self.events)]
        several_probes = self.probe.max_per_slot > 1
        return json.dumps([self._channels_key, tables, self.network.transmitters, several_probes])

    def setting(self, replication: int | None = None) -> Setting:
        """The channels as a replication finds them. By default the first, but on whole traces."""
        in_part = any(entry.is_played_in_part(self.timing) for entry in self.channels)
        seed, entries, first = self.run.seed, [], 0
        run = Realisation(seed, replication) if in_part and replication is not None else None
        replication = replication or 0
        for entry in self.channels:
            entries.append(entry.deploy(Realisation(seed, replication, first_channel=first)))
            first += entry.size
        interference: list[Interference] = [()] * first
        for source in self.interferers:
            channel = self.channel_names.index(source.channel)
            forgets = source.chance_to_forget(self.timing.age_s)
            interference[channel] += ((float(from_db(source.inr_db)), source.duty_cycle, forgets),)
        key = self._channels_key, self.is_random_deployment and (seed, replication), run
        drawn = [entry.is_random_deployment for entry in self.channels]
        return Setting(
            key, entries, drawn, interference, self.timing, self.link, self.probe.noise_db, run
        )

    def segments(self, setting: Setting) -> Iterator[tuple[int, Floats]]:
        """The run as its events divide it: so many slots, with these factors on the SNRs.

        The factors have the shape (2, channels): in those slots, and at their readings.
        """
        gains, played = np.ones((2, len(self.channel_names))), 0
        mean_snr = setting.mean_snr() if self.events else gains[0]
        changes = [
            (self.slots_before(event.at_s) + row * math.ceil(self.timing.age_slots), row, event)
            for event in sorted(self.events, key=lambda event: event.at_s)
            for row in range(2)
        ]
        for before, row, event in sorted(changes, key=lambda change: change[0]):
            if before >= self.run.slots:
                break
            if before > played:
                yield before - played, gains.copy()
            channel, played = self.channel_names.index(event.channel), before
            gains[row, channel] = event.gain(mean_snr[channel])
        yield self.run.slots - played, gains
