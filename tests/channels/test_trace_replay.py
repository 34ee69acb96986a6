"""What each replay plays, and that its distribution agrees with that."""

from collections import Counter

import numpy as np
import pytest
from trace_tools import LONG, read

from channelsim.channels.base import Realisation, Timing
from channelsim.core.errors import BadKeyError

UNEVEN = "time_ms,a,b\n0,1,5\n2,2,6\n4,3,\n10,4,8\n"
IN_TURN = "time_ms,channel,snr\n0,a,1\n1,b,5\n2,a,2\n4,b,6\n7,a,3\n"
MILLISECOND = Timing(1e-3)
FIRST = Realisation(0)


def play(trace, blocks, timing=MILLISECOND, realisation=FIRST):
    """Linear SNR, a row a channel, and below them the stale rows if there is an age."""
    source, parts = trace.open(timing, realisation), []
    for slots in blocks:
        snr, stale = np.empty((2, trace.size, slots))
        source.fill(snr, stale if timing.age_s else None)
        parts.append(np.vstack([snr, stale]) if timing.age_s else snr)
    return np.hstack(parts)


def db(snr):
    return (10 * np.log10(snr)).round(9).tolist()


def distribution_of(trace, timing=MILLISECOND):
    (distribution,) = trace.distributions(timing, FIRST)
    return distribution


def shares(snr, weights=None):
    total = Counter()
    for sample, outcome in enumerate(db(snr.T)):
        total[tuple(outcome)] += 1 / snr.shape[1] if weights is None else weights[sample]
    return dict(total)


def ramp(rows, interval_s):
    return "time_s,snr\n" + "".join(f"{n * interval_s!r},{n % 101}\n" for n in range(rows))


def test_time_holds_each_sample_and_the_last_for_a_typical_interval():
    assert db(play(read(UNEVEN), [14])) == [
        [1, 1, 2, 2, 3, 3, 3, 3, 3, 3, 4, 4, 1, 1],
        [5, 5, 6, 6, 6, 6, 6, 6, 6, 6, 8, 8, 5, 5],
    ]


def test_a_stale_reading_is_the_sample_in_force_that_much_earlier():
    played = play(read(UNEVEN, columns="a"), [6], Timing(1e-3, 1e-6))
    assert db(played) == [[1, 1, 2, 2, 3, 3], [4, 1, 1, 2, 2, 3]]


def test_rows_takes_each_channels_next_sample():
    played = play(read(IN_TURN, replay="rows", **LONG), [7])
    assert db(played) == [[1, 2, 3, 1, 2, 3, 1], [5, 6, 5, 6, 5, 6, 5]]


@pytest.mark.parametrize("slot_us", [1000, 100, 0.7, 7.8125, 1000 / 3, 2000 / 3, 3.6e9])
def test_an_export_replays_slot_for_slot_lap_after_lap(slot_us):
    trace = read(ramp(1010, slot_us * 1e-6))
    assert db(play(trace, [20_200], Timing(slot_us * 1e-6))) == [list(range(101)) * 200]


def test_epoch_seconds_keep_their_milliseconds():
    trace = read(
        "timestamp,snr\n" + "".join(f"1605520800.{n:03},{n % 101}\n" for n in range(3, 999))
    )
    assert db(play(trace, [996])) == [[n % 101 for n in range(3, 999)]]


@pytest.mark.parametrize("replay", ["time", "rows", "shuffle"])
@pytest.mark.parametrize(("content", "keys"), [(UNEVEN, {}), (IN_TURN, LONG)])
def test_blocks_change_no_bit(content, keys, replay):
    trace = read(content, replay=replay, offset_db=0.1, **keys)
    case = Timing(7e-4, 3e-4 * (replay == "time")), Realisation(5, 2, 1)
    assert np.array_equal(play(trace, [1, 7, 3, 189], *case), play(trace, [200], *case))


@pytest.mark.parametrize("replay", ["time", "rows"])
def test_only_the_first_run_starts_at_the_beginning(replay):
    trace = read(ramp(101, 1e-3), replay=replay)
    realisations = [
        Realisation(7),
        Realisation(7, 1),
        Realisation(7, 2),
        Realisation(7, 0, 1),
        Realisation(8, 1),
    ]
    runs = [db(play(trace, [150], realisation=realisation))[0] for realisation in realisations]
    assert runs[0][0] == 0
    assert len({run[0] for run in runs}) == 5
    assert all(run == [(run[0] + slot) % 101 for slot in range(150)] for run in runs)


