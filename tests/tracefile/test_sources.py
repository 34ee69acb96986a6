"""Data in memory, NumPy and MATLAB files and workbooks, against the same numbers as text."""

import pickle
import struct
from datetime import date, datetime, time, timedelta
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy.io import savemat
from tools import run, scenario
from trace_tools import read

import channelsim
from channelsim import InputError
from channelsim.core import limits

SNR_DB = np.random.default_rng(0).normal([12, 15, 9], 4, (40, 3)).round(9)
GAINS = np.random.default_rng(1).normal(size=(40, 3, 2)) @ [1, 1j]
WIDE = pd.DataFrame(SNR_DB, columns=[*"abc"])
TIMED = WIDE.set_axis(pd.Index(np.arange(40) / 1000, name="time_s"))
START = datetime(2024, 1, 31, 23, 59, 40)


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def tables(**keys):
    return scenario({"model": "trace", **keys}, slots=200, replications=2)


def entry(**keys):
    return channelsim.load_scenario(tables(replay="rows", **keys)).channels[0]


def assert_reads_as(text, trace, **keys):
    """The digest covers the names, the times and every bit of the values."""
    assert trace.content_digest() == read(text, **keys).content_digest()


def as_text(array):
    return pd.DataFrame(array).to_csv(header=False, index=False)


def npz(**arrays):
    np.savez_compressed("t.npz", **arrays)
    return "t.npz"


def npy(array):
    np.save("t.npy", array)
    return "t.npy"


def mat(**arrays):
    savemat("t.mat", arrays, do_compression=True)
    return "t.mat"


def xlsx(**sheets):
    book = openpyxl.Workbook()  # Its first sheet stays empty.
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save("t.xlsx")
    return "t.xlsx"


def saved(name, content):
    Path(name).write_bytes(content)
    return name


def rows_of(frame):
    return [list(frame), *frame.to_numpy().tolist()]


ARRAYS = {
    "data": lambda array: {"data": array},
    "npy": lambda array: {"file": npy(array)},
    "npz": lambda array: {"file": npz(snr=array)},
    "mat": lambda array: {"file": mat(snr=array)},
}


@pytest.mark.parametrize("source", ARRAYS.values(), ids=ARRAYS)
def test_an_array_reads_as_its_text(source):
    for array in SNR_DB, SNR_DB.astype(">f8"), np.asfortranarray(SNR_DB), SNR_DB[:, 0]:
        assert_reads_as(as_text(array), entry(**source(array), unit="db"))
    assert_reads_as(as_text(SNR_DB), entry(**source(SNR_DB.T), unit="db", transpose=True))
    with pytest.raises(InputError, match=r"transpose: .* 3 rows of 40 cells"):
        entry(**source(SNR_DB.T), unit="db")
    with pytest.raises(InputError, match=r"shape \(10, 4, 3\)"):
        entry(**source(SNR_DB.reshape(10, 4, 3)), unit="db")


@pytest.mark.parametrize("source", ARRAYS.values(), ids=ARRAYS)
def test_complex_gains(source):
    trace = entry(**source(GAINS), unit="amplitude")
    means_db = [channel["trace_mean_db"] for channel in trace.facts()]
    assert means_db == pytest.approx(10 * np.log10(GAINS.real**2 + GAINS.imag**2).mean(axis=0))
    assert_reads_as(as_text(GAINS), trace, unit="amplitude")
    for unit in None, "db", "power":
        with pytest.raises(InputError, match=r'unit: .*complex numbers.*"amplitude"'):
            entry(**source(GAINS), unit=unit)


@pytest.mark.parametrize("shape", [(1, 40), (40, 1), (1, 1, 40)])
def test_a_matlab_vector_is_one_channel(shape):
    trace = entry(file=mat(snr=SNR_DB[:, 0].reshape(shape)), unit="db")
    assert_reads_as(as_text(SNR_DB[:, 0]), trace)


