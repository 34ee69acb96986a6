"""A whole scenario, and what follows directly from its keys."""

import json
import math
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import count
from typing import Any, Self

import numpy as np
from pydantic import Field, ModelWrapValidatorHandler, PrivateAttr, ValidationInfo, model_validator

from channelsim.channels.base import Realisation, Timing
from channelsim.core.arrays import Floats, from_db
from channelsim.core.errors import within
from channelsim.core.section import Section, as_typed, scenario_folder
from channelsim.oracle.outcomes import Interference
from channelsim.oracle.setting import Placed, Setting
from channelsim.radio.base import Radio
from channelsim.radio.frames import Mac, send_exchange_us
from channelsim.radio.links import Link
from channelsim.radio.rewards import Prices
from channelsim.radio.standards import Wifi6
from channelsim.scenario.csma import Csma, new_mac
from channelsim.scenario.entries import ChannelEntry, LinkEntry, PolicyEntry, with_own_keys
from channelsim.scenario.overrides import Draft, get, spelling
from channelsim.scenario.prices import ENERGY, price_kind, priced_entry
from channelsim.scenario.radio import new_prices, new_radio, price_fields
from channelsim.scenario.sections import Energy, Event, Interferer, Network, Probe, Run, Traffic

_FREE_OF_PRICES = (
    *("channel_names", "placed", "placed_by_channel", "links", "possible_rates"),
    *("_channels_key", "world_key", "_interference"),
)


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
    csma: Csma | None = None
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
            if scenario.is_csma:
                vars(scenario).update(scenario._csma_defaults())
            context = info.context or {}
            origin = context.get("origin", "scenario")
            scenario._draft = Draft(tables, scenario_folder(info).absolute(), origin)
            # A sweep's points are many and never edited, so all their tables count as changed.
            scenario._validated = {} if context.get("is_point") else as_typed(scenario)
        return scenario

    def _csma_defaults(self) -> dict[str, Section]:
        """The tables whose defaults differ under CSMA."""
        link, traffic = self.link, self.traffic or Traffic()
        if "adaptation" not in link.model_fields_set:
            link = link.model_copy(update={"adaptation": "ack"})
        if not {"model", "load_mbps"} & traffic.model_fields_set:
            traffic = traffic.model_copy(update={"model": "saturated"})
        return {"link": link, "traffic": traffic, "csma": self.csma or Csma()}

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

    def borrow_from(self, other: Self) -> None:
        """Take what no price changes from a checked scenario that differs only in its prices."""
        vars(self).update({name: getattr(other, name) for name in _FREE_OF_PRICES})
        if not self.is_csma:  # Whose frames' timing holds the probe's airtime.
            vars(self)["shared_radio"] = other.shared_radio._replace(**price_fields(self))

    def entries_priced_by(self, key: str) -> list[int]:
        """The places of the entries that a price key reaches."""
        kind, name = price_kind(key) or "", priced_entry(key)
        places, entries = range(len(self.channels)), self.channels
        if name is not None:
            firsts = [self.channel_names[placed.rows.start] for placed in self.placed]
            return [i for i in places if name == entries[i].name] or [firsts.index(name)]
        if key.lower() != kind or kind == ENERGY:
            return list(places)
        return [i for i in places if get(entries[i].probe or {}, kind.split(".")[1]) is None]

    def price(self, key: str) -> float:
        """The value of a price key."""
        table, leaf = (price_kind(key) or "").split(".")
        held = self.energy if table == "energy" else self.probes[self.entries_priced_by(key)[0]]
        return float(getattr(held, leaf))

    def at_price(self, key: str, price: float) -> Self:
        """A copy with a price key set to `price`."""
        table, leaf = (price_kind(key) or "").split(".")
        if key.lower().startswith(table):
            section = getattr(self, table).model_copy(update={leaf: price})
            return self.model_copy(update={table: section})
        entries = list(self.channels)
        for index in self.entries_priced_by(key):
            own = entries[index].probe or {}
            own = own | {spelling(own, leaf): price}
            entries[index] = entries[index].model_copy(update={"probe": own})
        return self.model_copy(update={"channels": entries})

    @cached_property
    def channel_names(self) -> list[str]:
        names: list[str] = []
        for entry in self.channels:
            names += entry.names(len(names))
        return names

    def _by_entry(self, key: str, shared: str) -> list[Any]:
        tables = []
        for index, entry in enumerate(self.channels):
            with within(f"channels[{index}]"):
                tables.append(with_own_keys(getattr(self, key), getattr(entry, key), key, shared))
        return tables

    @cached_property
    def probes(self) -> list[Probe]:
        """For each entry, `[probe]` with the entry's own keys."""
        return self._by_entry("probe", shared="max_per_slot")

    @cached_property
    def placed(self) -> list[Placed]:
        """Each entry with its link and its readings' quality, but free of its prices."""
        run, links, placed, first = self.run, self._by_entry("link", shared="adaptation"), [], 0
        for entry, link, probe in zip(self.channels, links, self.probes, strict=True):
            if entry.link is not None or entry.probe is not None:
                entry = entry.model_copy(update={"link": None, "probe": None})
            timing = Timing(
                run.slot_us / 1e6, probe.age_us / 1e6, run.played_slots, run.warmup_slots
            )
            rows, first = slice(first, first + entry.size), first + entry.size
            placed.append(
                Placed(entry, rows, link, probe.noise_db, timing, entry.is_random_deployment)
            )
        return placed

    @cached_property
    def placed_by_channel(self) -> list[Placed]:
        return [placed for placed in self.placed for _ in placed.channels]

    @cached_property
    def prices(self) -> Prices:
        return new_prices(self)

    @property
    def is_csma(self) -> bool:
        return self.network.contention == "csma"

    @cached_property
    def mac(self) -> Mac | None:
        """The rules of the medium under CSMA."""
        return new_mac(self, self.csma) if self.is_csma and self.csma else None

    @cached_property
    def turn_us(self) -> float:
        """The time that a policy's prices are shares of: a slot, or what stands for it under CSMA.

        That is the time of a packet's payload at half the top rate, or a TXOP if that is longer.
        """
        if not self.mac:
            return self.run.slot_us
        return max(16 * self.mac.packet_bytes / float(self.possible_rates[-1]), self.mac.txop_us)

    @property
    def most_turns(self) -> float:
        """About the most turns of a run. Under CSMA, those of sends at the top rate."""
        slots, transmitters = self.run.played_slots, self.network.transmitters
        if not self.mac:
            return slots * transmitters
        turn_us = self.mac.difs_us + send_exchange_us(self.mac, 0, self.possible_rates[-1])
        return slots * self.run.slot_us / turn_us * min(transmitters, len(self.channel_names))

    @property
    def queued_traffic(self) -> Traffic | None:
        """The traffic, unless there is always data to send."""
        return self.traffic if self.traffic and self.traffic.model != "saturated" else None

    @property
    def tick_us(self) -> float:
        """The unit of the queues' times. Under CSMA a packet can take less than a slot."""
        return 1.0 if self.is_csma else self.run.slot_us

    @property
    def has_oracle(self) -> bool:
        """Whether an oracle is defined: for one transmitter that always has data, in slots."""
        return not (self.queued_traffic or self.network.transmitters > 1 or self.is_csma)

    @cached_property
    def links(self) -> list[Link]:
        """The distinct links in use. Discrete channels have none."""
        return list(dict.fromkeys(one.link for one in self.placed if not one.entry.gives_rates))

    @property
    def has_memory(self) -> bool:
        """Whether successive slots depend on each other, by their fading or an interferer."""
        return bool(self.interferers) or any(entry.has_memory for entry in self.channels)

    @property
    def has_joint_channels(self) -> bool:
        """Whether some channels fade together, or share an interferer."""
        shared = any(len(source.channel) > 1 for source in self.interferers)
        return shared or any(entry.is_joint for entry in self.channels)

    @property
    def is_random_deployment(self) -> bool:
        return any(entry.is_random_deployment for entry in self.channels)

    def slots_before(self, time_s: float) -> int:
        """How many slots have their instant before a time."""
        return math.ceil(round(time_s / (self.run.slot_us / 1e6), 6))

    def reading_lag_slots(self, channel: int) -> int:
        """For how many slots after a change a channel's readings still predate it."""
        return math.ceil(self.placed_by_channel[channel].timing.age_slots)

    @cached_property
    def possible_rates(self) -> Floats:
        rates = [rate for entry in self.channels for rate in entry.direct_rates()]
        rates += [rate for link in self.links for rate in link.levels.tolist()]
        rates += [0.0] if self.network.transmitters > 1 or self.is_csma else []  # Of a lost frame.
        return np.unique(rates)

    def radio(self, rng: np.random.Generator) -> Radio:
        """What its policies know. Each run gets its own levels, which a plug-in might change."""
        fields = price_fields(self)
        for name in "levels", "has_level", "level_lookup", "clean_readings":
            fields[name] = getattr(self.shared_radio, name).copy()
        return self.shared_radio._replace(**fields, rng=rng)

    @cached_property
    def shared_radio(self) -> Radio:
        """The same with no generator, for code that changes nothing."""
        return new_radio(self)

    @cached_property
    def _channels_key(self) -> str:
        interferers = [source.resolved() for source in self.interferers]
        return json.dumps([[placed.key for placed in self.placed], interferers])

    @cached_property
    def world_key(self) -> str:
        """A key that is equal for scenarios whose runs face the same fading and packets."""
        tables = [one and one.resolved() for one in (self.run, self.queued_traffic, *self.events)]
        medium = self.network.gains, self.probe.max_per_slot > 1, self.is_csma
        return json.dumps([self._channels_key, tables, medium])

    @cached_property
    def _interference(self) -> list[tuple[Interference, ...]]:
        interference: list[tuple[Interference, ...]] = [()] * len(self.channel_names)
        bits = (1 << place for place in count())
        for source in self.interferers:
            inr, bit = float(from_db(source.inr_db)), next(bits) if len(source.channel) > 1 else 0
            for channel in map(self.channel_names.index, source.channel):
                forgets = source.chance_to_forget(self.placed_by_channel[channel].timing.age_s)
                interference[channel] += (Interference(inr, source.duty_cycle, forgets, bit),)
        return interference

    def setting(self, replication: int | None = None) -> Setting:
        """The channels as a replication finds them. By default the first, but on whole traces."""
        in_part = any(one.entry.is_played_in_part(one.timing) for one in self.placed)
        seed, deployed = self.run.seed, []
        run = Realisation(seed, replication) if in_part and replication is not None else None
        replication = replication or 0
        for one in self.placed:
            realisation = Realisation(seed, replication, first_channel=one.rows.start)
            deployed.append(one._replace(entry=one.entry.deploy(realisation)))
        key = self._channels_key, self.is_random_deployment and (seed, replication), run
        return Setting(key, deployed, self._interference, run)

    def segments(self, setting: Setting) -> Iterator[tuple[int, Floats]]:
        """The run as its events divide it: so many counted slots, with these factors on the SNRs.

        The factors are the first transmitter's, of shape (2, channels): in those slots, and at
        their readings.
        """
        gains, played = np.ones((2, len(self.channel_names))), self.run.warmup_slots
        mean_snr, offset = setting.mean_snr() if self.events else gains[0], self.network.gains[0]
        changes = []
        for event in sorted(self.events, key=lambda event: event.at_s):
            channel, before = self.channel_names.index(event.channel), self.slots_before(event.at_s)
            gain = event.gain(mean_snr[channel])
            read_after = before + self.reading_lag_slots(channel)
            changes += [(before, 0, channel, gain), (read_after, 1, channel, gain)]
        for before, row, channel, gain in sorted(changes, key=lambda change: change[0]):
            if before >= self.run.played_slots:
                break
            if before > played:
                yield before - played, offset * gains
            gains[row, channel], played = gain, max(before, played)
        yield self.run.played_slots - played, offset * gains