@pytest.mark.parametrize("replay", ["time", "rows", "shuffle"])
def test_two_entries_of_one_file_stay_aligned(replay):
    both, a, b = (read(UNEVEN, replay=replay, columns=names) for names in (["a", "b"], "a", "b"))
    apart = [
        play(a, [50], realisation=Realisation(1, 3)),
        play(b, [50], realisation=Realisation(1, 3, first_channel=1)),
    ]
    assert np.array_equal(np.vstack(apart), play(both, [50], realisation=Realisation(1, 3)))
    assert (
        distribution_of(a).clock
        == distribution_of(b).clock
        != distribution_of(read(ramp(5, 1), replay=replay)).clock
    )


def test_distribution_by_time_weighs_each_row_by_how_long_it_is_held():
    trace = read(UNEVEN, offset_db=10)
    distribution = distribution_of(trace)
    expected = {(11, 15): 1 / 6, (12, 16): 1 / 6, (13, 16): 1 / 2, (14, 18): 1 / 6}
    assert shares(distribution.snr, distribution.weights) == pytest.approx(expected)
    assert distribution.exhaustive
    assert distribution.stale_snr is None
    assert trace.mean_snr(MILLISECOND) == pytest.approx([18.902486, 42.326897])


@pytest.mark.parametrize("age_s", [1e-6, 1e-3, 2.5e-3, 12e-3, 31e-3])
@pytest.mark.parametrize(("content", "keys", "lap"), [(UNEVEN, {}, 12), (IN_TURN, LONG, 8)])
def test_stale_distribution_is_what_a_lap_plays(content, keys, lap, age_s):
    trace, timing = read(content, **keys), Timing(1e-3, age_s)
    distribution = distribution_of(trace, timing)
    played = shares(play(trace, [lap], timing, Realisation(0, 4)))
    assert shares(
        np.vstack([distribution.snr, distribution.stale_snr]), distribution.weights
    ) == pytest.approx(played)


def test_shuffle_draws_whole_rows_evenly():
    trace = read(UNEVEN, replay="shuffle")
    expected = {(1, 5): 0.25, (2, 6): 0.25, (3, 6): 0.25, (4, 8): 0.25}
    assert shares(distribution_of(trace).snr) == expected
    standard_error = (0.25 * 0.75 / 10_000) ** 0.5
    assert shares(play(trace, [10_000])) == pytest.approx(expected, abs=4 * standard_error)


def test_distribution_of_rows_pairs_channels_of_unequal_length_as_they_meet():
    distribution = distribution_of(read(IN_TURN, replay="rows", **LONG))
    assert shares(distribution.snr) == pytest.approx(
        {(a, b): 1 / 6 for a in (1, 2, 3) for b in (5, 6)}
    )


def test_distribution_of_rows_is_bounded_where_the_channels_seldom_realign():
    lengths = {"a": 2000, "b": 2001, "c": 2003}
    rows = (f"{name},{10 * (n < 1000)}\n" for name in lengths for n in range(lengths[name]))
    is_high = distribution_of(read("channel,snr\n" + "".join(rows), replay="rows", **LONG)).snr > 2
    assert is_high.shape == (3, 2**20)
    assert is_high.mean(axis=1) == pytest.approx([1 / 2, 1000 / 2001, 1000 / 2003], abs=1e-4)
    assert is_high.all(axis=0).mean() == pytest.approx(0.12475, abs=1e-3)  # 3 standard errors.


def test_distribution_by_time_is_bounded_where_many_channels_take_turns():
    rows = (f"{n},{n % 128},{10 * (n < 20_000)}\n" for n in range(80_000))
    distribution = distribution_of(read("time_ms,channel,snr\n" + "".join(rows), **LONG))
    assert distribution.snr.shape == (128, 2**16)
    assert np.average(distribution.snr[32] > 2, weights=distribution.weights) == pytest.approx(
        0.25, abs=1e-4
    )


@pytest.mark.parametrize(("slot_s", "slots", "seen"), [(1e-3, 9000, 9), (25, 1000, 4), (1, 3, 3)])
def test_a_run_that_sees_under_ten_samples_is_refused(slot_s, slots, seen):
    with pytest.raises(BadKeyError, match=rf"replay: t.csv: .* see {seen} of .* 100 .*slot_us"):
        read(ramp(100, 1)).check(Timing(slot_s, slots=slots))


