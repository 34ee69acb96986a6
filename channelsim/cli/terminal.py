"""Sentences, tables, and what `channelsim analyze` prints. Text is never read as markup."""

from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from channelsim.core.wording import counted, number, printable

_UNBOUNDED_WIDTH = 10_000
_CHANNEL_HEADINGS = {
    "mean_rate": "mean rate\n{unit}",
    "send_worth": "a blind send\n{unit}",
    "trace_samples": "samples\nread",
    "trace_mean_db": "their mean\ndB",
}


def print_analysis(analysis: dict[str, Any]) -> None:
    """Print the object that `channelsim.analyze` returns, as tables and sentences."""
    channels, unit = analysis["channels"], analysis["unit"]
    columns = [name for name in _CHANNEL_HEADINGS if any(name in row for row in channels)]
    if analysis["adaptation"] == "ideal":
        columns.remove("send_worth")
    print_table(
        ["channel", *(_CHANNEL_HEADINGS[name].format(unit=unit) for name in columns)],
        ([row["name"], *(_channel_cell(row.get(name)) for name in columns)] for row in channels),
    )
    if "best_action" in analysis:
        _print_oracle(analysis)
    elif analysis["bianchi"]:
        _print_bianchi(analysis["bianchi"])
    for note in analysis["notes"]:
        print_line(note)


def _print_bianchi(figures: dict[str, Any]) -> None:
    who = f"{counted(figures['transmitters'], 'transmitter')} on {figures['channel']}"
    print_line(f"Bianchi's model, for {who}", "bold")
    print_line(f"Chance to send in a backoff slot τ: {number(figures['send_chance'], 5)}")
    print_line(f"Collisions per try p: {number(figures['collision_rate'], 5)}")
    print_line(f"Given up per packet: {number(figures['retry_drop_rate'], 3)}")
    print_line()
    headings = ["rate\nMbit/s", "throughput\nMbit/s", "with a probe first\nMbit/s"]
    print_table(headings, ([number(x, 5) for x in row.values()] for row in figures["rates"]), 0)


def _print_oracle(analysis: dict[str, Any]) -> None:
    actions, unit = analysis["actions"], analysis["unit"]
    print_table(
        ["the best actions", f"expected reward\n{unit}", f"gap\n{unit}"],
        ([_action(row), number(row["worth"], 6), number(row["gap"], 3)] for row in actions),
    )
    if by_tuning := analysis["action_when_tuned"]:
        rows = ([name, _action(action)] for name, action in by_tuning.items())
        print_table(["tuned to", "the oracle's action"], rows, text_columns=2)
    error = analysis["oracle_reward_error"]
    how = f"fitted, standard error about {number(error, 2)}" if error else "exact"
    print_line(f"Best action: {_action(analysis['best_action'])}", "bold")
    print_line(f"Link adaptation: {analysis['adaptation']}")
    print_line(f"Oracle's reward ν*: {number(analysis['oracle_reward'], 7)} {unit} ({how})")
    print_line(f"No-probe reward: {number(analysis['no_probe_reward'], 7)} {unit}")
    print_line(f"Break-even cost: {number(analysis['break_even_cost'])} {unit}, at this airtime")
    print_line(f"Break-even airtime: {number(analysis['break_even_airtime_us'])} µs, at this cost")
    if (cost := analysis["study_break_even_cost"]) is not None:
        airtime = number(analysis["study_break_even_airtime_us"])
        print_line(
            f"Break-even over the whole study: {number(cost)} {unit}, or {airtime} µs", "bold"
        )
    if analysis["epsilon"] is not None:
        print_line(f"ε: {number(analysis['epsilon'])}")
        if bound := analysis["action_regret_bound"]:
            print_line(f"The paper's bound on UCBP's action regret: {number(bound, 3)}")
        else:
            print_line("The paper's bound needs ε > 0, so it does not apply.")


def _action(action: dict[str, Any]) -> str:
    if not action["probe"]:
        return "idle" if action["channel"] is None else f"send on {action['channel']}"
    backup = "no backup" if action["backup"] is None else f"backup {action['backup']}"
    return f"probe {action['channel']}, {backup}"


def _channel_cell(value: float | None) -> str:
    return "" if value is None else f"{value:,}" if isinstance(value, int) else number(value, 6)


def print_line(sentence: str = "", style: str = "") -> None:
    Console(soft_wrap=True).print(Text(printable(sentence), style))


def print_table(
    headings: list[str], rows: Iterable[Sequence[str | Text]], text_columns: int = 1
) -> None:
    """Print a table at its full width, with `text_columns` aligned left and the numbers right."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for place, heading in enumerate(headings):
        lines = "\n".join(map(printable, heading.split("\n")))
        table.add_column(Text(lines), justify="left" if place < text_columns else "right")
    for row in rows:
        table.add_row(*(Text(printable(cell)) if isinstance(cell, str) else cell for cell in row))
    Console(width=_UNBOUNDED_WIDTH).print(table)
    print_line()
