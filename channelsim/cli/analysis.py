"""`channelsim analyze`, for a reader."""

from typing import Any

from channelsim.cli.terminal import print_table, say
from channelsim.core.wording import number

_CHANNEL_COLUMNS = {
    "mean_rate": "mean rate\n{unit}",
    "send_worth": "a blind send\n{unit}",
    "trace_samples": "samples\nread",
    "trace_mean_db": "their mean\ndB",
}


def _action(action: dict[str, Any]) -> str:
    if not action["probe"]:
        return f"send on {action['channel']}"
    backup = "no backup" if action["backup"] is None else f"backup {action['backup']}"
    return f"probe {action['channel']}, {backup}"


def _cell(value: float | None) -> str:
    return "" if value is None else f"{value:,}" if isinstance(value, int) else number(value, 6)


def print_analysis(analysis: dict[str, Any]) -> None:
    channels, unit = analysis["channels"], analysis["unit"]
    columns = [name for name in _CHANNEL_COLUMNS if any(name in own for own in channels)]
    if analysis["adaptation"] == "ideal":
        columns.remove("send_worth")
    print_table(
        ["channel", *(_CHANNEL_COLUMNS[name].format(unit=unit) for name in columns)],
        ([own["name"], *(_cell(own.get(name)) for name in columns)] for own in channels),
        text_columns=1,
    )
    print_table(
        ["the best actions", f"worth\n{unit}", f"gap\n{unit}"],
        (
            [_action(own), number(own["worth"], 6), number(own["gap"], 3)]
            for own in analysis["actions"]
        ),
        text_columns=1,
    )
    error = analysis["oracle_reward_error"]
    how = f"fitted, standard error about {number(error, 2)}" if error else "exact"
    say(f"Best action: {_action(analysis['best_action'])}", "bold")
    say(f"Link adaptation: {analysis['adaptation']}")
    say(f"Oracle's reward ν*: {number(analysis['oracle_reward'], 7)} {unit} ({how})")
    say(f"No-probe reward: {number(analysis['no_probe_reward'], 7)} {unit}")
    say(f"Break-even cost: {number(analysis['break_even_cost'])} {unit}, at this airtime")
    say(f"Break-even airtime: {number(analysis['break_even_airtime_us'])} µs, at this cost")
    if (cost := analysis["study_break_even_cost"]) is not None:
        airtime = number(analysis["study_break_even_airtime_us"])
        say(f"Break-even over the whole study: {number(cost)} {unit}, or {airtime} µs", "bold")
    if analysis["epsilon"] is not None:
        say(f"ε: {number(analysis['epsilon'])}")
        if bound := analysis["action_regret_bound"]:
            say(f"The paper's bound on UCBP's action regret: {number(bound, 3)}")
        else:
            say("The paper's bound needs ε > 0, so it does not apply.")
    for note in analysis["notes"]:
        say(note)
