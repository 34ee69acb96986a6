"""The table that ends a run."""

from typing import Any

from channelsim.cli.terminal import print_table, say
from channelsim.core.wording import counted, number, swept_value, with_interval
from channelsim.results.metrics import MAIN_FIGURES, NETWORK_FIGURES, column_title
from channelsim.results.stored import Results
from channelsim.results.wording import break_even_findings, reward_unit

_MOST_ROWS = 100
_MOST_FINDINGS = 12
_BENCHMARKS = {"no_probe_reward": "no-probe", "oracle_reward": "oracle", "genie_reward": "genie"}


def print_summary(results: Results) -> None:
    summary, keys, unit = results.own_summary, results.sweep_keys, reward_unit(results)
    run = results.manifest["scenario"]["run"]
    slots = "" if "run.slots" in map(str.lower, keys) else f" of {counted(run['slots'], 'slot')}"
    heading = f"{results.manifest['name']}: {counted(run['replications'], 'replication')}{slots}"
    intervals = "means ± 95% intervals" if run["replications"] > 1 else "differences may be chance"
    say(f"{heading}; {intervals}", "bold")
    say(" ".join(results.manifest["assumptions"]))
    say()

    defined = summary.dropna(axis="columns", how="all").columns
    figures = [name for name in (*MAIN_FIGURES, *NETWORK_FIGURES) if name in defined]
    rows: list[list[Any]] = []
    here: list[Any] = []
    records: list[Any] = summary.head(_MOST_ROWS).to_dict("records")
    for row, following in zip(records, [*records[1:], None], strict=True):
        point = [swept_value(row[key]) for key in keys]
        here.append(row)
        rows.append([*point, row["policy"], *(_cell(row, name) for name in figures)])
        if not following or point != [swept_value(following[key]) for key in keys]:
            for name, title in _BENCHMARKS.items():
                # A user's process can give each policy other channels, and so another benchmark.
                if (cell := _cell(row, name)) and {_cell(own, name) for own in here} == {cell}:
                    rows.append([*point, f"[{title}]", cell])
            rows += [[]] if following else []
            here = []
    headings = [*keys, "policy", *(_heading(name, unit) for name in figures)]
    print_table(headings, rows, text_columns=len(keys) + 1)
    if len(summary) > _MOST_ROWS:
        say(f"summary.csv has all {len(summary):,} rows.")
    findings = break_even_findings(results)
    if len(findings) > _MOST_FINDINGS:
        findings[_MOST_FINDINGS:] = [f"break_even.csv has all {len(findings):,} break-evens."]
    for sentence in findings + results.manifest["notes"]:
        say(sentence)


def _heading(name: str, unit: str) -> str:
    """On two lines, the unit below."""
    return column_title(name, unit).replace(" (", "\n(").replace(" per ", "\nper ")


def _cell(row: dict[str, Any], name: str) -> str:
    if name == "probe_rate":
        return f"{row[name]:.3f}"
    return with_interval(row[name], row[f"{name}_ci"]) if f"{name}_ci" in row else number(row[name])
