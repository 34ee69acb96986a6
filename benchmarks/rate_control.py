"""What the rate controller earns against ARF and Thompson sampling, and its speed, in Markdown.

Time is slotted: a send earns the rate that it names if the channel's rate reaches that, else 0.
"""

import math
from collections.abc import Iterable
from itertools import product
from typing import Any, NamedTuple

import numba
import numpy as np

import channelsim
from benchmarks.timing import Tables, cpu_seconds, print_table, tables_command
from channelsim.core.arrays import Floats, Ints, from_db, to_db
from channelsim.core.boxes import Box
from channelsim.core.jit import kernel
from channelsim.radio.base import Radio
from channelsim.radio.rate_control import (
    new_rate_controller,
    note_feedback,
    note_reading,
    select_rate,
)
from channelsim.radio.turn import NO_RATE, Turn
from channelsim.sim.world import World

LINKS = {name: {"model": name} for name in ("wifi6", "nr", "ieee80211a", "ieee802154", "shannon")}
SNRS_DB = 2, 10, 18, 26, 35
DOPPLERS_HZ = 0, 0.5, 2, 8, 20, 50, None
"""0 is no fading, and None independent slots."""
RUNS = 4


class Sends(NamedTuple):
    """For each send: its slot, its channel, that channel's rate, and a reading or `NO_RATE`."""

    slots: Ints
    channels: Ints
    rates: Floats
    readings: Floats


@numba.njit
def arf(levels: Floats, rates: Floats) -> float:
    """What Auto Rate Fallback earns in all, after ns-3's ArfWifiManager. `levels` are above 0."""
    level = successes = failures = timer = 0
    earned, just_raised = 0.0, False
    for rate in rates:
        timer += 1
        if levels[level] <= rate:
            earned += levels[level]
            successes, failures, just_raised = successes + 1, 0, False
            if (successes == 10 or timer >= 15) and level < len(levels) - 1:
                level, successes, timer, just_raised = level + 1, 0, 0, True
        else:
            successes, failures = 0, failures + 1
            if just_raised or failures == 2:
                level, failures, timer, just_raised = max(level - 1, 0), 0, 0, False
    return earned


@numba.njit
def thompson(levels: Floats, rates: Floats, times_s: Floats, rng: np.random.Generator) -> float:
    """What ns-3's ThompsonSamplingWifiManager earns in all. Its counts decay by 1 / e a second."""
    successes, failures = np.zeros(len(levels)), np.zeros(len(levels))
    earned = before = 0.0
    for rate, time in zip(rates, times_s):  # noqa: B905
        successes *= math.exp(before - time)
        failures *= math.exp(before - time)
        before, best, most = time, 0, 0.0
        for level in range(len(levels) - 1, -1, -1):
            if levels[level] <= most:
                break
            drawn = levels[level] * rng.beta(1 + int(successes[level]), 1 + int(failures[level]))
            if drawn > most:
                best, most = level, drawn
        if levels[best] <= rate:
            earned += levels[best]
            successes[best] += 1
        else:
            failures[best] += 1
    return earned


def drive(controller: Any, radio: Radio, turn: Turn, sends: Sends, named: Floats) -> None:
    """Play the sends, and write the rates that the controller names."""
    for i in range(len(named)):
        turn.slot, turn.used = sends.slots[i], sends.channels[i]
        if sends.readings[i] != NO_RATE:
            turn.probed, turn.reading = turn.used, sends.readings[i]
            note_reading(controller, radio, turn)
        named[i] = turn.named_rate = select_rate(controller, radio, turn)
        turn.feedback = turn.named_rate * (turn.named_rate <= sends.rates[i])
        note_feedback(controller, radio, turn)


_compiled = kernel(drive, cached=False)


def named_rates(radio: Radio, sends: Sends) -> Floats:
    named = np.empty(len(sends.rates))
    _compiled(new_rate_controller(radio), Box(radio), Turn(), sends, named)
    return named


def earned(radio: Radio, sends: Sends) -> float:
    named = named_rates(radio, sends)
    return float(named[named <= sends.rates].sum())


def references(radio: Radio, sends: Sends, slot_ms: float = 1) -> Floats:
    """What ARF and Thompson sampling earn, each with a state for each channel."""
    levels, totals = radio.levels[radio.levels > 0], np.zeros(2)
    for channel in np.unique(sends.channels):
        own = sends.channels == channel
        rates, times_s = sends.rates[own], sends.slots[own] * slot_ms / 1000
        totals += arf(levels, rates), thompson(levels, rates, times_s, radio.rng)
    return totals


def _load(link: Tables, channel: Tables, **run: Any) -> Any:
    tables = {"run": run, "link": link, "channels": [{"mean_snr_db": 0} | channel]}
    return channelsim.load_scenario(tables | {"policies": ["random"]})


