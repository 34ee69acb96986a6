"""The figures show the tables' numbers, where they apply, legibly."""

from dataclasses import replace
from io import BytesIO

import matplotlib
import numpy as np
import pytest
from report_tools import (
    HOSTILE,
    SCENARIOS,
    drawn_texts,
    figures_of,
    layout_faults,
    lines_of,
    results_of,
)

import channelsim
from channelsim.report.context import Context
from channelsim.report.plots import canvas
from channelsim.report.plots.curves import regret
from channelsim.report.plots.style import paper_style

PROBING = {"reward", "probe_rate", "channel_use", "excerpt"}
REGRET = {"regret", "regret_parts"}
TWO_KEYS = {"gain_map", "reward_map", "break_even"}
NETWORK = {"delay", "delay_distribution", "change", "transmitters", "energy"}


def rows(table, **where):
    for column, value in where.items():
        table = table[table[column.replace("__", ".")] == value]
    assert len(table)
    return table


@pytest.mark.parametrize(
    ("study", "names"),
    [
        ("point", PROBING | REGRET),
        ("cost", PROBING | REGRET | {"gain"}),
        ("three keys", PROBING | REGRET | TWO_KEYS | {"gain", "regret_panels"}),
        ("network", PROBING | NETWORK),
        ("csma", PROBING - {"excerpt"} | {"airtime", "timeline", "transmitters"}),
        ("one slot", {"reward", "regret", "excerpt"}),
        ("hostile", PROBING | REGRET | {"final_regret", "regret_panels"}),
    ],
)
def test_figures_appear_only_where_they_apply(study, names):
    assert set(figures_of(study)) == names


@pytest.mark.parametrize("study", SCENARIOS)
def test_no_text_is_cut_off_or_overlaps(study):
    for name, figure in figures_of(study).items():
        assert figure.get_figwidth() in (3.5, 7)
        assert layout_faults(figure) == [], name


@pytest.mark.parametrize(
    ("study", "name", "panel", "table", "column"),
    [
        ("cost", "reward", 0, "summary", "reward"),
        ("cost", "probe_rate", 0, "summary", "probe_rate"),
        ("cost", "gain", 0, "gains", "gain"),
        ("network", "delay", 0, "summary", "delay_mean_ms"),
        ("network", "delay", 1, "summary", "delay_p99_ms"),
        ("network", "energy", 0, "summary", "energy_nj_per_bit"),
    ],
)
def test_lines_and_bands_along_a_sweep_equal_the_table(study, name, panel, table, column):
    results, axes = results_of(study), figures_of(study)[name].axes[panel]
    (key,) = results.sweep_keys
    expected = rows(getattr(results, table), policy="ucbp").sort_values(key)
    np.testing.assert_array_equal(lines_of(axes)["ucbp"].get_xydata(), expected[[key, column]])
    band = axes.collections[0].get_paths()[0].vertices
    for x, mean, half_width in expected[[key, column, f"{column}_ci"]].to_numpy():
        assert set(band[band[:, 0] == x, 1]) == {mean - half_width, mean + half_width}


def test_benchmarks_and_break_even_equal_the_tables():
    results, lines = results_of("cost"), lines_of(figures_of("cost")["reward"].axes[0])
    expected = rows(results.summary, policy="ucbp").sort_values("probe.cost")
    assert list(lines["Oracle benchmark"].get_ydata()) == list(expected["oracle_reward"])
    assert list(lines["No-probe benchmark"].get_ydata()) == list(expected["no_probe_reward"])
    assert list(lines["Genie"].get_ydata()) == list(expected["genie_reward"])
    (row,) = results.break_even.to_dict("records")
    assert lines["Oracle's break-even"].get_xdata()[0] == row["oracle_break_even"]
    assert list(figures_of("cost")["gain"].axes[0].lines[-1].get_xdata()) == [row["break_even"]]


def test_without_a_sweep_each_policy_has_a_named_row():
    axes = figures_of("point")["reward"].axes[0]
    names = [label.get_text() for label in axes.get_yticklabels()]
    for row in results_of("point").summary.itertuples():
        dot = lines_of(axes)[row.policy].get_xydata().tolist()
        assert dot == [[row.reward, names.index(row.policy)]]


