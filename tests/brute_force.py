"""The model worked out by brute force from a scenario's tables, with no use of the package."""

from itertools import product
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
from scipy.optimize import linprog
from scipy.special import expit, j0, ndtr
from tools import WIFI_RATES, WIFI_SNR_DB

GRID_DB = np.arange(-5000, 5001) / 100  # Every threshold lies on it.


class Outcomes(NamedTuple):
    """A joint table of what can happen in a slot."""

    probability: np.ndarray  # (outcomes,)
    reading: np.ndarray  # (outcomes, channels)
    found: np.ndarray  # (outcomes, channels): the rate that a send finds.


def channels_of(tables):
    """A flat table for each channel: its entry's keys, and those of its link and its probe."""
    channels = []
    for entry in tables["channels"]:
        probe = dict.fromkeys(["cost", "airtime_us", "switch_us", "noise_db", "age_us"], 0)
        probe |= {"switch_between_slots": True} | tables.get("probe", {}) | entry.get("probe", {})
        link = tables.get("link", {}) | entry.get("link", {})
        steps = {
            "thresholds_db": np.array(link.get("snr_db", WIFI_SNR_DB)),
            "levels": np.r_[0, link.get("rate_mbps", WIFI_RATES[1:])],
            "waterfall_db": link.get("waterfall_db", 0),
            "measured": link.get("adaptation", "ideal") != "ideal",
        }
        alike = [0] * entry.get("count", len(entry.get("columns", [0])))
        for mean_db in np.add(entry.get("mean_snr_db", 0), alike):
            own = {"name": f"ch{len(channels)}", "mean_snr_db": mean_db}
            channels.append(SimpleNamespace(**entry | probe | steps | own))
    return channels


def prices_of(tables):
    """Each channel's c, a, s and hop, and the price e of a send."""
    slot_us, channels = tables["run"].get("slot_us", 1000), channels_of(tables)
    energy = {"probe_uj": 0, "send_uj": 0, "bits_per_uj": 0} | tables.get("energy", {})
    per_uj = energy["bits_per_uj"] / slot_us
    return SimpleNamespace(
        cost=np.array([c.cost + per_uj * energy["probe_uj"] for c in channels]),
        airtime=np.array([c.airtime_us / slot_us for c in channels]),
        switch=np.array([c.switch_us / slot_us for c in channels]),
        hop=np.array([c.switch_us / slot_us * c.switch_between_slots for c in channels]),
        send=per_uj * energy["send_uj"],
    )


def _duty(interferer):
    return interferer["mean_on_ms"] / (interferer["mean_on_ms"] + interferer["mean_off_ms"])


def _gain_db(tables, channel, states):
    """What the offset adds to a channel's SINR, less what the interferers that are on take."""
    hits = zip(tables.get("interferers", []), states, strict=True)
    inr = sum(
        on * 10 ** (each["inr_db"] / 10) for each, on in hits if channel.name in each["channel"]
    )
    return tables.get("network", {}).get("offset_db", [0])[0] - 10 * np.log10(1 + inr)


def _one_channel(channel, gain_db):
    """Rows of (probability, reading, found). A Markov channel's slots must be independent."""
    if channel.model == "discrete":
        weights = np.array(channel.weights or [1] * len(channel.values))
        return np.c_[weights / weights.sum(), channel.values, channel.values]
    if channel.model == "markov":
        chance, snr_db = np.array(channel.transitions[0]), np.add(channel.snr_db, gain_db)
    else:
        survival = np.exp(-(10 ** ((GRID_DB - channel.mean_snr_db - gain_db) / 10)))
        chance, snr_db = -np.diff(np.r_[1, survival]), GRID_DB - 0.005
    margin_db = snr_db[:, None] - channel.thresholds_db
    read = passed = reached = 1.0 * (margin_db >= 0)
    if channel.noise_db:
        read = ndtr(margin_db / channel.noise_db)
    if channel.waterfall_db:
        passed = expit(np.log(9) * (1 + 2 * margin_db / channel.waterfall_db))
    read, found, own = (-np.diff(x, prepend=1, append=0) for x in (read, passed, reached))
    if not channel.measured:
        found = own * np.c_[np.zeros(len(own)), passed]
        found[:, 0] = 1 - found.sum(axis=1)
    joint = read.T @ (chance[:, None] * found)
    i, j = np.nonzero(joint > 1e-12)
    return np.c_[joint[i, j], channel.levels[i], channel.levels[j]]


def enumerated(tables):
    """Every outcome of channels that are independent but for the interferers."""
    duties, parts = [_duty(each) for each in tables.get("interferers", [])], []
    for states in product([0, 1], repeat=len(duties)):
        own = [_one_channel(c, _gain_db(tables, c, states)) for c in channels_of(tables)]
        picks = np.indices([len(rows) for rows in own]).reshape(len(own), -1)
        joint = np.stack([rows[pick] for rows, pick in zip(own, picks, strict=True)], axis=1)
        chance = np.prod(
            [duty if on else 1 - duty for duty, on in zip(duties, states, strict=True)]
        )
        parts.append((chance * joint[..., 0].prod(axis=1), joint[..., 1], joint[..., 2]))
    return Outcomes(*map(np.concatenate, zip(*parts, strict=True)))