def test_a_matrix_is_read_from_beside_a_matlab_object():
    def element(kind, content):
        return struct.pack("<II", kind, len(content)) + content + bytes(-len(content) % 8)

    # As MATLAB writes a table: the class 17, three names, and a matrix that refers to the contents.
    names = b"".join(element(1, name) for name in (b"log", b"MCOS", b"table"))
    savemat("t.mat", {"ids": np.ones((6, 1), np.uint32)})
    table = element(
        14, element(6, struct.pack("<II", 17, 0)) + names + Path("t.mat").read_bytes()[128:]
    )
    saved("t.mat", Path(mat(snr=SNR_DB)).read_bytes() + table)
    assert_reads_as(as_text(SNR_DB), entry(file="t.mat", array="snr", unit="db"))
    with pytest.raises(InputError, match=r"'log' is .* a table"):
        entry(file="t.mat", array="log", unit="db")


def test_lists_flags_masks_and_records():
    assert_reads_as(as_text(1 * (SNR_DB > 9)), entry(data=SNR_DB > 9, unit="flag"), unit="flag")
    assert_reads_as(as_text(SNR_DB), entry(data=SNR_DB.tolist()))
    assert_reads_as(as_text(SNR_DB), entry(data=list(SNR_DB.T), transpose=True))
    gaps = np.where(SNR_DB > 20, np.nan, SNR_DB)
    assert_reads_as(as_text(gaps), entry(data=np.ma.masked_greater(SNR_DB, 20)))
    for data in WIDE.to_records(index=False), {name: WIDE[name].to_numpy() for name in WIDE}:
        assert_reads_as(WIDE.to_csv(index=False), entry(data=data))


FRAMES = {
    "named index": TIMED,
    "series": TIMED.a,
    "dates": WIDE.set_axis(pd.date_range(START, periods=40, freq="ms", tz="CET")),
    "durations": WIDE.set_axis(pd.to_timedelta(np.arange(40), "ms")),
    "nullable": TIMED.convert_dtypes(),
    "objects": TIMED.astype(object),
}


@pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
def test_a_frame_reads_as_its_text(frame):
    assert_reads_as((TIMED if frame.ndim == 2 else frame).to_csv(), entry(data=frame))


def test_filtered_long_turned_and_complex_frames():
    kept = WIDE[WIDE.a > 10]
    assert_reads_as(kept.to_csv(index=False), entry(data=kept))
    assert_reads_as(TIMED.to_csv(), entry(data=TIMED.assign(csi=list(GAINS))))
    assert_reads_as(TIMED.to_csv(), entry(data=TIMED.T, transpose=True))
    long, keys = TIMED.melt(ignore_index=False), {"channel": "variable", "value": "value"}
    assert_reads_as(
        long.to_csv(), entry(data=long.astype({"variable": "category"}), **keys), **keys
    )
    gains = pd.DataFrame(GAINS, TIMED.index, [*"abc"])
    assert_reads_as(gains.to_csv(), entry(data=gains, unit="amplitude"), unit="amplitude")
    assert_reads_as(TIMED.to_csv(), entry(data=TIMED.assign(h=GAINS[:, 0]), columns="a..c"))


def test_a_study_of_data_equals_one_of_its_file_and_says_what_it_used():
    TIMED.to_csv("t.csv")
    results = run(tables(data=TIMED), out="out", workers=2)
    pd.testing.assert_frame_equal(results.summary, run(tables(file="t.csv")).summary)
    manifest = channelsim.load_results("out").manifest
    name = manifest["scenario"]["channels"][0]["data"]
    assert name.startswith("data frame ")
    assert any(f"{name} was read as a wide table" in line for line in manifest["notes"])
    assert run(tables(data=TIMED.copy()), out="out").manifest["hash"] == manifest["hash"]
    changed = TIMED.copy()
    changed.iloc[20, 1] += 1e-9
    with pytest.raises(InputError, match="another scenario"):
        run(tables(data=changed), out="out")