@pytest.mark.parametrize(
    ("name", "panel", "column"),
    [
        ("regret", 0, "regret"),
        ("regret_parts", 0, "action_regret"),
        ("regret_parts", 1, "reference_regret"),
    ],
)
def test_regret_is_that_of_the_point_it_names(name, panel, column):
    figure = figures_of("cost")[name]
    expected = rows(results_of("cost").curves, probe__cost=2, policy="ucbp")
    assert figure.get_suptitle() == "At probe.cost = 2"
    line = lines_of(figure.axes[panel])["ucbp"]
    np.testing.assert_array_equal(line.get_xydata(), expected[["slot", column]])


@pytest.mark.parametrize("factor", [1e-3, -1e-3])
def test_a_regret_a_thousandth_of_another_stands_clear_of_zero(factor):
    results = results_of("point")
    curves = results.curves
    scaled = curves["slot"] * np.where(curves["policy"] == "ucbp", 50 * factor, 50)
    with paper_style():
        curves = curves.assign(regret=scaled, regret_ci=0.0)
        axes = regret(Context(replace(results, curves=curves))).axes[0]
    small, large = (lines_of(axes)[name].get_ydata()[-1] for name in ("ucbp", "ucb1"))
    to_axes = axes.transData + axes.transAxes.inverted()
    half, small, large = to_axes.transform([(300, small / 2), (300, small), (300, large)])[:, 1]
    assert 0 < small < large < 1
    assert abs(small - half) > 0.02


def test_heat_map_holds_the_third_key_and_equals_the_table():
    figure = figures_of("three keys")["gain_map"]
    assert figure.get_suptitle() == "At run.seed = 1"
    axes, cells = figure.axes[0], figure.axes[0].collections[0].get_array()
    assert [label.get_text() for label in axes.get_xticklabels()] == ["0", "40"]
    assert [label.get_text() for label in axes.get_yticklabels()] == ["−5", "0", "5"]
    gains = rows(results_of("three keys").gains, run__seed=1)
    np.testing.assert_array_equal(cells, gains["gain"].to_numpy().reshape(3, 2))


def test_channel_use_and_transmitters_equal_the_tables():
    results, figures = results_of("network"), figures_of("network")
    where = {"traffic__load_mbps": 25, "policy": "ucbp"}
    for axes, use in zip(figures["channel_use"].axes, ["probed", "used", "backup"], strict=True):
        assert list(lines_of(axes)["ucbp"].get_ydata()) == list(
            rows(results.channels, **where)[use]
        )
    shares = lines_of(figures["transmitters"].axes[0])["ucbp"].get_ydata()
    assert list(shares) == list(rows(results.transmitters, **where)["throughput"])
    tail = lines_of(figures["delay_distribution"].axes[0])["ucbp"].get_xydata()
    np.testing.assert_array_equal(tail, rows(results.delays, **where).iloc[:-1, -2:])


def test_segments_around_a_change_add_up_to_the_throughput():
    lines = lines_of(figures_of("network")["change"].axes[0])
    assert lines["Change"].get_xdata()[0] == pytest.approx(0.1)
    edges = [0.0]
    for middle in lines["ucbp"].get_xdata():
        edges.append(2 * middle - edges[-1])
    assert np.isclose(edges, 0.1).any()
    total = rows(results_of("network").summary, traffic__load_mbps=25, policy="ucbp")["throughput"]
    assert np.diff(edges) @ lines["ucbp"].get_ydata() / 0.3 == pytest.approx(total.item())


def test_excerpt_marks_every_probe_and_send_on_its_channel():
    figure, expected = (
        figures_of("cost")["excerpt"],
        rows(results_of("cost").excerpt, policy="ucbp"),
    )
    figure_point, axes = figure.get_suptitle().partition(". ")[0], figure.axes[0]
    assert figure_point == "At probe.cost = 2"
    lanes = [label.get_text() for label in axes.get_yticklabels()]
    bars = [path.vertices[:4] for path in axes.collections[1].get_paths()]
    sends = expected[expected["used"]]
    marked = [(round(bar[:, 0].mean()), lanes[round(bar[:, 1].mean())]) for bar in bars]
    assert marked == list(zip(sends["slot"], sends["channel"], strict=True))
    assert np.corrcoef([np.ptp(bar[:, 1]) for bar in bars], sends["rate"])[0, 1] == pytest.approx(1)

    axes = figures_of("network")["excerpt"].axes[0]
    probes = rows(results_of("network").excerpt, policy="ucbp", probed=True)
    marked = [(x, lanes[round(y)]) for x, y in lines_of(axes)["probed"].get_xydata()]
    assert marked == list(zip(probes["slot"], probes["channel"], strict=True))


