"""A file that could be misread is refused by cause and key, and the key gives the right values."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from tools import WIFI_RATES, rayleigh, run, scenario
from trace_tools import LONG, played_db, read, refusal

import channelsim
from channelsim.channels.base import Timing
from channelsim.core.errors import BadKeyError, InputError

OUT = -math.inf


def text(rows, header=None, cell="{}"):
    lines = [",".join(map(cell.format, row)) + "\n" for row in rows]
    return "".join([f"{header}\n"] * bool(header) + lines)


def means_db(trace):
    return [fact["trace_mean_db"] for fact in trace.facts()]


def assert_refused(content, key, cause, **keys):
    error = refusal(content, **keys)
    assert error.key == key
    assert cause in error.problem
    assert key in error.problem


def rician_power(shape, k_factor=0, seed=0):
    scatter = np.random.default_rng(seed).normal(size=(*shape, 2)) @ [1, 1j] / math.sqrt(2)
    return abs(math.sqrt(k_factor) + scatter) ** 2 / (k_factor + 1)


@pytest.mark.parametrize("mean_power", [1e-9, 0.1, 1, 10, 1000])
@pytest.mark.parametrize(("unit", "exponent"), [("power", 1), ("amplitude", 0.5)])
def test_linear_values(mean_power, unit, exponent):
    power = mean_power * rician_power((300, 3))
    content = text(power**exponent, "a,b,c")
    assert_refused(content, "unit", "linear")
    trace = read(content, unit=unit, offset_db=7)
    assert means_db(trace) == pytest.approx(10 * np.log10(power).mean(axis=0))


def test_a_name_may_show_that_values_are_linear_and_the_default_unit_settles_it():
    content = "% time\tIMSI\tsinrLinear\n0.201\t1\t10\n0.202\t2\t100\n0.221\t1\t1\n"
    keys = {"channel": "IMSI", "value": "sinrLinear"}
    assert_refused(content, "unit", "linear", **keys)
    assert means_db(read(content, unit="power", **keys)) == pytest.approx([5, 20])
    assert means_db(read(content, unit="db", **keys)) == [5.5, 100]


def test_no_power_is_an_outage_and_less_is_refused():
    assert played_db(read("a\n10\n0\n100\n", unit="power"), 3) == [[10, OUT, 20]]
    assert "line 3 has '-1'" in refusal("a\n10\n-1\n", unit="power").problem
    assert means_db(read("a\n10\n-1\n", unit="power", missing=-1)) == [10]


@pytest.mark.parametrize("cells", ["6+8j,-0.6-0.8j", "6+8i,1i", "(6+8j),(1e0+0j)"])
def test_complex_values(cells):
    content = f"a,b\n{cells}\n{cells}\n"
    assert_refused(content, "unit", "complex")
    assert means_db(read(content, unit="amplitude")) == pytest.approx([20, 0])


def test_numpy_arrays():
    power = np.array([[1, 10], [100, 1000], [1e4, 10]])
    assert_refused(power, "unit", "NumPy")
    assert means_db(read(power, unit="power")) == pytest.approx([20, 50 / 3])
    assert means_db(read(power, unit="power", transpose=True)) == pytest.approx([5, 25, 25])
    assert means_db(read(np.array([6 + 8j, 100]), unit="amplitude")) == pytest.approx([30])


def test_flags():
    content = "index,channel0,channel1\n1,1,0\n2,0,0\n3,1,1\n"
    assert_refused(content, "unit", "only 0 and 1")
    played = [[20, OUT, 20], [OUT, OUT, 20]]
    assert played_db(read(content, unit="flag", offset_db=20), 3) == played
    truths = pd.DataFrame({"a": [True, False, True], "b": [False, False, True]})
    assert played_db(read(truths, columns="a..b", unit="flag", offset_db=20), 3) == played
    assert played_db(read(content, unit="db"), 3) == [[1, 0, 1], [0, 0, 1]]
    assert "which is no flag" in refusal("a\n1\n2\n", unit="flag").problem


@pytest.mark.parametrize("mark", [127, -128, 0, -1, 100, -120, -200, -255])
def test_marks_for_not_heard(mark):
    levels = [-78, -80, mark, -79, -81, -78, -80, mark, -79, -81]
    content = text(zip(levels, [-60, -62, -61, -60, -62] * 2, strict=True), "a,b")
    assert_refused(content, "missing", f"holds {mark},")
    assert read(content, missing=mark).facts()[0] == {"trace_samples": 8, "trace_mean_db": -79.5}
    assert means_db(read(content, missing=[]))[0] == pytest.approx((2 * mark - 636) / 10)


def test_a_channel_that_holds_only_a_mark():
    assert_refused("a,b\n0,-70\n0,-72\n0,-71\n", "missing", "holds 0,")


def test_gaps_over_a_fifth_of_a_channel_s_cells():
    def content(gaps):
        rows = [("a", "" if 0 < n <= gaps else 10 + n) for n in range(10)]
        return text(rows + [("b", 5 + n % 3) for n in range(90)], "channel,snr")

    assert played_db(read(content(2), **LONG))[0] == [10, 10, 10, 13, 14]
    assert_refused(content(3), "gaps", "channel 'a' lacks 3 of 10", **LONG)
    assert played_db(read(content(3), gaps="hold", **LONG))[0] == [10, 10, 10, 10, 14]
    outages = read(content(3), gaps="outage", **LONG)
    assert played_db(outages)[0] == [10, OUT, OUT, OUT, 14]
    assert outages.facts()[0] == {"trace_samples": 7, "trace_mean_db": pytest.approx(109 / 7)}


K7 = """{"location": "made up", "channels": [11], "node_count": 2}
datetime,src,dst,channel,mean_rssi,pdr,tx_count
2024-03-05T10:00:00,0,1,11,-70,1.0,100
2024-03-05T10:00:01,0,1,11,,0.0,100
2024-03-05T10:00:02,0,1,11,,0,100
2024-03-05T10:00:03,0,1,11,-80,0.4,100
2024-03-05T10:00:04,0,1,11,,0.5,100
"""


@pytest.mark.parametrize(
    "keys", [{"channel": "channel", "value": "mean_rssi"}, {"columns": "mean_rssi"}]
)
def test_a_lost_link_of_a_k7_file_is_an_outage(keys):
    trace = read(K7, offset_db=100, **keys)
    assert played_db(trace) == [[30, OUT, OUT, 20, 20]]
    assert means_db(trace) == [-75]
    assert "Outages in t.csv (2) give no rate" in trace.notes(Timing(1.0, slots=5), 1)[1]
    assert played_db(read(K7, offset_db=100, gaps="hold", **keys)) == [[30, 30, 30, 20, 20]]


@pytest.fixture
def with_outages(tmp_path):
    path = tmp_path / "outages.csv"
    path.write_text("a,b,dead\n" + "40,,\n,40,\n40,,\n40,,\n" * 10)
    entry = {"model": "trace", "file": str(path), "columns": "a..dead", "gaps": "outage"}
    return scenario(entry, slots=40, policy={"name": "fixed", "channel": "a"})


def test_outages_in_an_analysis(with_outages):
    channels = json.loads(json.dumps(channelsim.analyze(with_outages), allow_nan=False))["channels"]
    rates = WIFI_RATES[-1] * np.array([0.75, 0.25, 0])
    assert [channel["mean_rate"] for channel in channels] == pytest.approx(rates)
    assert [channel["trace_mean_db"] for channel in channels] == [40, 40, None]


def test_outages_in_a_run_and_its_report(with_outages, tmp_path):
    results = run(with_outages, out=tmp_path / "out", report=True)
    assert results.summary["reward"].iloc[0] == pytest.approx(0.75 * WIFI_RATES[-1])
    assert "Outages in" in (tmp_path / "out" / "report.html").read_text("utf-8")


@pytest.mark.parametrize("name", ["again.csv", "again.parquet"])
def test_outages_survive_an_export(with_outages, tmp_path, name):
    channelsim.export(with_outages, tmp_path / name)
    trace = read((tmp_path / name).read_bytes())
    assert played_db(trace, 3, 1e-3) == [[40, OUT, 40], [OUT, 40, OUT], [OUT] * 3]


def test_an_event_cannot_give_a_mean_to_a_channel_that_is_never_heard(with_outages):
    events = [{"at_s": 0.01, "channel": "dead", "mean_snr_db": 10}]
    with pytest.raises(InputError, match=r"events\[0\].mean_snr_db"):
        channelsim.load_scenario(with_outages | {"events": events})


@pytest.mark.parametrize("first_cells", ["aa00bb11cc22,-90", "11,lost"])
def test_a_first_row_unlike_the_others_is_not_lost(first_cells):
    content = f"0.5,{first_cells}\n" + text((n, 11 + n % 3, -70 - n % 4) for n in range(1, 13))
    keys = {"time": "1", "channel": "2", "value": "3", "missing": "lost"}
    if "lost" not in first_cells:
        assert_refused(content, "header_row", "line 1 may be names or data", **keys)
    trace = read(content, header_row=0, **keys)
    assert "over 11.5 s" in trace.notes(Timing(1.0, slots=5), 1)[0]


def test_a_row_for_each_channel():
    values = np.arange(3)[:, None] * 7.5 + np.tile([9, 7, 8, 11, 5], 4)
    assert_refused(text(values), "transpose", "has 3 rows of 20 cells")
    assert played_db(read(text(values), transpose=True), 20) == values.tolist()
    assert read(text(values), transpose=False).size == 20
    named = text([name, *row] for name, row in zip("xyz", values, strict=True))
    assert_refused(named, "transpose", "has 3 rows")
    assert read(named, transpose=True).names(0) == ["x", "y", "z"]


def test_a_single_line():
    line = "-80,-79,-81,-78" + ",-80,-79,-81,-78" * 74
    assert_refused(line, "transpose", "is a single line")
    assert read(line, transpose=True).facts() == [{"trace_samples": 300, "trace_mean_db": -79.5}]


@pytest.mark.parametrize(
    ("name", "labels"),
    [("dst", (1, 2)), ("freq_mhz", (868.1, 868.3)), ("peer", ("a0:01", "a0:02")), ("ziel", (1, 2))],
)
def test_links_pooled_in_one_channel(name, labels):
    links = list(zip(labels, (30, 10), strict=True))
    rows = [(label, c, db + c) for _ in range(5) for label, db in links for c in (1, 2)]
    content = text(rows, f"{name},channel,snr")
    assert_refused(content, "where", f"'{name}' seems to name 2 links", **LONG)
    assert_refused(content, "where", "seems to name 2", columns="snr", where={"channel": 1})
    assert means_db(read(content, where={name: labels[0]}, **LONG)) == [31, 32]
    assert means_db(read(content, where={name: "*"}, **LONG)) == [21, 22]


def test_links_that_were_each_measured_once():
    rows = [(dst, channel, 10 + dst) for dst in range(4) for channel in (11, 12)]
    assert_refused(text(rows, "dst,channel,snr"), "where", "'dst' seems to name 4", **LONG)


def test_counters_and_settings_pool_nothing():
    rows = [(n, 7 + n // 6, c, c * 9, 10 + c) for n in range(12) for c in (1, 2)]
    assert means_db(read(text(rows, "msg_id,sf,channel,freq,snr"), **LONG)) == [11, 12]


@pytest.mark.parametrize(
    "times",
    [
        [(2**32 - 5500 + 1000 * n) % 2**32 for n in range(12)],
        [(2**16 - 10_500 + 1000 * n) % 2**16 for n in range(12)],
        [1000 * (n % 6) for n in range(12)],
        [1000 * (-n % 6) + 7 for n in range(1, 13)],
    ],
    ids=["wraps", "wraps at the end", "restarts", "newest first"],
)
def test_a_clock_that_falls(times):
    levels = list(range(40, 28, -1))
    content = text(zip(times, levels, strict=True), "time_us,snr")
    assert_refused(content, "time", "wraps or restarts")
    assert played_db(read(content, time=False), 12) == [levels]
    time_of = dict(zip(levels, times, strict=True))
    (played,) = played_db(read(content, sort_by_time=True, replay="rows"), 12)
    assert [time_of[level] for level in played] == sorted(times)


@pytest.mark.parametrize("spell", ["{}".format, "2024-03-01 10:00:{:04.1f}".format])
def test_a_clock_that_goes_over_the_same_times_again(spell):
    def content(times):
        return text(((spell(time), 10 + n % 7) for n, time in enumerate(times)), "time,snr")

    assert_refused(content([*range(40), *np.arange(30.5, 50)]), "time", "line 42 has")
    blocks_out_of_order = read(content([*range(30), *range(40, 50), *range(30, 40)]))
    assert blocks_out_of_order.facts()[0]["trace_samples"] == 50


def test_channels_one_after_another_and_a_late_row_are_no_restart():
    rows = [(t, c, 10 + t) for c in "ab" for t in (0, 1, 2, 4, 3, 5, 6)]
    assert played_db(read(text(rows, "time,channel,snr"), **LONG)) == [[10, 11, 12, 13, 14]] * 2


@pytest.mark.parametrize("name", ["ms", "us", "t", "sec"])
def test_a_channel_named_like_a_time(name):
    values = [[19.5, 11.5], [18.5, 13.5], [20.5, 9.5], [17.5, 12.5], [19.0, 14.0]]
    content = text(values, f"bs,{name}")
    assert_refused(content, "time", "does not run like a clock")
    for keys in ({"time": False}, {"columns": ["bs", name]}):
        assert played_db(read(content, **keys)) == np.transpose(values).tolist()


@pytest.mark.parametrize("last", ["4,-70.5,-8", "4,-70.5,-", "4,-70.5,", "4,-7"])
def test_a_cut_last_line(last):
    content = "time,a,b\n0,-70.5,-83.5\n1,-71.5,-85.5\n2,-70.5,-84.5\n3,-71.5,-82.5\n" + last
    assert_refused(content, "last_line", "seems to be cut")
    assert means_db(read(content, last_line="drop")) == [-71, -84]
    assert read(content, last_line="keep").facts()[0]["trace_samples"] == 5


def test_one_strong_channel_does_not_hide_dbm():
    with pytest.raises(BadKeyError, match="the values seem to be dBm"):
        read("a,b\n-32,-72\n-33,-70\n-31,-75\n").check(Timing(1.0, slots=10))


@pytest.mark.parametrize(("header", "level"), [("a", -62), ("rssi", -25)])
def test_dbm_needs_an_offset(header, level):
    content = f"{header}\n{level}\n{level - 3}\n{level - 1}\n"
    with pytest.raises(BadKeyError, match=r"offset_db: t\.csv: the values seem to be dBm"):
        read(content).check(Timing(1.0, slots=10))
    settled = read(content, offset_db=0)
    settled.check(Timing(1.0, slots=10))
    assert "far below the noise" in settled.notes(Timing(1.0, slots=10), 1)[1]


@pytest.mark.parametrize(
    ("columns", "names"), [("b..d", "bcd"), (["d", "a:b"], "dab"), ("a-c", ["a-c"])]
)
def test_ranges_of_columns(columns, names):
    assert read("a,b,c,d,a-c\n5,6,7,8,9\n6,5,9,7,8\n", columns=columns).names(0) == list(names)


CLEAN_DB = {
    "calm": lambda shape: np.random.default_rng(1).normal(0, 0.3, shape),
    "shadowed": lambda shape: np.random.default_rng(2).normal(0, 8, shape),
    "rayleigh": lambda shape: 10 * np.log10(rician_power(shape)),
    "rician": lambda shape: 10 * np.log10(rician_power(shape, k_factor=8)),
}


@pytest.mark.parametrize("fading", CLEAN_DB)
@pytest.mark.parametrize("cell", ["{:.0f}", "{:.2f}"])
def test_clean_files_need_no_key(fading, cell):
    for mean_db in (-15, 2, 10, 40):
        for rows in (4, 20, 500):
            values = mean_db + CLEAN_DB[fading]((rows, 3))
            trace = read(text(values, "a,b,c", cell).rstrip())
            trace.check(Timing(1.0, slots=10))
            assert means_db(trace) == pytest.approx(values.round(int(cell[3])).mean(axis=0))


def test_an_export_needs_no_key(tmp_path):
    chain = {"model": "markov", "snr_db": [0, 10], "transitions": [[0.9, 0.1], [0.1, 0.9]]}
    tables = scenario(chain | {"name": "wifi"}, rayleigh(-10, name="lte"))
    channelsim.export(tables, tmp_path / "out.csv")
    saved = pd.read_csv(tmp_path / "out.csv")[["wifi", "lte"]]
    assert means_db(read((tmp_path / "out.csv").read_bytes())) == pytest.approx(list(saved.mean()))
