"""report.html: one self-contained page with the answer, the figures and the tables."""

import json
from base64 import b64encode
from functools import partial
from typing import NamedTuple

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined

from channelsim.core.wording import printable, swept_value
from channelsim.report.answer import answer
from channelsim.report.context import Context, has_values
from channelsim.report.plots import Sections, draw_sections
from channelsim.results.metrics import AIRTIME_METRICS, MAIN_METRICS, NETWORK_METRICS
from channelsim.results.stored import Results
from channelsim.results.wording import BENCHMARKS, cell, run_size

_MOST_ROWS = 60


class _Table(NamedTuple):
    """The first rows of `file`.csv as text: `text_columns` columns of names, then numbers."""

    title: str
    file: str
    headings: list[str]
    text_columns: int
    rows: list[list[str]]
    length: int


def render_files(results: Results) -> dict[str, bytes]:
    """The content of the page and of each figure's files, by path within the report's folder."""
    context = Context(results)
    sections, files = draw_sections(context), {}
    for figures in sections.values():
        for name, figure in figures.items():
            for format in "png", "pdf":
                files[f"figures/{name}.{format}"] = figure.encoded(format)
    return files | {"report.html": render_page(context, sections, files).encode()}


def render_page(context: Context, sections: Sections, files: dict[str, bytes]) -> str:
    """Fill in page.html, embedding each figure's PNG from `files`."""
    environment = Environment(
        loader=PackageLoader("channelsim.report", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = printable
    environment.filters["as_typed"] = partial(json.dumps, ensure_ascii=False)
    return environment.get_template("page.html").render(
        context=context,
        manifest=context.results.manifest,
        run_size=run_size(context.results),
        answer=answer(context),
        sections=sections,
        image=lambda name: b64encode(files[f"figures/{name}.png"]).decode(),
        tables=_tables(context),
    )


def _tables(context: Context) -> list[_Table]:
    """The page's tables, less the columns and the tables that have no values in this study."""
    results, keys = context.results, context.results.sweep_keys

    def table(title: str, file: str, rows: pd.DataFrame, texts: list[str], *numbers: str) -> _Table:
        texts = [column for column in (*keys, *texts) if has_values(rows, column)]
        defined = [column for column in numbers if has_values(rows, column)]
        cells = [
            ["" if pd.isna(row[column]) else swept_value(row[column]) for column in texts]
            + [cell(row, column) for column in defined]
            for row in rows.head(_MOST_ROWS).to_dict("records")
        ]
        headings = [name if name in keys else context.title(name) for name in texts + defined]
        return _Table(title, file, headings, len(texts), cells, len(rows))

    pair = ["policy", "versus"]
    points = results.summary.drop_duplicates(keys) if keys else results.summary.head(1)
    statuses = [*pair, "price", "status", "delay_status"]
    ends = "break_even", "break_even_low", "break_even_high"
    prices = *ends, "oracle_break_even", *(f"delay_{name}" for name in ends)
    gains = "gain", "gain_percent", "delay_gain_ms", "others_gain"
    differences = (str(name) for name in results.comparisons if str(name).endswith("_difference"))
    who = ["policy", "transmitter", "runs"]
    shares = "throughput", "probe_rate", "delay_mean_ms", "collision_rate"
    tables = [
        table("Summary", "summary", results.summary, ["policy"], *MAIN_METRICS),
        table("Delay and loss", "summary", results.summary, ["policy"], *NETWORK_METRICS),
        table("Airtime", "summary", results.summary, ["policy"], *AIRTIME_METRICS),
        table("Benchmarks", "summary", points, [], *BENCHMARKS),
        table("Break-even", "break_even", results.break_even, statuses, *prices),
        table("Gain from probing", "gains", results.gains, pair, *gains),
        table("Paired differences", "comparisons", results.comparisons, pair, *differences),
        table("Transmitters", "transmitters", results.transmitters, who, *shares),
    ]
    return [table for table in tables if len(table.headings) > table.text_columns]