def test_ten_samples_a_short_trace_or_rows_will_do():
    read(ramp(100, 1)).check(Timing(1e-3, slots=9001))
    read(ramp(10, 1)).check(Timing(1e-3, slots=5))
    read(ramp(100, 1), replay="rows").check(Timing(1e-3, slots=5))


def test_only_time_has_stale_readings():
    read(UNEVEN).check(Timing(1e-3, 1e-4, slots=100))
    with pytest.raises(BadKeyError, match="age_us"):
        read(UNEVEN, replay="rows").check(Timing(1e-3, 1e-4, slots=100))


def test_notes_say_what_was_read_and_covered():
    trace = read(ramp(100, 1))
    assert trace.notes(Timing(1e-3, slots=25_000), 1) == [
        "t.csv was read as a wide table, timed by column 'time_s': "
        '1 channel of 100 samples over 99 s, with replay = "time".',
        "A run covers 25% of t.csv.",
    ]
    assert trace.notes(Timing(1e-3, slots=250_000), 2)[1:] == [
        "A run covers all of t.csv, and wraps around: 2.50 passes.",
        "Replications overlap, so the intervals hold for this trace only.",
    ]
    assert "may overlap" in trace.notes(Timing(1e-3, slots=25_000), 2)[-1]


def test_notes_say_what_is_not_played():
    notes = read("index,time,a\n0,0,1\n1,0,2\n2,1,3\n3,2,1\n").notes(Timing(1e-3, slots=10), 1)
    assert notes[1] == "Not read as channels: column 'index'."
    assert '(1) get a slot only with replay = "rows"' in notes[2]


def test_a_note_says_when_slots_skip_rows():
    trace = read(ramp(100, 1))
    assert "so a pass skips some" in trace.notes(Timing(2, slots=50), 1)[1]
    assert trace.notes(Timing(1, slots=100), 1)[1:] == ["A run covers 100% of t.csv."]


def test_notes_on_channels_of_unequal_length():
    rows = "".join(f"a,{5 + n % 7}\n" for n in range(1000)) + "b,5\nb,6\n"
    assert read("channel,snr\n" + rows, **LONG).notes(Timing(1e-3, slots=5), 2)[1:] == [
        "A run covers 0.5% of the longest channel of t.csv.",
        "Replications overlap, so the intervals hold for this trace only.",
    ]


@pytest.mark.parametrize(("replay", "age_s"), [("time", 0), ("time", 2.5e-3), ("rows", 0)])
@pytest.mark.parametrize("run", [FIRST, Realisation(3, 1)])
def test_a_run_s_distribution_is_that_of_its_counted_slots(replay, age_s, run):
    trace, timing = read(ramp(100, 1e-3), replay=replay), Timing(1e-3, age_s, 200, warmup_slots=170)
    expected = shares(play(trace, [200], timing, run)[:, 170:])
    assert trace.is_played_in_part(timing)
    exact = trace.played_distribution(timing, run)
    for sample, tolerance in (exact, 1e-12), (exact.as_played(), 10 / 2**17):
        snr = np.vstack([sample.snr, sample.stale_snr]) if age_s else sample.snr
        assert shares(snr, sample.weights) == pytest.approx(expected, abs=tolerance)


def test_only_counted_slots_make_laps():
    trace = read(ramp(100, 1e-3))
    assert not trace.is_played_in_part(Timing(1e-3, slots=230, warmup_slots=30))
    assert trace.is_played_in_part(Timing(1e-3, slots=5030, warmup_slots=5000))


@pytest.mark.parametrize("ages_s", [(0, 3e-3), (1e-3, 2e-3), (1e-3, 11e-3)])
def test_entries_of_unequal_age_align(ages_s):
    """With rows of 4 ms, the last two pairs of ages cut a lap into equally many, unequal, parts."""
    trace = read(ramp(3, 4e-3))
    first, second = (distribution_of(trace, Timing(1e-3, age_s)) for age_s in ages_s)
    assert first.clock != second.clock
    assert np.array_equal(first.as_played().snr, second.as_played().snr)


def test_ages_of_whole_rows_share_a_clock():
    trace = read(ramp(3, 4e-3))
    first, second = (distribution_of(trace, Timing(1e-3, age_s)) for age_s in (0, 8e-3))
    assert first.clock == second.clock
    assert np.array_equal(first.snr, second.snr)
