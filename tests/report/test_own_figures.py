"""`plot`, `to_latex` and their commands show the tables' numbers, or say why not."""

import re
from copy import deepcopy
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from report_tools import drawn_texts, layout_faults, lines_of, results_of, scenario

import channelsim
from channelsim.cli.summary import print_summary
from channelsim.results.stored import TABLES

FORMAT_1 = Path(__file__).parents[1] / "results/format-1"


def run(tables):
    return channelsim.run(tables, workers=1, quiet=True)


@cache
def many_policies():
    """At one replication, over a key whose values are lists."""
    policies = [{"name": "ucbp", "label": f"{n}", "exploration": 2.0**-n} for n in range(14)]
    sweep = {"channels.mean_snr_db": [[5, 10, 15], [20, 21, 22]]}
    return run(scenario(replications=1, policies=policies, sweep=sweep))


@cache
def paired():
    """The study "three keys", in which the noise moves with the cost."""
    results = results_of("three keys")
    manifest = {name: deepcopy(results.manifest[name]) for name in ("scenario", "featured_point")}
    manifest["scenario"]["sweep"]["probe.noise_db"] = [0, 4]
    manifest["featured_point"]["probe.noise_db"] = 0
    tables = {name: table for name in TABLES if len(table := getattr(results, name))}
    noisy = {n: t.assign(**{"probe.noise_db": t["probe.cost"] / 10}) for n, t in tables.items()}
    return replace(results, manifest=manifest, **noisy)


def titles(figure):
    return [axes.get_title() for axes in figure.axes]


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


@pytest.mark.parametrize(
    ("y", "x", "table"),
    [
        ("reward", "probe.cost", "summary"),
        ("gain", "probe.cost", "gains"),
        ("regret", "slot", "curves"),
    ],
)
def test_each_line_and_band_equals_its_rows(y, x, table):
    results, where = results_of("three keys"), {"run.seed": 2}
    if x == "slot":
        where["probe.cost"] = 40
    figure = results.plot(y, x, by="policy", panels="channels.offset_db", where=where)
    assert titles(figure) == [f"SNR offset = {offset} dB" for offset in ("−5", "0", "5")]
    assert "run.seed = 2" in figure.get_suptitle()
    assert layout_faults(figure) == []
    table = getattr(results, table)
    for axes, offset in zip(figure.axes, (-5, 0, 5), strict=True):
        wanted = where | {"channels.offset_db": offset, "policy": "ucbp"}
        rows = table[(table[list(wanted)] == pd.Series(wanted)).all(axis=1)]
        np.testing.assert_array_equal(lines_of(axes)["ucbp"].get_xydata(), rows[[x, y]])
        band = axes.collections[0].get_paths()[0].vertices
        at, mean, half_width = rows[[x, y, f"{y}_ci"]].iloc[-1]
        assert set(band[band[:, 0] == at, 1]) == {mean - half_width, mean + half_width}
    assert len({axes.get_ylim() for axes in figure.axes}) == 1


def test_roles_that_are_left_out_go_to_the_keys_that_vary():
    results = results_of("three keys")
    figure = results.plot("reward", where={"channels.offset_db": 0})
    assert figure.axes[0].get_xlabel() == "Probe cost (Mbit/s)"
    assert legend(figure) == ["ucbp", "ucbp (no probes)"]
    assert titles(figure) == ["run.seed = 1", "run.seed = 2"]
    figure = results.plot("reward", by="run.seed", where={"channels.offset_db": 0})
    assert titles(figure) == ["ucbp", "ucbp (no probes)"]
    one_policy = results.plot("gain", where={"channels.offset_db": [0, 5], "run.seed": 1})
    assert legend(one_policy) == ["SNR offset = 0 dB", "SNR offset = 5 dB"]


def test_a_paired_key_needs_no_panel_and_is_named():
    figure = paired().plot("reward", where={"run.seed": 1})
    assert len(figure.axes) == 3
    assert figure.get_suptitle() == "At run.seed = 1. probe.noise_db varies with probe.cost"
    panels = paired().plot("gain", "channels.offset_db", by="run.seed")
    assert titles(panels)[1] == "Probe cost = 40 Mbit/s\nReading noise = 4 dB"
    against_noise = paired().plot("reward", "probe.noise_db", where={"run.seed": 1})
    assert list(lines_of(against_noise.axes[0])["ucbp"].get_xdata()) == [0, 4]
    assert r"Policy & 0, 0 & 40, 4 \\" in paired().to_latex("gain", by="probe.cost")


