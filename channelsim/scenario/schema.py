"""A whole scenario, and what follows directly from its keys."""

import json
import math
from collections.abc import Iterator, Mapping
from dataclasses import astuple
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
from pydantic import Field, ModelWrapValidatorHandler, PrivateAttr, ValidationInfo, model_validator

from channelsim.channels.base import Realisation, Timing
from channelsim.core.arrays import Floats, from_db
from channelsim.core.section import Section, as_typed, scenario_folder
from channelsim.oracle.best import Price
from channelsim.oracle.setting import Interference, Setting
from channelsim.radio.base import Radio, level_lookup, rate_grid
from channelsim.radio.standards import Wifi6
from channelsim.scenario.entries import ChannelEntry, LinkEntry, PolicyEntry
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

    _tables: dict[str, Any] = PrivateAttr()
    _validated: dict[str, Any] = PrivateAttr()
    _folder: Path = PrivateAttr()
    _origin: str = PrivateAttr()

    @model_validator(mode="wrap")
    @classmethod
    def _remember_source(
        cls, tables: Any, validate: ModelWrapValidatorHandler[Self], info: ValidationInfo
    ) -> Self:
        scenario = validate(tables)
        if isinstance(tables, dict):
            scenario._tables, scenario._folder = tables, scenario_folder(info).absolute()
            scenario._validated = as_typed(scenario)
            scenario._origin = (info.context or {}).get("origin", "scenario")
        return scenario

    @property
    def source(self) -> tuple[dict[str, Any], Path, str]:
        """The tables as typed, the folder of their files, and what messages call the scenario.

        A table that has been changed since, in a copy or in place, is given as it is now.
        """
        changed = {k: v for k, v in as_typed(self).items() if (k, v) not in self._validated.items()}
        kept = {key: table for key, table in self._tables.items() if key.lower() not in changed}
        return kept | changed, self._folder, self._origin

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        """Without what was cached of the old keys."""
        copy = super().model_copy(update=update, deep=deep)
        for name in vars(self).keys() - type(self).model_fields.keys():
            del vars(copy)[name]
        return copy

    def at_price(self, key: str, price: float) -> Self:
        """With `probe.cost` or `probe.airtime_us` changed."""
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
        keep_share = 1.0 - self.probe.airtime_us / self.run.slot_us
        backup_share = max(0.0, keep_share - self.probe.switch_us / self.run.slot_us)
        return Price(float(self.probe.cost), keep_share, backup_share)

    @property
    def has_oracle(self) -> bool:
        """With traffic or several transmitters none is defined."""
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
    def _radio_facts(self) -> tuple[Any, ...]:
        rates, continuous = self.possible_rates, self.uses_link and self.link.continuous
        levels = rate_grid(rates[-1]) if continuous else rates
        return (
            len(self.channel_names),
            self.network.transmitters,
            *self.price,
            self.probe.airtime_us / self.run.slot_us,
            self.probe.switch_us / self.run.slot_us,
            self.probe.max_per_slot,
            self.link.measured,
            self.probe.noise_db == self.probe.age_us == 0,
            continuous,
            float(rates[0]),
            float(rates[-1]),
            levels,
            *level_lookup(levels),
        )

    def radio(self, rng: np.random.Generator) -> Radio:
        """What its policies know. Each run gets arrays of its own, which a plug-in might change."""
        facts = (
            fact.copy() if isinstance(fact, np.ndarray) else fact for fact in self._radio_facts
        )
        return Radio._make((*facts, rng))

    @cached_property
    def _laws_key(self) -> str:
        parts = [(entry.resolved(), entry.content_digest()) for entry in self.channels]
        parts += [(table.resolved(), "") for table in (self.link, *self.interferers)]
        return json.dumps([parts, astuple(self.timing), self.probe.noise_db])

    @cached_property
    def world_key(self) -> str:
        """Equal for scenarios whose transmitters face the same fading, readings and packets."""
        tables = [table and table.resolved() for table in (self.run, self.traffic, *self.events)]
        several_probes = self.probe.max_per_slot > 1
        return json.dumps([self._laws_key, tables, self.network.transmitters, several_probes])

    def setting(self, replication: int | None = None) -> Setting:
        """The channels as one replication finds them; with none, the first, but on whole traces."""
        in_part = any(entry.is_played_in_part(self.timing) for entry in self.channels)
        run = (
            Realisation(self.run.seed, replication) if in_part and replication is not None else None
        )
        replication = replication or 0
        entries, first = [], 0
        for entry in self.channels:
            entries.append(
                entry.deploy(Realisation(self.run.seed, replication, first_channel=first))
            )
            first += entry.size
        interference: list[Interference] = [()] * first
        for each in self.interferers:
            channel = self.channel_names.index(each.channel)
            forgets = each.chance_to_forget(self.timing.age_s)
            interference[channel] += ((float(from_db(each.inr_db)), each.duty_cycle, forgets),)
        key = self._laws_key, self.is_random_deployment and (self.run.seed, replication), run
        drawn = [entry.is_random_deployment for entry in self.channels]
        return Setting(
            key, entries, drawn, interference, self.timing, self.link, self.probe.noise_db, run
        )

    def stretches(self, setting: Setting) -> Iterator[tuple[int, Floats]]:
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