def fading_db(
    slots: int, doppler_hz: float | None, seed: int, count: int = 1, **keys: Any
) -> Floats:
    """(channel, slot): power gains in 1 ms slots, Rayleigh's unless `keys` say otherwise."""
    if doppler_hz == 0:
        return np.zeros((count, slots))
    keys |= {"count": count} | ({} if doppler_hz is None else {"doppler_hz": doppler_hz})
    loaded = _load({"model": "shannon"}, {"model": "rayleigh"} | keys, slots=slots, seed=seed)
    propagation = World(loaded, 0).propagation
    propagation.publish(slots)
    return to_db(propagation.sinr(0))


def on_link(
    link: str, snr_db: Floats, seed: int, waterfall_db: float = 0, noise_db: float | None = None
) -> tuple[Radio, Sends]:
    """A send in each slot at these SNRs, after a reading if there is a `noise_db`."""
    loaded, rng = _load(LINKS[link], {"model": "rayleigh"}, slots=1), np.random.default_rng(seed)
    count = len(snr_db)
    luck_db = waterfall_db * (math.log(9) + rng.logistic(size=count)) / (2 * math.log(9))
    readings = np.full(count, NO_RATE)
    if noise_db is not None:
        readings = loaded.link.rates(from_db(snr_db + noise_db * rng.normal(size=count)))
    rates = loaded.link.rates(from_db(snr_db + luck_db))
    radio = loaded.radio(rng)._replace(clean_readings=np.array([noise_db == 0]))
    return radio, Sends(np.arange(1, count + 1), np.zeros(count, int), rates, readings)


def lead(runs: Iterable[tuple[Radio, Sends]], slot_ms: float = 1) -> float:
    """The controller's earnings over the better reference's; NaN where hardly a send succeeds."""
    ours, theirs, least = 0.0, np.zeros(2), 0.0
    for radio, sends in runs:
        ours, theirs = ours + earned(radio, sends), theirs + references(radio, sends, slot_ms)
        least += 0.01 * len(sends.rates) * radio.levels[1]
    return ours / theirs.max() if theirs.max() > least else math.nan


def _heading(doppler_hz: float | None) -> str:
    return {0: "Steady", None: "Independent"}.get(doppler_hz, f"{doppler_hz} Hz")


def _print_leads(
    title: str, rows: Iterable[Any], dopplers: Iterable[Any], cell: Any, heading: Any = _heading
) -> None:
    """`cell(row, doppler, link, waterfall_db)` is a lead. Each entry is their least to most."""
    # On the single rate of ieee802154 all controllers are the same.
    links = [*product(("wifi6", "nr", "ieee80211a"), (0, 1)), ("shannon", 0)]
    leads = {
        (row, each): {at: cell(row, each, *at) for at in links} for row in rows for each in dopplers
    }

    def span(row: Any, doppler_hz: float | None) -> str:
        values = list(leads[row, doppler_hz].values())
        return f"{np.nanmin(values):.2f} to {np.nanmax(values):.2f}"

    lines = ([row, *(span(row, each) for each in dopplers)] for row in rows)
    print_table([title, *map(heading, dopplers)], lines)
    flat = [(x, key, at) for key, each in leads.items() for at, x in each.items() if x >= 0]
    worst, (row, doppler_hz), (link, w) = min(flat, key=lambda each: each[0])
    print(f"\nWorst {worst:.3f}: {row}, {heading(doppler_hz)}, {link}, a waterfall of {w} dB.")
    by_link = {link: [x for x, _, at in flat if at[0] == link] for link, _ in links}
    print("Medians:", ", ".join(f"{link} {np.median(x):.2f}" for link, x in by_link.items()))


def _seeds(seed: int) -> range:
    return range(seed, seed + RUNS)


def _one_channel(seed: int, slots: int, slot_ms: float = 1, **keys: Any) -> None:
    gains = {
        each: [fading_db(slots, each and each * slot_ms, at, **keys)[0] for at in _seeds(seed)]
        for each in DOPPLERS_HZ
    }

    def cell(snr_db: float, doppler_hz: float | None, link: str, w: float) -> float:
        runs = zip(gains[doppler_hz], _seeds(seed), strict=True)
        return lead((on_link(link, snr_db + gain, at, w) for gain, at in runs), slot_ms)

    _print_leads("Mean SNR (dB)", SNRS_DB, DOPPLERS_HZ, cell)


def rayleigh(seed: int) -> None:
    """The controller over the better reference, across links and waterfalls: 20,000 slots."""
    _one_channel(seed, 20_000)


def short(seed: int) -> None:
    """The same in 5,000 slots."""
    _one_channel(seed, 5_000)


def rician(seed: int) -> None:
    """The same with a K-factor of 10 dB, in 5,000 slots."""
    _one_channel(seed, 5_000, model="rician", k_factor_db=10)


def slot_lengths(seed: int) -> None:
    """The same in 20,000 slots of 0.25 ms, and in 5,000 of 4 ms."""
    _one_channel(seed, 20_000, 0.25)
    _one_channel(seed, 5_000, 4)


