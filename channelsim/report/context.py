"""A study's results as the report shows them: the sweep's axes, the policies' order, the titles."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from channelsim.core.wording import with_interval
from channelsim.report.paired import axis_columns, with_axis_columns
from channelsim.results.metrics import METRICS, ROUNDING, column_title
from channelsim.results.stored import Results
from channelsim.results.wording import reward_unit
from channelsim.scenario.prices import AIRTIME, COST, price_kind, priced_entry

_KEY_TITLES = {
    "probe.cost": "Probe cost ({unit})",
    "probe.airtime_us": "Probe airtime (µs)",
    "probe.switch_us": "Retuning time (µs)",
    "probe.noise_db": "Reading noise (dB)",
    "probe.age_us": "Reading age (µs)",
    "energy.probe_uj": "Probe energy (µJ)",
    "energy.bits_per_uj": "Price of energy (bits/µJ)",
    "link.adaptation": "Link adaptation",
    "link.waterfall_db": "Waterfall (dB)",
    "run.slots": "Slots",
    "run.slot_us": "Slot length (µs)",
    "channels.count": "Channels",
    "channels.mean_snr_db": "Mean SNR (dB)",
    "channels.offset_db": "SNR offset (dB)",
    "channels.doppler_hz": "Doppler shift (Hz)",
    "traffic.load_mbps": "Load per transmitter (Mbit/s)",
    "network.transmitters": "Transmitters",
    "csma.txop_us": "TXOP (µs)",
}
_SUFFIX_UNITS = {
    **{"db": "dB", "hz": "Hz", "mhz": "MHz", "ghz": "GHz", "kmh": "km/h", "mbps": "Mbit/s"},
    **{"s": "s", "ms": "ms", "us": "µs", "ns": "ns", "uj": "µJ"},
}


class Sweep:
    """Which swept keys go on the axes, and at which values the others are held."""

    def __init__(self, results: Results) -> None:
        self.axes = axis_columns(results)
        swept = {key: results.summary[key].unique().tolist() for key in self.axes}
        self.values: dict[str, list[Any]] = {  # Of the keys that have several.
            key: sorted(values) if is_numeric(values) else values
            for key, values in swept.items()
            if len(values) > 1
        }
        self._prices = set(results.break_even.get("price", []))
        self.keys = sorted(self.values, key=self._axis_priority, reverse=True)  # x, then y.
        self.axis = self.keys[0] if self.keys else None
        self.price = next((key for key in (*self.keys, *swept) if self._is_price(key)), None)
        """The swept price that the break-even is shown in, even if it has a single value."""
        self.point: dict[str, Any] = results.manifest["featured_point"]
        """The point shown where only one can be: each key's value nearest the scenario's."""

    def _is_price(self, key: str) -> bool:
        """A probe's energy is one only where energy has a price, and so has a break-even."""
        is_unpaired = self.axes[key] == [key]
        return is_unpaired and (price_kind(key) in (COST, AIRTIME) or key in self._prices)

    def _axis_priority(self, key: str) -> tuple[bool, bool, int]:
        return self._is_price(key), is_numeric(self.values[key]), len(self.values[key])

    def held(self, *free: str | None) -> dict[str, Any]:
        """The featured point without the keys that a figure runs along."""
        moving = {key for axis, keys in self.axes.items() if axis in free for key in keys}
        return {key: value for key, value in self.point.items() if key not in moving}


class Context:
    """A study's results, with the choices that every figure, table and sentence shares.

    Beside neighbours, `results.summary` holds the first transmitter's metrics, not the totals.
    """

    def __init__(self, results: Results) -> None:
        self.results = results = with_axis_columns(replace(results, summary=results.own_summary))
        self.scenario: dict[str, Any] = results.manifest["scenario"]
        self.has_intervals: bool = self.scenario["run"]["replications"] > 1
        self.has_neighbours = "own_reward" in results.summary
        self.has_several_transmitters = not results.transmitters.empty
        self.unit = reward_unit(results)
        self.sweep = Sweep(results)
        self.twins = _twins(results)
        names = (name for policy, twins in self.twins.items() for name in (policy, *twins))
        self.policies = list(dict.fromkeys(names))  # In the legend, a twin follows its learner.

    def at_point(self, table: pd.DataFrame, *free: str | None) -> pd.DataFrame:
        """Select a table's rows at the featured point, with any value of the `free` keys."""
        return rows_at(table, self.sweep.held(*free))

    def at_price(self, table: pd.DataFrame, price: str | None, *free: str | None) -> pd.DataFrame:
        """Select a break-even table's rows in the key `price`, with the other keys as above."""
        return self.at_point(rows_at(table, {"price": price}), price, *free)

    def by_policy(self, rows: pd.DataFrame) -> dict[str, pd.DataFrame]:
        """Split rows by the policy's name, in the legend's order."""
        places: Any = rows.groupby("policy", sort=False).indices
        return {name: rows.take(places[name]) for name in self.policies if name in places}

    def rounding(self, column: str) -> float:
        """The size below which a difference in a column of the summary is rounding error."""
        return ROUNDING * float(self.results.summary[column].abs().max())

    def title(self, name: str) -> str:
        """The title of a column or a swept key, with its unit."""
        if keys := self.sweep.axes.get(name):
            titles = {key: self._key_title(key) for key in keys}
            parts = titles.pop(name, ""), ", ".join(titles.values())
            return ", with ".join(filter(None, parts))
        if name not in self.sweep.point:
            return column_title(name, self.unit, self.results.is_csma)
        return self._key_title(name)

    def _key_title(self, name: str) -> str:
        if title := _KEY_TITLES.get(price_kind(name) or name.lower()):
            where = f" on {entry}" if (entry := priced_entry(name)) else ""
            return title.format(unit=self.unit).replace(" (", f"{where} (", 1)
        stem, _, suffix = name.rpartition("_")
        unit = _SUFFIX_UNITS.get(suffix.lower())
        return f"{stem} ({unit})" if stem and unit else name

    def quantity(self, column: str, mean: float, half_width: float) -> str:
        """Format a value of a metric with its unit, as in "5.0 ± 1.2 Mbit/s"."""
        return f"{with_interval(mean, half_width)} {METRICS[column].unit.format(unit=self.unit)}"


def _twins(results: Results) -> dict[str, list[str]]:
    """Map each policy that is not itself a twin to its twins without probes."""
    gains = results.gains
    gains = gains[gains["versus_twin"]] if "versus_twin" in gains else gains
    twin_of = dict(zip(gains["policy"], gains["versus"], strict=True)) if len(gains) else {}
    return {
        name: list(gains["versus"][gains["policy"] == name].unique()) if name in twin_of else []
        for name in results.summary["policy"].unique()
        if name not in twin_of.values()
    }


def rows_at(table: pd.DataFrame, point: Mapping[str, Any]) -> pd.DataFrame:
    """Select the rows that have the given value in each given column."""
    for key, value in point.items():
        table = table[table[key] == value] if len(table) else table
    return table


def has_values(rows: pd.DataFrame, column: str) -> bool:
    return column in rows and bool(rows[column].notna().any())


def is_numeric(values: list[Any]) -> bool:
    return all(type(value) in (int, float) for value in values)


def is_shared(benchmarks: pd.Series[float]) -> bool:
    """Whether the policies have one benchmark; a user's process can give each a different one."""
    return not benchmarks.max() > benchmarks.min() + ROUNDING * benchmarks.abs().max()
