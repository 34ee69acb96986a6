"""The scenario's tables whose keys are fixed."""

import math
from itertools import pairwise, starmap
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from channelsim.core import limits
from channelsim.core.arrays import from_db
from channelsim.core.errors import BadKeyError
from channelsim.core.section import Decibels, Section
from channelsim.policies.base import PolicyModel
from channelsim.scenario.entries import PolicyEntry

RTS_BYTES = 20
_DEFAULT_PERIOD_MS = 20.0
Milliseconds = Annotated[float, Field(ge=1e-6, le=1e12)]


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


class Run(Section):
    """How long and how often."""

    slots: int = Field(ge=1, le=limits.SLOTS, description="Slots in a replication.")
    warmup_slots: int = Field(
        0, ge=0, le=limits.SLOTS, description="Slots that are played before those, and not counted."
    )
    slot_us: float = Field(1000, ge=1e-3, le=1e12, description="A slot's length, in µs.")
    replications: int = Field(
        10, ge=1, le=limits.REPLICATIONS, description="Independent runs of each policy."
    )
    seed: int = Field(0, ge=0, lt=2**63, description="Decides every random number.")

    @property
    def played_slots(self) -> int:
        return self.warmup_slots + self.slots


class Probe(Section):
    """What a probe costs, and how good its reading is."""

    cost: float = Field(
        0,
        ge=0,
        le=limits.PROBE_COST,
        description="c: a probe's price, in the reward's unit (Mbit/s).",
    )
    airtime_us: float = Field(
        0,
        ge=0,
        le=limits.DURATION_US,
        description="What a probe takes of the slot, in µs; under CSMA, what it adds to its frame.",
    )
    bytes: int = Field(
        RTS_BYTES,
        ge=1,
        le=10**9,
        description="Under CSMA, its frame's size; the default is an RTS.",
    )
    switch_us: float = Field(
        0, ge=0, le=limits.DURATION_US, description="Retuning to the channel, in µs."
    )
    switch_between_slots: bool = Field(
        True, description="`false` if retuning between slots is free, as in a guard time."
    )
    noise_db: float = Field(
        0, ge=0, le=50, description="The standard deviation of a reading's error, in dB."
    )
    age_us: float = Field(
        0, ge=0, le=1e12, description="How long before the slot's instant it is read, in µs."
    )
    max_per_slot: int = Field(
        1,
        ge=1,
        le=limits.CHANNELS,
        description="The most probes in a slot. `tracker`, `sequential`, `scan`, `periodic` and "
        "plug-ins take several.",
    )


class Energy(Section):
    """What probes and sends spend, for the column `energy_nj_per_bit`, and at what price."""

    probe_uj: float = Field(0, ge=0, le=1e15, description="A probe's energy, in µJ.")
    send_uj: float = Field(0, ge=0, le=1e15, description="A send's energy, lost or not, in µJ.")
    bits_per_uj: float = Field(
        0, ge=0, le=1e15, description="The bits that each µJ takes from the slot's reward."
    )


class Traffic(Section):
    """Each transmitter's packets. Without this table there is always data to send."""

    model: Literal["poisson", "periodic", "onoff", "saturated"] = Field(
        "poisson",
        description="`periodic` starts at a random phase; `onoff` is Poisson while on; `saturated` "
        "always has a packet, and is the default under CSMA where no load is given.",
    )
    load_mbps: float | None = Field(
        None,
        ge=1e-12,
        description="The long-run mean load, in Mbit/s. All but `saturated` need it.",
    )
    packet_bytes: int = Field(1500, ge=1, le=10**9, description="A packet's size, in bytes.")
    buffer_packets: int = Field(
        1000,
        ge=1,
        le=limits.BUFFER_PACKETS,
        description="How many packets fit, the one being sent included.",
    )
    mean_on_ms: Milliseconds | None = Field(
        None, description="`onoff`: the mean of the exponential on times, in ms. Unset, 20."
    )
    mean_off_ms: Milliseconds | None = Field(None, description="The same of the off times.")

    @model_validator(mode="after")
    def _check_model(self) -> Self:
        if self.model == "saturated" and self.load_mbps is not None:
            raise BadKeyError("load_mbps", "saturated traffic has no load; remove it")
        for key in "mean_on_ms", "mean_off_ms":
            if self.model != "onoff" and getattr(self, key) is not None:
                raise BadKeyError(key, 'applies only to model = "onoff"; remove it')
        return self

    @property
    def periods_ms(self) -> tuple[float, float]:
        """The mean on and off times."""
        if self.model != "onoff":
            return 1.0, 0.0
        return self.mean_on_ms or _DEFAULT_PERIOD_MS, self.mean_off_ms or _DEFAULT_PERIOD_MS

    def peak_packets_per_slot(self, slot_us: float) -> float:
        """The arrival rate while on."""
        on_ms, off_ms = self.periods_ms
        assert self.load_mbps
        return self.load_mbps * slot_us / (8 * self.packet_bytes) * (on_ms + off_ms) / on_ms