@pytest.mark.parametrize("original", [SNR_DB, WIDE], ids=["array", "frame"])
def test_a_later_change_to_the_data_does_not_reach_a_loaded_scenario(original):
    data = original.copy()
    loaded = channelsim.load_scenario(tables(data=data), set={"sweep.channels.unit": ["db"]})
    data[:] = data + 5
    again = channelsim.load_scenario(loaded, set={"channels.missing": [127]})
    assert again.channels[0].content_digest() == entry(data=original).content_digest()
    assert again.channels[0].content_digest() != entry(data=data).content_digest()


def test_data_can_be_set_and_swept():
    swept = run(tables(), set={"sweep.channels.data": [SNR_DB, SNR_DB + 6]}).summary
    assert swept["channels.data"].str.fullmatch(r"array \w{12} \(40 x 3\)").all()
    alone = run(tables(data=SNR_DB), set={"channels.data": SNR_DB + 6}).summary
    assert swept.reward[0] < swept.reward[1] == alone.reward[0]


def test_data_can_be_paired_with_other_keys_and_chosen_again():
    columns = {name: WIDE[name].to_numpy() + 6 for name in WIDE}
    rows = [(WIDE.columns[:2], WIDE, 0), (WIDE.columns[1:], columns, 2)]
    sweep = {("channels.columns", "channels.data", "probe.cost"): rows}
    results = run(tables() | {"sweep": sweep})
    summary = results.summary
    assert summary["channels.columns"].tolist() == ['["a", "b"]', '["b", "c"]']
    assert summary["channels.data"].str.fullmatch(r"data frame \w{12} \(40 x 3\)").all()
    alone = run(tables(data=WIDE + 6, columns=["b", "c"]), set={"probe.cost": 2}).summary
    assert summary.reward[1] == alone.reward[0]
    first = results.to_latex("reward", where={"probe.cost": 0})
    for wanted in WIDE, [WIDE], summary["channels.data"][:1]:
        assert results.to_latex("reward", where={"channels.data": wanted}) == first


def test_a_plug_in_s_own_key_data_gets_a_list():
    class Steady:
        def __init__(self, rng, data):
            self.level_db = data[0]

        def snr_db(self, times_s):
            return np.full(len(times_s), self.level_db)

    own = scenario({"model": Steady, "data": np.arange(2)})
    assert channelsim.load_scenario(own).channels[0].data == [0, 1]
    assert channelsim.load_scenario(own, {"channels.data": np.ones(1)}).channels[0].data == [1]


def test_several_arrays_or_sheets_are_named_with_the_key_that_picks_one():
    several = {"first": -SNR_DB, "snr": SNR_DB}
    book = xlsx(**{name: array.tolist() for name, array in several.items()})
    for file, key in (npz(**several), "array"), (mat(**several), "array"), (book, "sheet"):
        for keys in {}, {key: "third"}:
            with pytest.raises(InputError, match=f"set {key} to one of 'first', 'snr'$"):
                entry(file=file, unit="db", **keys)
        assert_reads_as(as_text(SNR_DB), entry(file=file, unit="db", **{key: "SNR"}))


def test_a_sheet_as_people_lay_it_out():
    header, *rows = rows_of(TIMED.reset_index())
    laid_out = [["Office, 2nd\nfloor"], [], header, ["s", *["dB"] * 3], *rows[:9], [], *rows[9:]]
    for sheet in [header, *rows], laid_out, [[], *([None, None, *row] for row in laid_out)]:
        assert_reads_as(TIMED.to_csv(), entry(file=xlsx(log=sheet)))
    turned = zip(header, *rows, strict=True)
    assert_reads_as(TIMED.to_csv(), entry(file=xlsx(log=turned), transpose=True))


