"""The sentences that tell a reader of the results about the trace behind them."""

import re

import numpy as np

from channelsim.channels.trace.by_time import ByTime
from channelsim.channels.trace.replay import Replay, Shuffled
from channelsim.core.wording import counted
from channelsim.tracefile import Recording

_UNITS_S = {"days": 86_400, "h": 3600, "min": 60, "s": 1, "ms": 1e-3, "µs": 1e-6}


def duration(seconds: float) -> str:
    """A length of time as text, in a unit that suits it."""
    unit = next((unit for unit, size in _UNITS_S.items() if seconds >= 2 * size), "µs")
    return f"{seconds / _UNITS_S[unit]:.4g} {unit}"


def seems_dbm(recording: Recording, offset_db: float) -> bool:
    """Whether all means are under -20 dB, and one is under -35 dB or is named like RSSI."""
    is_named = re.search("(?i)rss|rsrp|dbm", f"{recording.names} {recording.description}")
    means_db = [track.mean_db for track in recording.tracks if track.mean_db is not None]
    is_low = bool(means_db) and max(means_db) + offset_db < -20
    return is_low and bool(is_named or min(means_db) + offset_db < -35)


def describe(file: str, mode: str, replay: Replay, offset_db: float, runs: int) -> list[str]:
    """Sentences on what was read from the file, and on how much of it a run plays."""
    recording, slots = replay.recording, replay.timing.slots
    counts = sorted({track.samples for track in recording.tracks})
    samples = f"{counts[0]:,}" + (f" to {counts[-1]:,}" if len(counts) > 1 else "")
    channels = counted(len(recording.tracks), "channel")
    span = "" if recording.times_ns is None else f" over {duration(recording.times_ns[-1] / 1e9)}"
    notes = [
        f"{file} was read as {recording.description}: {channels} of {samples} samples{span}, "
        f'with replay = "{mode}".',
        *recording.remarks,
    ]
    if outages := sum(int(np.isinf(track.values_db).sum()) for track in recording.tracks):
        notes.append(f"Outages in {file} ({outages:,}) give no rate; the means in dB omit them.")
    if seems_dbm(recording, offset_db):
        notes.append(f"With offset_db = {offset_db:g}, {file} is on average far below the noise.")
    if isinstance(replay, ByTime):
        if hidden := replay.hidden_samples:
            cells = f"Cells of {file} that share a time with a later one of their channel"
            notes.append(f'{cells} ({hidden:,}) get a slot only with replay = "rows".')
        if max(replay.lengths) > 1.1 * replay.lap_slots:
            notes.append(f"{file} has more rows than a pass has slots, so a pass skips some.")
        if (share := replay.longest_hold_share) > max(0.25, 10 / len(replay.ticks)):
            notes.append(f"One gap, through which the samples are held, is {share:.0%} of {file}.")
    if isinstance(replay, Shuffled):
        drawn = f"A run draws {slots:,} rows at random from all that were read of {file}"
        return [*notes, f"{drawn}, so the intervals hold for this trace only."]
    is_uneven = replay.takes_turns and len(set(replay.lengths)) > 1
    what = f"the longest channel of {file}" if is_uneven else file
    if (laps := slots / replay.lap_slots) <= 1:
        notes.append(f"A run covers {100 * laps:.3g}% of {what}.")
    else:
        notes.append(f"A run covers all of {what}, and wraps around: {laps:,.2f} passes.")
    covered = runs * (slots / min(replay.lengths) if is_uneven else laps)
    # The chance that arcs laid at random on a circle all miss each other.
    if max(1 - covered, 0) ** (runs - 1) < 0.95:
        overlap = "overlap" if covered > 1 else "may overlap"
        notes.append(f"Replications {overlap}, so the intervals hold for this trace only.")
    return notes