class Network(Section):
    """Several transmitters, each with its own fading, queue and policy state."""

    transmitters: int = Field(1, ge=1, le=limits.TRANSMITTERS, description="How many.")
    contention: Literal["collide", "share", "csma"] = Field(
        "collide",
        description="Of a slot's senders on one channel none gets through, or a random one. With "
        "`csma` time runs on, and they contend as in Wi-Fi: see [CSMA/CA](csma.md).",
    )
    neighbours: Annotated[list[PolicyEntry], BeforeValidator(_listed)] = Field(
        [],
        description="The policy of all transmitters but the first: a name, a table like those of "
        "`[[policies]]`, or a list of them, shared out evenly. Unset, all run the same policy.",
    )
    offset_db: list[Decibels] | None = Field(
        None, description="For each transmitter, what is added to all of its SNRs, in dB."
    )

    @model_validator(mode="after")
    def _check_offsets(self) -> Self:
        if self.offset_db is not None and len(self.offset_db) != self.transmitters:
            problem = f"needs {self.transmitters}, one for each of network.transmitters"
            raise BadKeyError("offset_db", f"has {len(self.offset_db)} values; it {problem}")
        return self

    @property
    def gains(self) -> list[float]:
        """Each transmitter's `offset_db`, as a factor."""
        if self.offset_db is None:
            return [1.0] * self.transmitters
        return list(from_db(self.offset_db).tolist())

    @property
    def has_neighbours(self) -> bool:
        """Whether the first transmitter alone runs the policy under test."""
        return bool(self.neighbours) and self.transmitters > 1

    def line_up(self, policy: PolicyModel) -> list[tuple[PolicyModel, range]]:
        """The policies in order, each with the transmitters that run it."""
        if not self.has_neighbours:
            return [(policy, range(self.transmitters))]
        size, spare = divmod(self.transmitters - 1, len(self.neighbours))
        ends = [0, *(1 + i * size + min(i, spare) for i in range(len(self.neighbours) + 1))]
        return list(zip([policy, *self.neighbours], starmap(range, pairwise(ends)), strict=True))

    def titles(self, policy: PolicyModel) -> list[str]:
        """The label of each transmitter's policy."""
        return [entry.title for entry, members in self.line_up(policy) for _ in members]


class Interferer(Section):
    """Comes and goes, for all transmitters alike."""

    channel: Annotated[
        list[str], BeforeValidator(_listed), Field(min_length=1, max_length=limits.CHANNELS)
    ] = Field(description="The channel's name, or a list of those that it hits all at once.")
    mean_on_ms: Milliseconds = Field(description="The mean of the exponential on times, in ms.")
    mean_off_ms: Milliseconds = Field(description="The same of the off times.")
    inr_db: Decibels = Field(description="While it is on, SINR = SNR / (1 + INR).")

    @property
    def duty_cycle(self) -> float:
        return self.mean_on_ms / (self.mean_on_ms + self.mean_off_ms)

    def chance_to_forget(self, time_s: float) -> float:
        """The chance that its state is drawn anew in a time t: 1 - exp(-t / on - t / off)."""
        return -math.expm1(-(1e3 / self.mean_on_ms + 1e3 / self.mean_off_ms) * time_s)


class Event(Section):
    """Changes a channel's level, from the first slot at or after a time."""

    at_s: float = Field(ge=0, le=1e15, description="When, in seconds.")
    channel: str = Field(description="The channel's name.")
    mean_snr_db: Decibels | None = Field(None, description="Its new mean SNR, in dB.")
    offset_db: Decibels | None = Field(
        None, description="Instead: its new level against the one it began with, in dB."
    )

    @model_validator(mode="after")
    def _check_change(self) -> Self:
        if (self.mean_snr_db is None) == (self.offset_db is None):
            raise BadKeyError("mean_snr_db", "give either this or offset_db")
        return self

    def gain(self, first_mean_snr: float) -> float:
        """The factor on the SNR of a channel whose mean was `first_mean_snr` at the start."""
        if self.mean_snr_db is None:
            return float(from_db(self.offset_db or 0))
        return float(from_db(self.mean_snr_db)) / first_mean_snr
