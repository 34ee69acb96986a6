"""Tables and sentences on standard output, in which users' text is never markup."""

from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from channelsim.core.wording import printable

_UNBOUNDED = 10_000


def say(sentence: str = "", style: str = "") -> None:
    Console(soft_wrap=True).print(Text(printable(sentence), style))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Any]], text_columns: int) -> None:
    """Never cut short: the terminal wraps a wide table. Headings may hold newlines."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for place, heading in enumerate(headings):
        lines = "\n".join(map(printable, heading.split("\n")))
        table.add_column(Text(lines), justify="left" if place < text_columns else "right")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=_UNBOUNDED).print(table)
    say()