@pytest.mark.parametrize(
    ("y", "options", "words"),
    [
        ("rewrd", {}, r"(?s)did you mean 'reward'.*in gains: versus, gain,.*in curves: slot"),
        ("reward", {"by": "cost"}, r"(?s)no column is 'cost'.*probe\.cost"),
        ("reward", {}, r"differ in run\.seed.*run\.seed = 1"),
        (
            "reward",
            {"by": "policy", "panels": [], "where": {"run.seed": 1}},
            r"channels\.offset_db",
        ),
        ("gain", {"x": "slot"}, "gain is in gains, break_even_search; slot is in curves"),
        ("reward", {"where": {"probe.cost": 3}}, "probe.cost = 3; choose from 0, 40"),
        ("reward", {"where": {"policy": []}}, "choose from ucbp"),
        ("oracle_break_even", {"by": "probe.cost"}, "probe.cost has no value in some rows"),
        ("status", {}, "holds text"),
        (
            "regret",
            {"panels": "slot", "by": ["policy", "run.seed", "channels.offset_db"]},
            "at most",
        ),
        ("gain", {"yscale": "logg"}, "choose from linear, log"),
        ([], {}, "name a column"),
    ],
)
def test_what_cannot_be_drawn_is_refused_with_the_choices(y, options, words):
    with pytest.raises(channelsim.InputError, match=words):
        results_of("three keys").plot(y, **options)


def test_break_evens_in_two_prices_share_no_axis():
    results = results_of("three keys")
    ends = results.break_even.assign(price=["probe.cost", "probe.airtime_us"] * 3)
    with pytest.raises(channelsim.InputError, match=r"price = probe\.cost or probe\.airtime_us"):
        replace(results, break_even=ends).plot("break_even")


def test_every_numeric_column_can_be_selected_and_tabulated():
    results = channelsim.load_results(FORMAT_1)
    for name in "summary", "gains", "comparisons", "channels", "break_even":
        for column in getattr(results, name).select_dtypes("number").dropna(axis=1, how="all"):
            assert "$" in results.to_latex(column), column
    with pytest.raises(channelsim.InputError, match="regret has no values in this study"):
        results.plot("regret")


def test_lists_select_a_list_valued_key_and_numbers_a_label():
    results = many_policies()
    figure = results.plot("reward")
    assert layout_faults(figure) == []
    assert len({(line.get_color(), line.get_marker()) for line in figure.axes[0].lines}) == 14
    assert not figure.axes[0].collections
    figure = results.plot("reward", where={"channels.mean_snr_db": [20, 21, 22], "policy": [3, 4]})
    drawn = [line.get_xdata().item() for line in figure.axes[0].lines]
    assert drawn == results.summary["reward"][[17, 18]].tolist()


def test_a_missing_value_is_a_gap_and_a_point_between_gaps_keeps_its_interval():
    results = results_of("cost")
    gains = results.gains.assign(gain=results.gains["gain"].mask(results.gains["probe.cost"] == 2))
    (axes,) = replace(results, gains=gains).plot("gain").axes
    assert np.isnan(lines_of(axes)["ucbp"].get_ydata()).tolist() == [0, 1, 0, 0, 0]
    mean, half_width = gains.set_index("probe.cost").loc[0, ["gain", "gain_ci"]]
    (whisker,) = axes.collections[-1].get_segments()
    assert whisker.tolist() == [[0, mean - half_width], [0, mean + half_width]]


def test_against_a_metric_a_line_runs_along_the_sweep():
    results = results_of("network")
    figure = results.plot("delay_mean_ms", "throughput", yscale="linear")
    rows = results.summary[results.summary["policy"] == "ucb1"]
    drawn = lines_of(figure.axes[0])["ucb1"].get_xydata()
    np.testing.assert_array_equal(drawn, rows[["throughput", "delay_mean_ms"]])
    assert (figure.get_suptitle(), figure.axes[0].get_yscale()) == (
        "Along traffic.load_mbps",
        "linear",
    )


def test_labels_stay_text_in_a_panel_s_title():
    figure = results_of("hostile").plot("regret", "slot", by="link.adaptation")
    assert layout_faults(figure) == []
    drawn = {"".join(text.split()) for text, _ in drawn_texts(figure)}
    assert {r"\$x\$and\$\frac{", "<script>alert(1)</script>", "_hidden"} <= drawn


def with_means(results, **columns):
    return replace(results, summary=results.summary.assign(**columns))


def test_a_table_has_intervals_and_the_best_in_bold_by_the_metric_s_direction():
    means = {name: [1200.0, -3.0] for name in ("reward", "regret", "probe_rate")}
    results = with_means(results_of("point"), **means, **{f"{name}_ci": 1.5 for name in means})
    large = r"$1{,}200.0 \pm 1.5$"
    assert results.to_latex(list(means)).splitlines() == [
        r"\begin{tabular}{lrrr}",
        r"\toprule",
        r"Policy & Reward (Mbit/s) & Regret (Mbit/s $\times$ slots) & Probes per slot \\",
        r"\midrule",
        rf"ucbp & \textbf{{\boldmath{large}}} & {large} & {large} \\",
        r"ucb1 & $-3.0 \pm 1.5$ & \textbf{\boldmath$-3.0 \pm 1.5$} & $-3.0 \pm 1.5$ \\",
        r"\bottomrule",
        r"\end{tabular}",
    ]


def bold_places(latex):
    body = latex.partition("\\midrule\n")[2].splitlines()[:-2]
    return [[n for n, cell in enumerate(row.split(" & ")) if "textbf" in cell] for row in body]


