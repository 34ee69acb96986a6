"""The keys that are prices, and so have a break-even. Importing this module must stay cheap."""

import re

COST, AIRTIME, ENERGY = "probe.cost", "probe.airtime_us", "energy.probe_uj"

_PRICE_KEY = re.compile(
    r"energy\.probe_uj|(?:channels\.(?:(?P<entry>.+)\.)?)?probe\.(?:cost|airtime_us)", re.I
)


def price_kind(key: str) -> str | None:
    """`COST`, `AIRTIME` or `ENERGY` for a dotted key, of the scenario or an entry; else None."""
    return ".".join(key.lower().split(".")[-2:]) if _PRICE_KEY.fullmatch(key) else None


def priced_entry(key: str) -> str | None:
    """The NAME of a price `channels.NAME.probe.cost`; None if the key names no entry."""
    match = _PRICE_KEY.fullmatch(key)
    return match["entry"] if match else None
