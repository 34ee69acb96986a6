"""Traces as people save them read as a clean file does, or are refused with the key to set."""

import gzip
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pydantic import BaseModel
from trace_tools import LONG, played_db, read, refusal

from channelsim.channels.trace import Trace
from channelsim.core import limits

CLEAN = "time_s,a,b\n0,10.5,-3\n1,12,4.25\n3,11,7\n"
PLAYED = [[10.5, 12, 12, 11, 10.5], [-3, 4.25, 4.25, 7, -3]]


def timed(*stamps, header="time"):
    rows = zip(stamps, ["10.5;-3", "12;4.25", "11;7"], strict=True)
    return f"{header};a;b\n" + "".join(f"{stamp};{cells}\n" for stamp, cells in rows)


AS_CLEAN = {
    "clean": CLEAN,
    "gzip": gzip.compress(CLEAN.encode()),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "aligned": "  time_s   a     b\n  0  10.5  -3\n\n  1    12 4.25 \n  3 \t 11   7\n",
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spaces and decimal commas": CLEAN.replace(",", " ").replace(".", ","),
    "quoted decimal commas": 'time_s,a,b\n0,"10,5",-3\n1,12,"4,25"\n3,11,7\n',
    "title": 'Roof, 2024, "run 3\n\n' + CLEAN,
    "metadata": "Device,7\nRate,1000\n" + CLEAN,
    "comments": "# a, b, c\n" + CLEAN.replace("3,11", "# restarted, again, at, 3\n3,11"),
    "comment under the header": CLEAN.replace("b\n", "b\n# first, second, third\n"),
    "commented header": "# made by hand\n# " + CLEAN.replace(",", " "),
    "empty rows": CLEAN.replace("1,12", "\n,,\n  \n1,12") + ",,\n\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators on data": CLEAN.replace("\n", ",\n").replace("b,", "b"),
    "many trailing separators": CLEAN.replace("\n", ",,,\n"),
    "no last line end": CLEAN.rstrip(),
    "true and false": "time_s,a,b,valid\n0,10.5,-3,True\n1,12,4.25,False\n3,11,7,True\n",
    "dotted stamps": timed("2024.03.15_09.30.59", "2024.03.15_09.31.00", "2024.03.15_09.31.02"),
    "minutes and seconds": timed("59:56.5", "59:57.5", "59:59.5"),
    "stray spaces": " Time_S , a ,b \n0, 10.5 , -3\n1, 12, 4.25\n3, 11, 7\n",
    "unnamed index": ",time_s,a,b\n0,0,10.5,-3\n1,1,12,4.25\n2,3,11,7\n",
    "named index": "#,Sample No,time_s,a,b\n1,7,0,10.5,-3\n2,8,1,12,4.25\n3,9,3,11,7\n",
    "remarks": "time_s,a,b,note\n0,10.5,-3,rain\n1,12,4.25,\n3,11,7,door open\n",
    "any order": "time_s,a,b\n1,12,4.25\n3,11,7\n0,10.5,-3\n",
    "units row": "time,a,b\nms,dB,dB\n0,10.5,-3\n1000,12,4.25\n3000,11,7\n",
    "suffix": timed(5000, 6000, 8000, header="Time (ms)"),
    "epoch": timed(1605520800.001, 1605520801.001, 1605520803.001, header="timestamp"),
    "epoch ns": timed(*(1605520800_000000123 + s * 10**9 for s in (0, 1, 3)), header="t_ns"),
    "iso": timed("2018-02-01T23:59:59", "2018-02-02 00:00:00", "2018-02-02T00:00:02.0"),
    "zones": timed(
        "2024-03-31T01:59:59+01:00", "2024-03-31T03:00:00+02:00", "2024-03-31T01:00:02Z"
    ),
    "day first": timed("31.01.2024 23:59:59", "01.02.2024 00:00:00", "01.02.2024 00:00:02"),
    "month first": timed("1/31/2024 11:59:59 PM", "2/1/2024 12:00:00 AM", "2/1/2024 12:00:02 AM"),
    "month names": timed("31 Jan 2024 23:59:59", "1 Feb 2024 00:00:00", "1 Feb 2024 00:00:02"),
    "one day": timed("01/02/2024 10:00:00", "01/02/2024 10:00:01", "01/02/2024 10:00:03"),
    "times of day": timed("9:59:59,5", "10:00:00,5", "10:00:02,5", header="when"),
    "date and time": timed(
        "2024-01-31;23:59:59", "2024-02-01;00:00:00", "2024-02-01;00:00:02", header="Date;Time"
    ),
    "stamps cut by spaces": timed(
        "2024-01-31 23:59:59", "2024-02-01 00:00:00", "2024-02-01 00:00:02"
    ).replace(";", " "),
    "parquet": pd.DataFrame(
        {"time_s": [0, 1, 3], "a": [10.5, 12, 11], "b": [-3, 4.25, 7]}, index=[9, 4, 7]
    ),
    "parquet dates": pd.DataFrame(
        {"a": [10.5, 12, 11], "b": [-3, 4.25, 7]},
        index=pd.to_datetime([0, 1, 3], unit="s", utc=True),
    ),
}