CLOCKS = {
    "stamps": (["When"], lambda n: [START + timedelta(seconds=n)], 1),
    "days": (["Day"], lambda n: [date(2024, 1, 31) + timedelta(days=n)], 86_400),
    "times of day": (["Time"], lambda n: [time(9, n)], 60),
    "durations": (["Elapsed"], lambda n: [timedelta(hours=n)], 3600),
    "pairs": (["Date", "Time"], lambda n: [date(2024, 1, 1 + n // 24), time(n % 24)], 3600),
}


@pytest.mark.parametrize(("names", "cells", "step_s"), CLOCKS.values(), ids=CLOCKS)
def test_dates_in_cells(names, cells, step_s):
    rows = [[*cells(n), n * 7 % 11 + 0.5] for n in range(40)]
    text = "time_s,snr\n" + "".join(f"{n * step_s},{row[-1]}\n" for n, row in enumerate(rows))
    assert_reads_as(text, entry(file=xlsx(log=[[*names, "snr"], *rows])))


class Unpickled:
    def __reduce__(self):
        return Path("unpickled").touch, ()


V73 = b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM" + bytes(384)
REFUSED = {
    "file: .*objects": lambda: {"file": npy(np.array([Unpickled()]))},
    "file: .*Object arrays": lambda: {"file": npz(a=np.array([Unpickled()]))},
    "cannot be read as UTF-8": lambda: {"file": saved("t.npy", pickle.dumps(Unpickled()))},
    "v7.3.*-v7": lambda: {"file": saved("t.mat", V73)},
    "'log' is a struct": lambda: {"file": mat(log={"snr": SNR_DB})},
    "unit: .*MATLAB array": lambda: {"file": mat(snr=SNR_DB)},
    "old .xls workbook": lambda: {"file": saved("t.xls", b"\xd0\xcf\x11\xe0" + bytes(99))},
    "has no rows": lambda: {"file": xlsx()},
    "row 3 has '#DIV/0!'": lambda: {"file": xlsx(log=[["snr"], [1.5], ["#DIV/0!"], [2.5], [4]])},
    "line 5 has more cells.*beside the table": lambda: {
        "file": xlsx(log=[*rows_of(WIDE[:3]), [1, 2, 3, None, "door opened"], *SNR_DB.tolist()])
    },
    "sheet: .*is not a workbook": lambda: {"data": WIDE, "sheet": "log"},
    "array: .*is not a .npz": lambda: {"file": npy(SNR_DB), "array": "snr"},
    "data: takes the place of file": lambda: {"data": WIDE, "file": "t.csv"},
    "file: is missing": dict,
    "data: .*goes in file": lambda: {"data": "t.csv"},
    "data: must be an array": lambda: {"data": [[1, 2], [3]]},
    "data: .*has no rows": lambda: {"data": np.zeros((0, 3))},
    "unit: .*linear": lambda: {"data": abs(GAINS) ** 2},
    "over 256 channels": lambda: {"data": np.ones((2, 10**5)), "transpose": False},
}


@pytest.mark.parametrize("cause", REFUSED)
def test_refusals(cause):
    with pytest.raises(InputError, match=cause):
        entry(**REFUSED[cause]())
    assert not Path("unpickled").exists()


def test_a_cut_file_is_refused():
    for name in npy(SNR_DB), npz(a=SNR_DB), mat(a=SNR_DB), xlsx(a=rows_of(WIDE)):
        whole = Path(name).read_bytes()
        for size in 10, 126, 140, len(whole) // 2, len(whole) - 9:
            with pytest.raises(InputError):
                entry(file=saved(name, whole[:size]), unit="db")


def test_limits(monkeypatch):
    zeros = np.zeros((2000, 3))  # Small files, which grow when they are read.
    monkeypatch.setattr(limits, "TRACE_CELLS", 100)
    for keys in *(source(zeros) for source in ARRAYS.values()), {"file": xlsx(a=rows_of(WIDE))}:
        with pytest.raises(InputError, match="over 100 cells"):
            entry(**keys, unit="db")
    monkeypatch.setattr(limits, "TRACE_BYTES", 10_000)
    for name in "t.npz", "t.xlsx":
        with pytest.raises(InputError, match="over 10,000 bytes"):
            entry(file=name, unit="db")
