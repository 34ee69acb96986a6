"""What `channelsim run` and `channelsim analyze` print. A user's text is never read as markup."""

from collections.abc import Iterable, Sequence
from itertools import groupby
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from channelsim.core.wording import counted, number, printable, swept_value
from channelsim.results import wording
from channelsim.results.metrics import MAIN_METRICS, METRICS, NETWORK_METRICS, column_title
lazy from channelsim.results.stored import Results

_MOST_ROWS = 100
_MOST_BREAK_EVENS = 12
_UNBOUNDED_WIDTH = 10_000
_CHANNEL_HEADINGS = {
    "mean_rate": "mean rate\n{unit}",
    "send_worth": "a blind send\n{unit}",
    "trace_samples": "samples\nread",
    "trace_mean_db": "their mean\ndB",
}


def print_summary(results: Results) -> None:
    """Print a finished study: its assumptions, summary table, break-evens and notes."""
    manifest, run = results.manifest, results.manifest["scenario"]["run"]
    intervals = "means ± 95% intervals" if run["replications"] > 1 else "differences may be chance"
    _print(f"{manifest['name']}: {wording.run_size(results)}; {intervals}", "bold")
    _print(" ".join(manifest["assumptions"]))
    _print()
    _print_summary_table(results)
    break_evens = results.break_even.to_dict("records")
    for row in break_evens[:_MOST_BREAK_EVENS]:
        learner = wording.learner_break_even(row, results)
        _print(" ".join(learner + wording.oracle_break_even(row, results)))
    if len(break_evens) > _MOST_BREAK_EVENS:
        _print(f"break_even.csv has all {len(break_evens):,} break-evens.")
    for note in manifest["notes"]:
        _print(note)


def _print_summary_table(results: Results) -> None:
    """Print a block for each sweep point: a row for each policy, then one for each benchmark."""
    summary, keys, unit = results.own_summary, results.sweep_keys, wording.reward_unit(results)
    defined = summary.dropna(axis="columns", how="all").columns
    metrics = [name for name in (*MAIN_METRICS, *NETWORK_METRICS) if name in defined]
    records = summary.head(_MOST_ROWS).to_dict("records")
    lines: list[list[str]] = []
    for point, group in groupby(records, lambda row: [swept_value(row[key]) for key in keys]):
        rows = list(group)
        lines += [[*point, row["policy"], *(_cell(row, name) for name in metrics)] for row in rows]
        for name in wording.BENCHMARKS:
            # A user's process can give each policy other channels, and so another benchmark.
            first, *differing = {_cell(row, name) for row in rows}
            if first and not differing:
                lines.append([*point, f"[{METRICS[name].title.lower()}]", first])
        lines.append([])
    titles = [column_title(name, unit, results.is_csma) for name in metrics]
    two_line_titles = [title.replace(" (", "\n(").replace(" per ", "\nper ") for title in titles]
    _print_table([*keys, "policy", *two_line_titles], lines[:-1], text_columns=len(keys) + 1)
    if len(summary) > _MOST_ROWS:
        _print(f"summary.csv has all {len(summary):,} rows.")


def _cell(row: wording.Row, column: str) -> str:
    return f"{row[column]:.3f}" if column == "probe_rate" else wording.cell(row, column)


def print_analysis(analysis: dict[str, Any]) -> None:
    """Print the object that `channelsim.analyze` returns, as tables and sentences."""
    channels, unit = analysis["channels"], analysis["unit"]
    columns = [name for name in _CHANNEL_HEADINGS if any(name in row for row in channels)]
    if analysis["adaptation"] == "ideal":
        columns.remove("send_worth")
    _print_table(
        ["channel", *(_CHANNEL_HEADINGS[name].format(unit=unit) for name in columns)],
        ([row["name"], *(_channel_cell(row.get(name)) for name in columns)] for row in channels),
    )
    if "best_action" in analysis:
        _print_oracle(analysis)
    elif analysis["bianchi"]:
        _print_bianchi(analysis["bianchi"])
    for note in analysis["notes"]:
        _print(note)


def _print_bianchi(figures: dict[str, Any]) -> None:
    who = f"{counted(figures['transmitters'], 'transmitter')} on {figures['channel']}"
    _print(f"Bianchi's model, for {who}", "bold")
    _print(f"Chance to send in a backoff slot τ: {number(figures['send_chance'], 5)}")
    _print(f"Collisions per try p: {number(figures['collision_rate'], 5)}")
    _print(f"Given up per packet: {number(figures['retry_drop_rate'], 3)}")
    _print()
    headings = ["rate\nMbit/s", "throughput\nMbit/s", "with a probe first\nMbit/s"]
    _print_table(headings, ([number(x, 5) for x in row.values()] for row in figures["rates"]), 0)


def _print_oracle(analysis: dict[str, Any]) -> None:
    actions, unit = analysis["actions"], analysis["unit"]
    _print_table(
        ["the best actions", f"expected reward\n{unit}", f"gap\n{unit}"],
        ([_action(row), number(row["worth"], 6), number(row["gap"], 3)] for row in actions),
    )
    if by_tuning := analysis["action_when_tuned"]:
        rows = ([name, _action(action)] for name, action in by_tuning.items())
        _print_table(["tuned to", "the oracle's action"], rows, text_columns=2)
    error = analysis["oracle_reward_error"]
    how = f"fitted, standard error about {number(error, 2)}" if error else "exact"
    _print(f"Best action: {_action(analysis['best_action'])}", "bold")
    _print(f"Link adaptation: {analysis['adaptation']}")
    _print(f"Oracle's reward ν*: {number(analysis['oracle_reward'], 7)} {unit} ({how})")
    _print(f"No-probe reward: {number(analysis['no_probe_reward'], 7)} {unit}")
    _print(f"Break-even cost: {number(analysis['break_even_cost'])} {unit}, at this airtime")
    _print(f"Break-even airtime: {number(analysis['break_even_airtime_us'])} µs, at this cost")
    if (cost := analysis["study_break_even_cost"]) is not None:
        airtime = number(analysis["study_break_even_airtime_us"])
        _print(f"Break-even over the whole study: {number(cost)} {unit}, or {airtime} µs", "bold")
    if analysis["epsilon"] is not None:
        _print(f"ε: {number(analysis['epsilon'])}")
        if bound := analysis["action_regret_bound"]:
            _print(f"The paper's bound on UCBP's action regret: {number(bound, 3)}")
        else:
            _print("The paper's bound needs ε > 0, so it does not apply.")


def _action(action: dict[str, Any]) -> str:
    if not action["probe"]:
        return "idle" if action["channel"] is None else f"send on {action['channel']}"
    backup = "no backup" if action["backup"] is None else f"backup {action['backup']}"
    return f"probe {action['channel']}, {backup}"


def _channel_cell(value: float | None) -> str:
    return "" if value is None else f"{value:,}" if isinstance(value, int) else number(value, 6)


def _print(sentence: str = "", style: str = "") -> None:
    Console(soft_wrap=True).print(Text(printable(sentence), style))


def _print_table(headings: list[str], rows: Iterable[Sequence[str]], text_columns: int = 1) -> None:
    """Print a table at its full width, with `text_columns` aligned left and the numbers right."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for place, heading in enumerate(headings):
        lines = "\n".join(map(printable, heading.split("\n")))
        table.add_column(Text(lines), justify="left" if place < text_columns else "right")
    for row in rows:
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(width=_UNBOUNDED_WIDTH).print(table)
    _print()