@pytest.mark.parametrize("form", AS_CLEAN)
def test_reads_as_the_clean_file(form):
    trace = read(AS_CLEAN[form])
    assert trace.names(0) == ["a", "b"]
    assert played_db(trace) == PLAYED


SETTLED = {
    "no header": (CLEAN.split("\n", 1)[1] + "4,10.5,-3\n", "columns", {"time": "1"}),
    "day or month": (
        timed("01/02/2024 23:59:59", "02/02/2024 00:00:00", "02/02/2024 00:00:02"),
        "day_first",
        {"day_first": True},
    ),
    "epoch ms": (
        timed(1605520800000, 1605520801000, 1605520803000),
        "time_unit",
        {"time_unit": "ms"},
    ),
    "two times": (timed("0;7", "1;2", "3;5", header="time;timestamp"), "time", {"time": "Time"}),
    "weather": (
        timed("0;20", "1;19", "3;21", header="time;temp"),
        "columns",
        {"columns": ["A", "b"]},
    ),
    "encoding": (("Température\n" + CLEAN).encode("cp1252"), "encoding", {"encoding": "cp1252"}),
    "two headers": (
        CLEAN.replace("b\n", "b\nsince start,roof,yard\n"),
        "header_row",
        {"header_row": 1},
    ),
    "utf-16": (CLEAN.encode("utf-16"), "encoding", {"encoding": "utf-16"}),
    "mark": (CLEAN.replace("3,11", "2,999,lost\n3,11"), "missing", {"missing": [999, "lost"]}),
}


@pytest.mark.parametrize("form", SETTLED)
def test_a_key_settles_what_is_ambiguous(form):
    content, key, keys = SETTLED[form]
    assert refusal(content).key == key
    assert played_db(read(content, **keys)) == PLAYED


def test_numbered_channels_need_header_row_only_without_a_named_column():
    assert read("time_s,36,40\n0,1.5,2.5\n1,3.5,1.5\n").names(0) == ["36", "40"]
    numbers = "36,40\n1.5,2.5\n3.5,1.5\n"
    assert refusal(numbers).key == "header_row"
    assert read(numbers, header_row=1).names(0) == ["36", "40"]
    assert played_db(read(numbers, header_row=0), 3) == [[36, 1.5, 3.5], [40, 2.5, 1.5]]


def test_numbered_channels_beside_an_index():
    assert read("sample,1,2\n0,5,3\n1,4,2\n2,7,9\n3,2,4\n").names(0) == ["1", "2"]


