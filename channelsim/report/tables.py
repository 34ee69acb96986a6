"""The report's tables, as text."""

from typing import Any, NamedTuple

import pandas as pd

from channelsim.core.wording import number, swept_value, with_interval
from channelsim.report.view import View, has
from channelsim.results.metrics import MAIN_FIGURES, NETWORK_FIGURES

MOST_ROWS = 60


class Table(NamedTuple):
    title: str
    file: str
    headings: list[str]
    text_columns: int
    """So many columns come before the numbers."""
    rows: list[list[str]]
    """At most `MOST_ROWS` of the `length` that the file has."""
    length: int


def tables(view: View) -> list[Table]:
    results, keys = view.results, view.results.sweep_keys

    def table(title: str, file: str, rows: pd.DataFrame, texts: list[str], *numbers: str) -> Table:
        texts = [column for column in (*keys, *texts) if has(rows, column)]
        defined = [column for column in numbers if has(rows, column)]
        records: list[Any] = rows.head(MOST_ROWS).to_dict("records")
        cells = [
            ["" if pd.isna(row[column]) else swept_value(row[column]) for column in texts]
            + [_cell(row, column) for column in defined]
            for row in records
        ]
        headings = [name if name in keys else view.title(name) for name in texts + defined]
        return Table(title, file, headings, len(texts), cells, len(rows))

    pair = ["policy", "versus"]
    benchmarks = "no_probe_reward", "oracle_reward", "genie_reward"
    ends = "break_even", "break_even_low", "break_even_high"
    prices = *ends, "oracle_break_even", *(f"delay_{name}" for name in ends)
    gains = "gain", "gain_percent", "delay_gain_ms", "others_gain"
    differences = (str(name) for name in results.comparisons if str(name).endswith("_difference"))
    points = results.summary.drop_duplicates(keys) if keys else results.summary.head(1)
    made = [
        table("Summary", "summary", results.summary, ["policy"], *MAIN_FIGURES),
        table("Delay and loss", "summary", results.summary, ["policy"], *NETWORK_FIGURES),
        table("Benchmarks", "summary", points, [], *benchmarks),
        table(
            "Break-even",
            "break_even",
            results.break_even,
            [*pair, "price", "status", "delay_status"],
            *prices,
        ),
        table("Gain from probing", "gains", results.gains, pair, *gains),
        table("Paired differences", "comparisons", results.comparisons, pair, *differences),
        table(
            "Transmitters",
            "transmitters",
            results.transmitters,
            ["policy", "transmitter", "runs"],
            *("throughput", "probe_rate", "delay_mean_ms", "collision_rate"),
        ),
    ]
    return [each for each in made if len(each.headings) > each.text_columns]


def _cell(row: dict[str, Any], column: str) -> str:
    interval = row.get(f"{column}_ci")
    return number(row[column]) if interval is None else with_interval(row[column], interval)
