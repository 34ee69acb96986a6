"""The `[csma]` table, and the rules of the medium that follow from a scenario's keys."""

from typing import Any, Self

import numpy as np
from pydantic import Field, model_validator

from channelsim.core.arrays import Floats
from channelsim.core.errors import BadKeyError
from channelsim.core.section import Section
from channelsim.oracle.setting import Placed
from channelsim.radio import frames
from channelsim.radio.frames import ChannelTiming, FrameFormat, Mac
from channelsim.scenario.sections import Probe
lazy from channelsim.scenario.schema import Scenario


class Csma(Section):
    """The medium under `network.contention = "csma"`. The defaults are 802.11's at 5 GHz."""

    backoff_slot_us: float = Field(9, ge=0.1, le=1e6, description="A backoff slot, in µs.")
    sifs_us: float = Field(16, ge=0, le=1e6, description="The gap within an exchange, in µs.")
    difs_us: float = Field(
        34, ge=0.1, le=1e6, description="The idle time before a backoff counts down, in µs."
    )
    cw_min: int = Field(
        15, ge=0, le=2**20, description="CW at a packet's first try: its backoff is 0 to CW slots."
    )
    cw_max: int = Field(1023, ge=0, le=2**20, description="The most that failed tries raise CW to.")
    tries: int = Field(7, ge=1, le=10**9, description="Failed tries that drop a packet.")
    txop_us: float = Field(
        0, ge=0, le=1e6, description="How long a winner may go on, in µs. At 0 it sends one packet."
    )
    preamble_us: float | None = Field(
        None, ge=0, le=1e6, description="A frame's preamble, in µs. Unset, the link's."
    )
    symbol_us: float | None = Field(
        None, ge=1e-3, le=1e6, description="A frame's symbols, in µs. Unset, the link's."
    )

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.difs_us <= self.sifs_us:
            problem = f"must exceed csma.sifs_us, which is {self.sifs_us:g}"
            raise BadKeyError("difs_us", f"{problem}, or others would cut into an exchange")
        if self.cw_max < self.cw_min:
            raise BadKeyError("cw_max", f"must be at least csma.cw_min, which is {self.cw_min}")
        return self


def new_mac(scenario: Scenario, csma: Csma) -> Mac:
    assert scenario.traffic
    entries = zip(scenario.placed, scenario.probes, strict=True)
    timings: Any = np.array([_channel_timing(csma, *entry) for entry in entries])
    keys = csma.model_dump(include=set(Mac._fields))
    channels = timings.repeat([entry.size for entry in scenario.channels])
    return Mac(**keys, packet_bytes=scenario.traffic.packet_bytes, channels=channels)


def _rates(placed: Placed) -> Floats:
    return np.array(placed.entry.direct_rates()) if placed.entry.gives_rates else placed.link.levels


def _frame_format(csma: Csma, placed: Placed) -> FrameFormat:
    own = None if placed.entry.gives_rates else placed.link.frame_format
    typed = csma.model_dump(include=set(FrameFormat._fields), exclude_none=True)
    keys = (own._asdict() if own else {}) | typed
    if missing := [key for key in FrameFormat._fields if key not in keys]:
        what = "a discrete channel" if placed.entry.gives_rates else f"the {placed.link.model} link"
        remedy = "set csma.preamble_us and csma.symbol_us, which 802.11a has at 20 and 4"
        raise BadKeyError(f"csma.{missing[0]}", f"{what} has no frame timing of its own; {remedy}")
    return FrameFormat(**keys)


def _channel_timing(csma: Csma, placed: Placed, probe: Probe) -> ChannelTiming:
    rates, link = _rates(placed), placed.link
    if link.continuous and not placed.entry.gives_rates:
        problem = f"{link.model} has no lowest rate, which CSMA's frames need"
        raise BadKeyError("link.model", f"{problem}; use a stepped link, such as ieee80211a")
    if not (rates > 0).any():
        key = "channels.values" if placed.entry.gives_rates else "link.rate_mbps"
        raise BadKeyError(key, "under CSMA a frame needs a rate above 0")
    data, lowest = _frame_format(csma, placed), float(rates[rates > 0].min())
    is_legacy = link.has_legacy_control and not placed.entry.gives_rates
    control, rate = (frames.OFDM, frames.LOWEST_CONTROL_RATE) if is_legacy else (data, lowest)
    return ChannelTiming(
        **data._asdict(),
        control_preamble_us=control.preamble_us,
        control_symbol_us=control.symbol_us,
        lowest_rate=lowest,
        probe_us=frames.frame_us(*control, probe.bytes, rate) + probe.airtime_us,
        reply_us=frames.frame_us(*control, frames.REPLY_BYTES, rate),
        timeout_us=csma.sifs_us + csma.backoff_slot_us + control.preamble_us,
        switch_us=probe.switch_us,
        hop_us=probe.switch_us * probe.switch_between_slots,
    )
