"""report.html: one self-contained page with the answer, the figures and the tables."""

import json
from base64 import b64encode
from collections.abc import Callable, Iterable
from functools import cache, partial
from typing import NamedTuple

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined, Template

from channelsim.core.wording import printable, swept_value
from channelsim.report.answer import answer
from channelsim.report.context import Context, has_values
from channelsim.report.plots import SECTION_OF, draw
from channelsim.report.plots.style import PaperFigure, paper_style
from channelsim.results.metrics import AIRTIME_METRICS, MAIN_METRICS, NETWORK_METRICS
from channelsim.results.stored import Results
from channelsim.results.wording import BENCHMARKS, cell, run_size

_MOST_ROWS = 60
_FORMATS = "png", "pdf"


class _Picture(NamedTuple):
    """A figure as the page needs it: its width, and its files' content by format."""

    name: str
    caption: str
    inches: float
    encoded: dict[str, bytes]


class _Table(NamedTuple):
    """The first rows of `file`.csv as text: `text_columns` columns of names, then numbers."""

    title: str
    file: str
    headings: list[str]
    text_columns: int
    rows: list[list[str]]
    length: int


def render_files(
    results: Results, map_: Callable[..., Iterable[_Picture | None]] = map
) -> dict[str, bytes]:
    """The content of the page and of each figure's files, by path within the report's folder."""
    context = Context(results)
    pictures = list(filter(None, map_(partial(_picture, context), SECTION_OF)))
    files = {
        f"figures/{picture.name}.{format}": content
        for picture in pictures
        for format, content in picture.encoded.items()
    }
    return files | {"report.html": render_page(context, pictures).encode()}


def warm_up() -> None:
    """Load what the first report would wait for: backends, fonts and the template."""
    _template()
    with paper_style():
        figure = PaperFigure((1, 1))
        figure.subplots()
    for format in _FORMATS:
        figure.encoded(format)


def _picture(context: Context, name: str) -> _Picture | None:
    if not (figure := draw(context, name)):
        return None
    encoded = {format: figure.encoded(format) for format in _FORMATS}
    return _Picture(name, figure.caption, figure.get_figwidth(), encoded)


@cache
def _template() -> Template:
    environment = Environment(
        loader=PackageLoader("channelsim.report", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = printable
    environment.filters["as_typed"] = partial(json.dumps, ensure_ascii=False)
    return environment.get_template("page.html")


def render_page(context: Context, pictures: Iterable[_Picture] = ()) -> str:
    """Fill in page.html, embedding each picture's PNG."""
    sections: dict[str, list[_Picture]] = {}
    for picture in pictures:
        sections.setdefault(SECTION_OF[picture.name], []).append(picture)
    return _template().render(
        context=context,
        manifest=context.results.manifest,
        run_size=run_size(context.results),
        answer=answer(context),
        sections=sections,
        image=lambda picture: b64encode(picture.encoded["png"]).decode(),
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
