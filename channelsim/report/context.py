"""A study's results as the report shows them: the sweep's axes, the policies' order, the titles."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from channelsim.core.wording import swept_value, with_interval
from channelsim.report.paired import axis_columns, paired_lines, with_axis_columns
from channelsim.results.metrics import METRICS, ROUNDING, column_title, plain_metric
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
_BREAK_EVENS = {
    "break_even": "Break-even",
    "oracle_break_even": "Oracle's break-even",
    "delay_break_even": "Delay's break-even",
}

Setting = tuple[Any, ...]  # A value of each of some keys.


class Sweep:
    """Which swept keys go on the axes, and at which values the others are held."""

    def __init__(self, results: Results) -> None:
        self.axes, self.paired_lines = axis_columns(results), paired_lines(results)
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

    def keys_named(self, names: Sequence[str]) -> list[str]:
        """The names, with a paired line's keys in its place."""
        return [key for name in names for key in self.paired_lines.get(name, [name])]

    def line_of(self, key: str) -> str:
        """The paired line that has this key, or else the key itself."""
        return next((line for line, keys in self.paired_lines.items() if key in keys), key)

    def first_line(self, keys: Sequence[str]) -> list[str]:
        """The first of these keys, and those of the others that are paired with it."""
        return [key for key in keys if self.line_of(key) == self.line_of(keys[0])]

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
        return {name: part for (name,), part in self.split(rows, ["policy"]).items()}

    def split(self, rows: pd.DataFrame, keys: Sequence[str]) -> dict[Setting, pd.DataFrame]:
        """Split rows by their values of the keys, in the order of `levels`."""
        if not keys:
            return {(): rows}
        ranks = [pd.Index(self.levels(rows, key)).get_indexer(pd.Index(rows[key])) for key in keys]
        parts = (part for _, part in rows.groupby(ranks))
        return {tuple(part[key].head(1).item() for key in keys): part for part in parts}

    def levels(self, rows: pd.DataFrame, key: str) -> list[Any]:
        """A column's distinct values: numbers rising, and policies in the legend's order."""
        values: list[Any] = rows[key].unique().tolist()
        if key in ("policy", "versus"):
            return [name for name in self.policies if name in values]
        return sorted(values) if is_numeric(values) else values

    def rounding(self, column: str) -> float:
        """The size below which a difference in a column of the summary is rounding error."""
        return ROUNDING * float(self.results.summary[column].abs().max())

    def title(self, name: str, rows: pd.DataFrame | None = None) -> str:
        """The title of a column or a swept key, with its unit. A break-even's is in its `rows`."""
        if name in _BREAK_EVENS and rows is not None and rows["price"].nunique() == 1:
            return self.title(rows["price"].iloc[0]).replace("Probe", _BREAK_EVENS[name], 1)
        if keys := (self.sweep.axes | self.sweep.paired_lines).get(name):
            titles = {key: self.plain_title(key) for key in keys}
            parts = titles.pop(name, ""), ", ".join(titles.values())
            return ", with ".join(filter(None, parts))
        return self.plain_title(name)

    def plain_title(self, name: str) -> str:
        """The title of a column or a swept key by itself."""
        if name not in self.sweep.point:
            return column_title(name, self.unit, self.results.is_csma)
        if title := _KEY_TITLES.get(price_kind(name) or name.lower()):
            where = f" on {entry}" if (entry := priced_entry(name)) else ""
            return title.format(unit=self.unit).replace(" (", f"{where} (", 1)
        stem, _, suffix = name.rpartition("_")
        unit = _SUFFIX_UNITS.get(suffix.lower())
        return f"{stem} ({unit})" if stem and unit else name

    def label(self, keys: Sequence[str], setting: Setting) -> str:
        """Name a line or a panel, as in "ucbp, Probe cost = 2 Mbit/s"."""
        words = ""
        for key, value in zip(keys, setting, strict=True):
            title, _, unit = self.plain_title(key).removesuffix(")").partition(" (")
            if key in ("policy", "versus"):
                words += f", {value}" if key == "policy" else f" versus {value}"
            elif isinstance(value, str):
                words += f", {title} = {value}"
            else:
                amount = swept_value(value).replace("-", "−")
                words += f", {title} = {amount} {'' if unit == 'units' else unit}".rstrip()
        return words.partition(" ")[2]

    def quantity(self, column: str, mean: float, half_width: float) -> str:
        """Format a value of a metric with its unit, as in "5.0 ± 1.2 Mbit/s"."""
        unit = METRICS[plain_metric(column)].unit.format(unit=self.unit)
        return f"{with_interval(mean, half_width)} {unit}"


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


def interval(rows: pd.DataFrame, column: str) -> tuple[pd.Series[float], pd.Series[float]]:
    """The ends of a column's 95% intervals, which are NaN where there is none."""
    if f"{column}_low" in rows:
        return rows[f"{column}_low"], rows[f"{column}_high"]
    means, half_widths = rows[column].astype(float), rows.get(f"{column}_ci", float("nan"))
    return means - half_widths, means + half_widths


def has_values(rows: pd.DataFrame, column: str) -> bool:
    return column in rows and bool(rows[column].notna().any())


def is_numeric(values: list[Any]) -> bool:
    return all(type(value) in (int, float) for value in values)


def is_shared(benchmarks: pd.Series[float]) -> bool:
    """Whether the policies have one benchmark; a user's process can give each a different one."""
    return not benchmarks.max() > benchmarks.min() + ROUNDING * benchmarks.abs().max()
