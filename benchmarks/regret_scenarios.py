"""The scenarios of the regret benchmark: a fixed list, and any number drawn at random."""

import numpy as np

from benchmarks.timing import Tables, movielens


def rayleigh(*snr_db: float) -> Tables:
    return {"model": "rayleigh", "mean_snr_db": list(snr_db)}


def line_of_sight(k_factor_db: float, *snr_db: float) -> Tables:
    return {"model": "rician", "k_factor_db": k_factor_db, "mean_snr_db": list(snr_db)}


def radio(link: str, *channels: Tables, **probe: float) -> Tables:
    """Independent slots of 1 ms, between which retuning is free."""
    free_hops = {"switch_between_slots": False}
    return {"link": {"model": link}, "channels": list(channels), "probe": probe | free_hops}


def _spread(low_db: float, high_db: float, count: int) -> list[float]:
    return [float(each) for each in np.linspace(low_db, high_db, count)]


def _bursts(values: list[float], weights: list[float]) -> Tables:
    """The better channel may hide for a while, and the other gives no hint of its top rate."""
    bursty = {"model": "discrete", "values": values, "weights": weights}
    return {"channels": [bursty, {"model": "discrete", "values": [25, 30]}], "probe": {"cost": 100}}


FIXED = {
    "MovieLens, free": movielens(cost=0),
    "MovieLens, cost 1": movielens(cost=1),
    "2 Rayleigh, Wi-Fi 6, cheap": radio("wifi6", rayleigh(15, 18), cost=1),
    "4 Rayleigh, Shannon, airtime": radio("shannon", rayleigh(8, 12, 15, 17), airtime_us=40),
    "6 Rayleigh, near ties, Wi-Fi 6, cheap": radio("wifi6", rayleigh(*_spread(17, 18, 6)), cost=2),
    "8 Rayleigh, Wi-Fi 6, dear": radio("wifi6", rayleigh(*_spread(10, 24, 8)), cost=25),
    "16 Rayleigh, Shannon, free": radio("shannon", rayleigh(*_spread(5, 22, 16))),
    "64 Rayleigh, Wi-Fi 6, airtime": radio(
        "wifi6", rayleigh(*_spread(0, 25, 64)), airtime_us=50, switch_us=20
    ),
    "3 line of sight, Wi-Fi 6, cheap": radio("wifi6", line_of_sight(12, 10, 16, 24), cost=1),
    "8 line of sight, near ties, Shannon, cheap": radio(
        "shannon", line_of_sight(10, *_spread(18, 20, 8)), cost=1
    ),
    "24 line of sight, NR, dear": radio("nr", line_of_sight(6, *_spread(2, 20, 24)), cost=15),
    "5 mixed, Wi-Fi 6, free": radio("wifi6", line_of_sight(15, 14, 18), rayleigh(12, 17, 20)),
    "12 mixed, Shannon, price and airtime": radio(
        "shannon",
        line_of_sight(9, *_spread(6, 17, 6)),
        rayleigh(*_spread(8, 19, 6)),
        cost=1,
        airtime_us=20,
    ),
    "32 mixed, NR, cheap": radio(
        "nr", line_of_sight(8, *_spread(0, 16, 16)), rayleigh(*_spread(3, 19, 16)), cost=1
    ),
}

WEAK_SPOTS = {
    "2 Rayleigh at 5 and 25 dB, Wi-Fi 6, free": radio("wifi6", rayleigh(5, 25)),
    "0 or 100 beside a steady channel, dear": _bursts([0, 100], [0.6, 0.4]),
    "0, 5 or 100 beside a steady channel, dear": _bursts([0, 5, 100], [0.3, 0.3, 0.4]),
}


def drawn(seed: int, count: int = 16) -> dict[str, Tables]:
    """Scenarios of every kind in the fixed list but MovieLens, with random SNRs and prices."""
    rng = np.random.default_rng(seed)
    scenarios = {}
    for number in range(1, count + 1):
        size = round(2 ** rng.uniform(1, 6))
        top_db, width_db = rng.uniform(12, 28), rng.choice([2, 8, 15, 25])
        snr_db = top_db - width_db * rng.random(size)
        kind = str(rng.choice(["Rayleigh", "line of sight", "mixed"]))
        steady = {"Rayleigh": 0, "line of sight": size, "mixed": size // 2}[kind]
        groups = line_of_sight(rng.uniform(3, 15), *snr_db[:steady]), rayleigh(*snr_db[steady:])
        link = str(rng.choice(["wifi6", "nr", "shannon"]))
        prices = {
            "free": {},
            "cheap": {"cost": rng.uniform(0.5, 3)},
            "dear": {"cost": rng.uniform(8, 30)},
            "airtime": {"airtime_us": rng.uniform(10, 100), "switch_us": rng.uniform(0, 40)},
        }
        price = str(rng.choice(list(prices)))
        channels = [each for each in groups if each["mean_snr_db"]]
        name = f"{number}: {size} {kind} within {width_db} dB, {link}, {price}"
        scenarios[name] = radio(link, *channels, **prices[price])
    return scenarios


def drawn_bursts(seed: int, count: int = 24) -> dict[str, Tables]:
    """One to three channels that reach 100 in 10 to 40% of the slots, beside a steady one.

    The steady rate lies between the best one's means without its bursts and with them, so that
    channel seems the worse until it bursts.
    """
    rng = np.random.default_rng(seed)
    scenarios = {}
    for number in range(1, count + 1):
        size, spread = rng.choice([1, 1, 2, 3]), rng.choice([2, 5, 30])
        shares = rng.uniform(0.1, 0.4, size)
        lows = rng.uniform(0, 10, (size, 1)) + spread * np.linspace(0, 1, 3)
        means = (1 - shares) * lows.mean(axis=1) + 100 * shares
        steady = rng.uniform(lows[means.argmax()].mean(), means.max())
        channels = [
            {"model": "discrete", "values": [*low, 100], "weights": [*[(1 - share) / 3] * 3, share]}
            for low, share in zip(lows.tolist(), shares.tolist(), strict=True)
        ]
        channels.append({"model": "discrete", "values": [0.9 * steady, 1.1 * steady]})
        cost = float(rng.choice([1, 5, 20, 100]))
        adaptation = str(rng.choice(["ideal", "measured"]))
        name = f"{number}: {size} bursty, low rates within {spread}, cost {cost:g}, {adaptation}"
        link = {"adaptation": adaptation}
        scenarios[name] = {"channels": channels, "link": link, "probe": {"cost": cost}}
    return scenarios
