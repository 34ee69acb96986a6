"""What a reader of results must know about the trace behind them."""

from channelsim.channels.trace.recording import Recording
from channelsim.channels.trace.replay import ByTime, Replay, Shuffled

_UNITS_S = {"days": 86_400, "h": 3600, "min": 60, "s": 1, "ms": 1e-3, "µs": 1e-6}


def duration(seconds: float) -> str:
    """A length of time, in a unit that suits it."""
    unit = next((unit for unit, size in _UNITS_S.items() if seconds >= 2 * size), "µs")
    return f"{seconds / _UNITS_S[unit]:.4g} {unit}"


def describe(
    file: str, mode: str, recording: Recording, replay: Replay, slots: int, replications: int
) -> list[str]:
    """What was read, and how much of it the run uses."""
    counts = sorted({track.samples for track in recording.tracks})
    samples = f"{counts[0]:,}" + (f" to {counts[-1]:,}" if len(counts) > 1 else "")
    channels = f"{len(recording.tracks)} channel" + "s" * (len(recording.tracks) > 1)
    span = "" if recording.times_ns is None else f" over {duration(recording.times_ns[-1] / 1e9)}"
    notes = [
        f"{file} was read as {recording.description}: {channels} of {samples} samples{span}, "
        f'with replay = "{mode}".',
        *recording.remarks,
    ]
    if isinstance(replay, ByTime):
        if replay.hidden_samples:
            notes.append(
                f"Samples of {file} that share their time with a later one of their channel are "
                f'not played ({replay.hidden_samples:,}); replay = "rows" plays all.'
            )
        if replay.longest_hold_share > max(0.25, 10 / len(replay.ticks)):
            share = f"{replay.longest_hold_share:.0%}"
            notes.append(f"One gap, through which the samples are held, is {share} of {file}.")
    laps = slots / replay.lap_slots
    if is_shuffled := isinstance(replay, Shuffled):
        notes.append(f"A run draws {slots:,} rows at random from all of {file}.")
    elif laps <= 1:
        notes.append(f"A run covers {100 * laps:.3g}% of {file}.")
    else:
        notes.append(f"A run covers all of {file}, and wraps around: {laps:,.2f} passes.")
    # The chance that arcs laid at random on a circle all miss each other.
    chance_apart = 0.0 if is_shuffled else max(1 - replications * laps, 0) ** (replications - 1)
    if replications > 1 and chance_apart < 0.95:
        overlap = "may overlap" if chance_apart > 1e-3 else "overlap"
        notes.append(f"Replications {overlap}, so the intervals hold for this trace only.")
    return notes