def sampled(tables, samples):
    """Random outcomes of Rayleigh channels and traces, which may be correlated and read stale."""
    rng, interferers = np.random.default_rng(1), tables.get("interferers", [])

    def gaussian(*shape):
        return rng.normal(size=(*shape, samples, 2)) @ [1, 1j] / np.sqrt(2)

    def earlier(interferer, on, age_us):
        kept = np.exp(
            -age_us / 1e3 * (1 / interferer["mean_on_ms"] + 1 / interferer["mean_off_ms"])
        )
        return np.where(rng.random(samples) < kept, on, rng.random(samples) < _duty(interferer))

    gains = []
    for entry in tables["channels"]:
        if entry["model"] == "trace":
            rows_db = np.loadtxt(entry["file"], delimiter=",", skiprows=1)
            gains += list(10 ** (np.resize(rows_db, (samples, rows_db.shape[1])).T / 20))
        else:
            matrix = entry.get("correlation", np.eye(np.size(entry["mean_snr_db"])))
            gains += list(np.linalg.cholesky(matrix) @ gaussian(len(matrix)))
    states = [rng.random(samples) < _duty(each) for each in interferers]
    readings, founds = [], []
    for c, gain in zip(channels_of(tables), gains, strict=True):
        kept = j0(2 * np.pi * getattr(c, "doppler_hz", 0) * c.age_us / 1e6)
        stale = kept * gain + np.sqrt(1 - kept**2) * gaussian()
        before = [earlier(*pair, c.age_us) for pair in zip(interferers, states, strict=True)]
        snr_db = c.mean_snr_db + 20 * np.log10(abs(gain)) + _gain_db(tables, c, states)
        read_db = c.mean_snr_db + 20 * np.log10(abs(stale)) + _gain_db(tables, c, before)
        read_db += rng.normal(0, c.noise_db, samples)
        luck_db = c.waterfall_db * (np.log(9) + rng.logistic(size=samples)) / (2 * np.log(9))
        reading, own, found = (
            c.levels[np.searchsorted(c.thresholds_db, x, side="right")]
            for x in (read_db, snr_db, snr_db + luck_db)
        )
        readings.append(reading)
        founds.append(found if c.measured else own * (found >= own))
    return Outcomes(np.full(samples, 1 / samples), np.transpose(readings), np.transpose(founds))


class BruteForce:
    """The best rule that remembers only its tuning, as a linear programme (Puterman, section 8.8).

    It minimises the mean reward g, given that for each tuning t, g + v[t] is at least any action's
    reward plus v of the tuning that it leaves. What follows a reading has a variable of its own.
    """

    def __init__(self, tables, outcomes):
        measured = channels_of(tables)[0].measured
        columns = [np.unique(column, return_inverse=True) for column in outcomes.found.T]

        def given(group):
            """Each group's probability, and the best expected rate of each channel within it."""
            chance, rates = np.bincount(group, outcomes.probability), []
            for levels, level in columns:
                shape = len(chance), len(levels)
                joint = np.bincount(group * shape[1] + level, outcomes.probability, np.prod(shape))
                pmf = joint.reshape(shape) / np.maximum(chance, 1e-300)[:, None]
                at_least = pmf[:, ::-1].cumsum(axis=1)[:, ::-1]
                rates.append((levels * at_least).max(axis=1) if measured else pmf @ levels)
            return chance, np.transpose(rates)

        self.blind = given(np.zeros(len(outcomes.probability), int))[1][0]
        self.probed = [given(np.unique(x, return_inverse=True)[1]) for x in outcomes.reading.T]

    def no_probe_reward(self, prices):
        return max(self.blind.max() - prices.send, 0)

    def solve(self, prices):
        """g, and v, which is unique up to a constant if the rule visits every channel."""
        count = len(self.blind)
        size = count + count * sum(len(chance) for chance, _ in self.probed) + 1
        unit, spare = np.eye(size), count
        g, v = unit[-1], unit[:count]
        floors = [(g, 0.0)]  # Each is a sum of variables and its least value. This one is idling.
        for t, i in product(range(count), repeat=2):
            left = 1 - prices.hop[i] * (t != i)
            floors.append((g + v[t] - v[i], left * self.blind[i] - prices.send))
            chance, rates = self.probed[i]
            after, spare = unit[spare : spare + len(chance)], spare + len(chance)
            floors.append((g + v[t] - chance @ after, -prices.cost[i]))
            for x, rate in zip(after, rates, strict=True):
                floors.append((x - v[i], 0.0))
                for j in range(count):
                    share = max(left - prices.airtime[i] - prices.switch[j] * (j != i), 0)
                    floors.append((x - v[j], share * rate[j] - prices.send))
        sums, least = map(np.array, zip(*floors, strict=True))
        best = linprog(g, -sums, -least, v[:1], [0], bounds=(None, None))
        assert best.success, best.message
        return best.fun, best.x[:count]

    def gain(self, prices):
        return self.solve(prices)[0] - self.no_probe_reward(prices)


def replay(tables, log, probes=None):
    """What each logged slot must have paid and left for data, and its tuning at the start.

    `probes` lists each slot's probed channels. The log itself has only the first.
    """
    prices, tuned, slots = prices_of(tables), -1, []
    if probes is None:
        assert (log.probes == (log.probed >= 0)).all()
        probes = [[i] if i >= 0 else [] for i in log.probed]
    for probed, used in zip(probes, log.used, strict=True):
        start, switches, share = tuned, 0, 1 - prices.airtime[probed].sum()
        for n, channel in enumerate([*probed, used] if used >= 0 else probed):
            if tuned not in (channel, -1):
                share -= (prices.switch if n else prices.hop)[channel]
                switches += 1
            tuned = channel
        paid = prices.cost[probed].sum() + prices.send * (used >= 0)
        slots.append((start, switches, max(share, 0) * (used >= 0), paid))
    tuned, switches, share, paid = map(np.array, zip(*slots, strict=True))
    rate = np.nan_to_num(log.rate)
    if channels_of(tables)[0].measured:
        rate = np.where(log.named_rate <= rate, log.named_rate, 0)
    return SimpleNamespace(tuned=tuned, switches=switches, throughput=share * rate, paid=paid)