def test_a_short_line_of_settings_is_no_row():
    trace = read("Rate,1000\n5.5,6.5,7.5\n4.5,3.5,9.5\n", header_row=0)
    assert played_db(trace, 2) == [[5.5, 4.5], [6.5, 3.5], [7.5, 9.5]]


def test_a_parquet_column_of_lists_is_passed_over():
    frame = pd.DataFrame({"a": [5.0, 6.0, 7.0], "csi": [[1], [2], [3]]})
    assert played_db(read(frame, columns="a"), 3) == [[5, 6, 7]]


def test_channels_without_a_header_get_default_names():
    trace = read("My capture\n9.5,2\n3,4\n5,1\n")
    assert trace.names(3) == ["ch3", "ch4"]
    assert played_db(trace, 3) == [[9.5, 3, 5], [2, 4, 1]]
    assert read(CLEAN, name="x").names(0) == ["x0", "x1"]


def test_one_column_with_commas_is_one_number_or_two():
    content = "snr\n1,5\n7,25\n"
    assert refusal(content).key == "decimal"
    assert played_db(read(content, decimal=","), 2) == [[1.5, 7.25]]
    assert played_db(read(content, separator=","), 2) == [[1, 7], [5, 25]]


def test_a_decimal_comma_may_first_show_far_down():
    trace = read("a;b\n" + "1;2\n" * 1999 + "1;4,5\n")
    assert trace.facts()[1] == {"trace_samples": 2000, "trace_mean_db": 2.00125}


def test_missing_cells_hold_and_are_not_counted():
    trace = read("a,b\n,5\n2,127\n\nNaN,n/a\n4,7\n", missing=127, offset_db=10, gaps="hold")
    assert played_db(trace, 4) == [[12, 12, 12, 14], [15, 15, 15, 17]]
    assert trace.facts() == [
        {"trace_samples": 2, "trace_mean_db": 3},
        {"trace_samples": 2, "trace_mean_db": 6},
    ]


def test_long_file_is_filtered_and_its_channels_sorted():
    rows = "0,0,11,5\n0,1,11,99\n1,0.0,9,6\n2,0,11.0,7\n3,0, 9 ,8\n3,2,9,50\n"
    trace = read("time,src,Channel,SNR\n" + rows, where={"src": 0}, **LONG)
    assert trace.names(0) == ["9", "11"]
    assert played_db(trace) == [[6, 6, 6, 8, 6], [5, 5, 7, 7, 5]]


def test_slow_fading_is_not_taken_for_a_counter_or_a_label():
    rows = "".join(f"{n},{9 + np.sin(n / 50)},{9 + np.cos(n / 50)}\n" for n in range(40))
    assert read("time_s,ap,min\n" + rows).names(0) == ["ap", "min"]


def test_a_mark_matches_in_single_precision():
    trace = read(pd.DataFrame({"a": np.float32([1, -99.9, 2])}), missing=-99.9)
    assert trace.facts() == [{"trace_samples": 2, "trace_mean_db": 1.5}]


def test_labels_stay_as_written():
    assert read("channel,snr\nNA,1\n007,2\nch10,3\nch2,4\n", **LONG).names(0) == [
        "ch2",
        "ch10",
        "NA",
        "007",
    ]


def test_repeated_times_in_a_file_written_newest_first():
    content = "time,a\n2,4\n1,3\n1,2\n0,1\n"
    assert played_db(read(content), 3) == [[1, 3, 4]]
    assert played_db(read(content, replay="rows"), 4) == [[1, 2, 3, 4]]
    assert played_db(read(content, time=False), 4) == [[4, 3, 2, 1]]


def table(header, row, rows=24):
    return header + "\n" + "".join(f"{row(n)},{n * 7 % 11}.5\n" for n in range(rows))