def test_a_policy_keeps_its_colour_and_its_twin_is_dashed():
    lines = [
        line
        for figure in figures_of("cost").values()
        for axes in figure.axes
        for line in axes.lines
        if line.get_label().startswith("ucbp")
    ]
    assert len({line.get_color() for line in lines}) == 1
    reward = lines_of(figures_of("cost")["reward"].axes[0])
    assert [reward[name].get_linestyle() for name in ("ucbp", "ucbp (no probes)")] == ["-", "--"]
    others = lines_of(figures_of("hostile")["regret"].axes[0])
    assert len({others[name].get_color() for name in HOSTILE}) == len(HOSTILE)


def test_a_sweep_spaced_by_ratios_gets_a_logarithmic_axis():
    assert figures_of("network")["reward"].axes[0].get_xscale() == "log"
    assert figures_of("cost")["reward"].axes[0].get_xscale() == "linear"


@pytest.mark.parametrize("name", ["regret", "channel_use"])
def test_hostile_labels_are_drawn_whole(name):
    drawn = {"".join(text.split()) for text, _ in drawn_texts(figures_of("hostile")[name])}
    assert {r"\$x\$and\$\frac{", "<script>alert(1)</script>", "_hidden", "long" * 40} <= drawn
    assert drawn & {"探测العربية", "[U+63A2][U+6D4B]العربية"}


def test_a_character_that_no_font_has_is_spelt_out(monkeypatch):
    monkeypatch.setattr(canvas, "family_with", lambda character: None)
    assert canvas.drawable("a探\tb", 3) == r"a[U+63A2]\tb"


def test_the_users_settings_neither_change_nor_reach_the_figures():
    def saved(figure, format):
        figure.savefig(file := BytesIO(), format=format)
        return file.getvalue()

    usual = saved(figures_of("one slot")["regret"], "png")
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True, "savefig.dpi": 20}):
        before = matplotlib.rcParams.copy()
        figure = channelsim.figures(results_of("one slot"))["regret"]
        assert saved(figure, "png") == usual
        pdf = saved(figure, "pdf")
        assert matplotlib.rcParams.copy() == before
    assert b"/CIDFontType2" in pdf
    assert b"/Type3" not in pdf


def test_the_airtime_bars_are_the_summary_s_shares():
    summary, axes = results_of("csma").summary, figures_of("csma")["airtime"].axes[0]
    summary = summary.sort_values("policy", ascending=False, kind="stable")
    widths = {bars.get_label(): [bar.get_width() for bar in bars] for bars in axes.containers}
    np.testing.assert_allclose(widths["Probing"], summary.airtime_probing)
    np.testing.assert_allclose(np.add(widths["Data"], widths["Lost data"]), summary.airtime_data)
    np.testing.assert_allclose(np.sum(list(widths.values()), axis=0), 1)


def test_the_timeline_draws_the_frames_of_the_slot_log(tmp_path):
    results = channelsim.run(SCENARIOS["csma"], out=tmp_path, log_slots=True, workers=1, quiet=True)
    origin_s = results.timeline.start_s.min()
    log = rows(results.slots, policy="ucbp", replication=0, network__transmitters=4, packets=1)
    log = log[log.send_s > origin_s]
    bars = {
        bars.get_label(): bars
        for bars in channelsim.figures(results)["timeline"].axes[0].collections
    }
    drawn = {(*path.get_extents().intervalx.round(6),) for path in bars["data"].get_paths()}
    logged = ((log[["send_s", "end_s"]] - origin_s) * 1e3).round(6).itertuples(index=False)
    assert len(log) > 5
    assert set(map(tuple, logged)) <= drawn
    assert len(drawn) <= len(log) + 2 * 3  # On each channel, one may be cut at either end.