def test_each_point_has_its_own_best_however_the_table_is_turned():
    results = with_means(results_of("network"), reward=[1, 2, 4, 3, 5, 5, np.nan, 0])
    assert bold_places(latex := results.to_latex("reward")) == [[2], [1], [], []]
    assert "125 & -- & " in latex
    assert bold_places(results.to_latex("reward", by="traffic.load_mbps")) == [[2], [1]]


def test_a_policy_that_loses_its_packets_is_not_bold_in_delay():
    results = with_means(
        results_of("network"), delay_mean_ms=[1, 2] * 4, throughput=[9, 9] * 3 + [1, 9]
    )
    assert bold_places(results.to_latex("delay_mean_ms"))[:3] == [[1]] * 3
    assert 1 not in bold_places(results.to_latex("delay_mean_ms"))[3]


def test_labels_are_escaped_in_latex():
    results = with_means(results_of("point"), policy=["[a]_50% & $b$ #1", "*\\input{x}^~<--\n"])
    rows = [row.split(" & $")[0] for row in results.to_latex("probe_rate").splitlines()[4:6]]
    assert rows == [
        r"{[}a]\_50\% \& \$b\$ \#1",
        r"{*}\textbackslash{}input\{x\}\textasciicircum{}\textasciitilde{}\textless{}-{}-"
        r"\textbackslash{}n",
    ]


def test_every_text_column_can_be_tabulated():
    results = results_of("three keys")
    tables = [getattr(results, name) for name in TABLES]
    columns = {column for table in tables for column in table.select_dtypes("str")}
    assert columns >= {"status", "policy", "versus", "price", "channel"}
    for column in columns:
        assert r"\bottomrule" in results.to_latex(column), column


def test_a_text_cell_stays_text_and_is_never_bold():
    results = with_means(results_of("point"), remark=["$1,000 & inf ± 1e5", None])
    rows = results.to_latex("remark").splitlines()[4:6]
    assert rows == [r"ucbp & \$1,000 \& inf ± 1e5 \\", r"ucb1 & -- \\"]


def test_the_table_command_says_why_there_is_no_break_even(cli):
    steady = {"model": "discrete", "values": [5], "count": 2}
    tables = {"run": {"slots": 50}, "channels": [steady], "sweep": {"probe.cost": [0, 1]}}
    channelsim.run(tables, out="out", workers=1, quiet=True)
    assert re.search(r"\nucbp +never pays", cli("table", "out", "status").stdout)
    assert r"ucbp & never pays \\" in cli("table", "out", "status", "--latex").stdout


def test_a_sweep_of_the_policy_s_name_compares_the_policies():
    sweep = {"policies.name": ["ucbp", "ucb1"], "channels.offset_db": [0, 5]}
    results = with_means(run(scenario(policies=["ucbp"], sweep=sweep)), reward=[1, 4, 2, 3])
    assert bold_places(results.to_latex("reward")) == [[2], [1]]
    assert legend(results.plot("reward")) == ["ucbp", "ucb1"]


def test_many_policies_run_down_a_table():
    latex = many_policies().to_latex("reward")
    assert len(bold_places(latex)) == 14
    assert r"\pm" not in latex


def test_the_commands_draw_and_tabulate_a_folder_of_format_1(cli):
    plot = "plot", FORMAT_1, "throughput", "--x", "slot", "--where", "policy=ucbp", "--out"
    assert cli(*plot, "paper/a.png").stdout == f"{Path('paper/a.png')}\n"
    results = channelsim.load_results(FORMAT_1)
    expected = results.plot("throughput", "slot", where={"policy": "ucbp"}).encoded("png")
    assert "--overwrite" in cli(*plot, "paper/a.png", "--yscale", "log", status=2).stderr
    assert Path("paper/a.png").read_bytes() == expected
    assert ".pdf, .png, .svg" in cli(*plot, "a.doc", status=2).stderr
    assert cli("table", FORMAT_1, "gain", "--latex").stdout == results.to_latex("gain")
    assert re.search(r"\n0 +5 ± 12\n", cli("table", FORMAT_1, "gain").stdout)


@pytest.mark.parametrize("study", ["cost", "three keys", "network", "csma", many_policies])
def test_a_sweep_s_summary_leads_with_the_answer_and_fits_a_screen(study, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setenv("LINES", "24")
    print_summary(study() if callable(study) else results_of(study))
    lines = capsys.readouterr().out.splitlines()
    assert re.search("probing pays up to|the highest reward", lines[0])
    assert sum(max(1, -(-len(line) // 80)) for line in lines) <= 22
    assert max(len(line) for line in lines if "─" in line) <= 80


def test_a_summary_that_is_cut_says_so_and_keeps_the_winners(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "36")
    rewards = np.zeros(28)
    rewards[[13, 25]] = 1
    print_summary(with_means(many_policies(), reward=rewards))
    printed = capsys.readouterr().out
    assert re.search(r"mean_snr_db +11 +13\n", printed)
    assert "2 of 14 policies" in printed