REFUSED = [
    (
        table("time,channel,x", lambda n: f"{n},{11 + n % 3}"),
        {},
        "columns",
        "'channel' seems to hold labels",
    ),
    (
        table("time,kanal,x", lambda n: f"{n // 3},{11 + n % 3}"),
        {},
        "columns",
        "'kanal' repeats like channel numbers",
    ),
    (table("time,kanal,x", lambda n: f"{n},{11 + n % 3}"), {}, "columns", "'kanal' repeats like"),
    (
        table("time,ort,x", lambda n: f"{n},{'ab'[n % 2]}"),
        {},
        "where",
        "'ort' seems to name 2 links",
    ),
    (table("zeit,x", lambda n: n / 10), {}, "columns", "'zeit' runs one way"),
    (
        table("time,a,laufnr,x", lambda n: f"{n},3.5,{n + 40}"),
        {},
        "columns",
        "'laufnr' runs one way",
    ),
    (table("kanal,x", lambda n: 11 + n // 12), {}, "columns", "'kanal' repeats"),
    (table("time_s,ok,x", lambda n: f"{n},{n % 5 // 4}"), {}, "columns", "numbers or flags"),
    (
        "t_ms;a\n250;5\n500;7\n750;6\n1.000;9\n1.250;4\n",
        {},
        "decimal",
        "line 5 has '1.0' in column 't_ms', which seems to group",
    ),
    (
        timed("500", "750", "1.250", header="t_ms").replace(".5", "").replace("4.25", "4"),
        {},
        "decimal",
        "line 4 has '1.25' in column 't_ms', which seems to group",
    ),
    (CLEAN.replace("11", "-201"), {}, "missing", "holds -201, which seems to mark"),
    ("rssi,snr\n-70,5\n-71,6\n", {}, "columns", "measure different things"),
    ("a,a\n1,2\n", {}, "columns", "2 columns are named 'a'"),
    (CLEAN, {"columns": ["a", "bb"]}, "columns", "no column 'bb'; did you mean 'b'?"),
    (CLEAN, {"columns": ["time_s", "a"]}, "columns", "'time_s' is used twice"),
    (CLEAN, {"where": {"a": 5}}, "where", "no row is left with a = '5'"),
    (CLEAN, {"encoding": "utf-9"}, "encoding", "cannot be read as utf-9"),
    (CLEAN + "Total,533,8\n", {}, "time", "line 5 has 'Total'"),
    (CLEAN, {"columns": "b..a"}, "columns", "no column 'b..a'"),
    (timed(0, 1, 3e9), {}, "time", "line 4 has '3000000000.0' in column 'time', which is over 73"),
    (timed("1900-01-01", "2024-01-01", "2024-01-02"), {}, "time", "over 73 years"),
    (np.zeros((2, 2, 2)), {"unit": "db"}, "file", "not a table"),
    (np.ones(3), {"unit": "db", "separator": ","}, "separator", "is not text"),
    (CLEAN, {"day_first": True}, "day_first", "holds numbers"),
    ("a\n9\n", {"time_unit": "ms"}, "time", "no time column"),
    ("a\n9\n", {"replay": "time"}, "replay", "no time column"),
    ("Title\n\n" + CLEAN.replace("12", "low"), {}, "missing", "line 5 has 'low' in column 'a'"),
    (CLEAN.replace("10.5", "ca. 10"), {}, "missing", "line 2 has 'ca. 10' in column 'a'"),
    (
        CLEAN.replace("11", "201"),
        {},
        "missing",
        "line 4 has '201.0' in column 'a', which cannot be dB",
    ),
    ("a,b\n1 dB,2\n3 dB,4\n", {}, "missing", "line 2 has '1 dB'"),
    (CLEAN.replace("1,12", ",12"), {}, "time", "line 3 has nothing in column 'time_s'"),
    (CLEAN + "4,1,2\n5,1,5,2\n6,1,2\n", {}, "separator", "line 6 has more cells"),
    (CLEAN + "4,1,2\n5,1,5,2,5\n6,1,2\n", {}, "separator", "line 6 has more cells"),
    (
        CLEAN.replace("10.5,-3", "10,5,-3,0"),
        {"header_row": 1},
        "separator",
        "line 2 has more cells",
    ),
    ("a,b\n1,5,2,5\n3,5,4,5\n", {}, "header_row", "line 1 has 2 cells, and the rows 4"),
    ("a b c\n1 2 3\n4 6\n7 8 9\n3 2 1\n", {}, "separator", "line 3 lacks a cell"),
    ("a;b\n1,5;2,5\n3,5;4.5\n1,5;2,5\n", {}, "decimal", "line 3 has '4.5'"),
    (timed("23:59:58", "23:59:59", "00:00:01"), {}, "time", "line 4 has '00:00:01'"),
    (timed("2024-01-01", "2024-01-02", "today"), {}, "time", "line 4 has 'today'"),
    (timed(45361.25, 45361.5, 45362, header="date"), {}, "time_unit", "may not be seconds"),
    ("channel,snr\na,1\n,2\n", LONG, "channel", "line 3 has nothing in column 'channel'"),
    ("", {}, "file", "no rows of numbers"),
    (gzip.compress(CLEAN.encode())[:-12], {}, "file", "is damaged"),
    (b"PAR1 and no more", {}, "file", "is damaged"),
    (CLEAN, {"file": "other.csv"}, "file", "no such file"),
]


@pytest.mark.parametrize(("content", "keys", "key", "cause"), REFUSED, ids=[r[3] for r in REFUSED])
def test_refusal_names_file_cause_and_key(content, keys, key, cause):
    error = refusal(content, **keys)
    assert error.key == key
    assert error.problem.startswith(keys.get("file", "t.csv") + ": ")
    assert cause in error.problem


@pytest.mark.parametrize(
    ("limit", "value", "content", "cause"),
    [
        ("TRACE_BYTES", 20, CLEAN, "over 20 bytes"),
        ("TRACE_BYTES", 200, gzip.compress(b"a\n" + b"1\n" * 1000, mtime=0), "over 200 bytes"),
        ("TRACE_CELLS", 8, CLEAN, "over 8 cells"),
        ("TRACE_CELLS", 8, AS_CLEAN["parquet"], "over 8 cells"),
        ("JOINT_CHANNELS", 1, CLEAN, "over 1 channels"),
    ],
)
def test_limits(monkeypatch, limit, value, content, cause):
    monkeypatch.setattr(limits, limit, value)
    assert cause in refusal(content).problem


def test_a_sweep_shares_one_reading_that_needs_no_disk(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text(table("time,a,b", lambda n: f"{n},{n % 7 / 2}", rows=5000))
    points = [Trace(file=str(path), offset_db=offset) for offset in range(20)]
    pickled = pickle.dumps(points)
    assert len(pickled) < 1.1 * len(pickle.dumps(points[0]))
    path.unlink()
    assert played_db(pickle.loads(pickled)[10], 2) == [[10, 10.5], [10.5, 17.5]]


def test_digest_and_equality_follow_the_data(tmp_path):
    path = tmp_path / "t.csv"
    path.write_text(CLEAN)
    first = Trace(file=str(path), missing=127, where={"time_s": [0, 1]}, time=False)
    keys = first.model_dump(mode="json", exclude_none=True)
    assert Trace(**keys) == first == pickle.loads(pickle.dumps(first))
    path.write_text(CLEAN.replace("12", "12.5"))
    assert Trace(**keys) != first
    assert Trace(**keys).content_digest() != first.content_digest()


def test_an_entry_placed_in_a_scenario_keeps_its_data():
    class Parent(BaseModel):
        entry: Trace

    assert played_db(Parent(entry=read(CLEAN)).entry) == PLAYED


def test_pandas_waits_until_a_trace_is_read():
    code = "import sys, channelsim.channels.trace; sys.exit('pandas' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