def thresholds(seed: int) -> None:
    """The same on steady SNRs beside each of a link's thresholds, in 5,000 slots."""

    def cell(offset_db: float, _: float, link: str, w: float) -> float:
        edges = to_db(_load(LINKS[link], {"model": "rayleigh"}, slots=1).link.breakpoints)
        leads = [lead([on_link(link, np.full(5_000, at + offset_db), seed, w)]) for at in edges]
        return min((each for each in leads if each >= 0), default=math.nan)

    _print_leads("Above the worst threshold (dB)", (-0.5, -0.1, 0.1, 0.5), [0], cell)


def change(seed: int) -> None:
    """The same when the mean SNR changes in the middle of 10,000 slots."""

    def cell(means_db: tuple[int, int], doppler_hz: float | None, link: str, w: float) -> float:
        means = np.repeat(means_db, 5_000)
        snrs = {at: means + fading_db(10_000, doppler_hz, at)[0] for at in _seeds(seed)}
        return lead(on_link(link, snr_db, at, w) for at, snr_db in snrs.items())

    changes = (8, 28), (28, 8), (15, 20), (20, 15), (-10, 20)
    _print_leads("From, to (dB)", changes, (0, 2, 20, None), cell)


def hopping(seed: int) -> None:
    """The same on 16 channels from 5 to 30 dB, with hops at random, in 100,000 slots."""
    dopplers, slots = (0, 2, 20, None), np.arange(100_000)
    means_db = np.linspace(5, 30, 16)[:, None]
    snrs = {each: means_db + fading_db(len(slots), each, seed, 16) for each in dopplers}

    def cell(stay: int | str, doppler_hz: float | None, link: str, w: float) -> float:
        rng = np.random.default_rng(seed)
        if isinstance(stay, str):
            snr_db = means_db[8] + fading_db(1000, 0 if doppler_hz == 0 else None, seed)[0]
            radio, sends = on_link(link, snr_db, seed, w)
            return lead([(radio, sends._replace(slots=1000 * sends.slots))])
        channels = rng.integers(16, size=len(slots) + 1)[
            np.cumsum(rng.random(len(slots)) < 1 / stay)
        ]
        radio, sends = on_link(link, snrs[doppler_hz][channels, slots], seed, w)
        radio = radio._replace(
            channels=16, has_level=radio.has_level.repeat(16, 0), clean_readings=np.ones(16, bool)
        )
        return lead([(radio, sends._replace(channels=channels))])

    _print_leads("Mean stay (slots)", (1, 5, 50, "One send in 1,000 slots"), dopplers, cell)


def two_levels(seed: int) -> None:
    """The same on a channel that flips between two SNRs, as under a jammer, in 20,000 slots."""

    def cell(row: str, flip: float | None, link: str, w: float) -> float:
        snrs_db = np.array(row.split(" and "), float)
        flips = (np.random.default_rng(at).random(20_000) < (flip or 0) for at in _seeds(seed))
        return lead(on_link(link, snrs_db[each.cumsum() % 2], seed, w) for each in flips)

    rows = "-9 and 25", "5 and 30", "12 and 30", "10 and 18"
    _print_leads("SNRs (dB)", rows, (0.02, 0.1, 0.5), cell, "Flips in {:.0%} of slots".format)


def best_by_reading(radio: Radio, sends: Sends) -> float:
    """What the best fixed map from a reading to a rate earns, chosen in hindsight."""
    levels = np.searchsorted(radio.levels, sends.readings, side="right")
    groups = (sends.rates[levels == level, None] for level in np.unique(levels))
    return sum(((each >= radio.levels).sum(axis=0) * radio.levels).max() for each in groups)


def readings(seed: int) -> None:
    """With a reading in each of 20,000 slots at 18 dB, over the best map from reading to rate."""

    def cell(noise_db: float, doppler_hz: float | None, link: str, w: float) -> float:
        run = on_link(link, 18 + fading_db(20_000, doppler_hz, seed)[0], seed, w, noise_db)
        return earned(*run) / best_by_reading(*run)

    _print_leads("Noise (dB)", (0, 1, 2, 4), (0, 2, 20, 50, None), cell)


def speed(seed: int) -> None:
    """Nanoseconds a slot on one channel, where each slot waits for the last: 18 dB and 20 Hz."""
    snr_db = 18 + fading_db(1_000_000, 20, seed)[0]

    def cell(link: str, noise_db: float | None) -> str:
        run = on_link(link, snr_db, seed, 0, noise_db)
        return f"{cpu_seconds(lambda: named_rates(*run), 5) / len(snr_db) * 1e9:.0f}"

    rows = ([link, *(cell(link, each) for each in (None, 0, 2))] for link in ("wifi6", "shannon"))
    print_table(["Link", "No reading", "An exact reading", "A noisy reading"], rows)


_LEADS = rayleigh, short, rician, slot_lengths, thresholds, change, hopping, two_levels
main = tables_command(
    (*_LEADS, readings, speed), 30_000, "The constants were chosen on seeds below 20,000."
)

if __name__ == "__main__":
    main()
