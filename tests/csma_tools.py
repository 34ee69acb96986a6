"""Scenarios under CSMA, and 802.11a's timing in µs, typed apart from the package's."""

import numpy as np
import pandas as pd
from tools import play, scenario

from channelsim import idle, probe, send

SLOT, SIFS, DIFS, TIMEOUT, RTS, CTS = 9, 16, 34, 45, 52, 44
HANDSHAKE = RTS + SIFS + CTS
RATES = np.array([6, 9, 12, 18, 24, 36, 48, 54])
NO_BACKOFF = {"cw_min": 0, "cw_max": 0}
CLEAR, DEAD = 40, -20  # In dB.


def data_us(rate, packet_bytes=1500):
    return 20 + 4 * np.ceil((22 + 8 * (packet_bytes + 36)) / (4 * rate))


def exchange_us(rate, packet_bytes=1500):
    """DATA, SIFS and ACK."""
    return data_us(rate, packet_bytes) + SIFS + np.select([rate >= 24, rate >= 12], [28, 32], 44)


def cell(*channels, policy, senders=1, link=None, network=None, **keys):
    return scenario(
        *channels,
        policy=policy,
        link={"model": "ieee80211a"} | (link or {}),
        network={"contention": "csma", "transmitters": senders} | (network or {}),
        **keys,
    )


def fixed(rate_mbps, **keys):
    return {"name": "fixed", "channel": "ch0", "rate_mbps": rate_mbps, **keys}


class Script:
    """Goes round a list of actions, such as "probe 0", "send 1 54" and "idle"."""

    def __init__(self, radio, actions):
        self.actions, self.done = actions, 0

    def decide(self, radio, slot):
        verb, *numbers = self.actions[self.done % len(self.actions)].split()
        self.done += 1
        if verb == "send":
            return send(int(numbers[0]), rate=float(numbers[1]))
        return probe(int(numbers[0])) if verb == "probe" else idle()

    def observe(self, radio, slot, channel, rate, is_reading):
        pass


def script(*actions):
    return {"name": Script, "actions": list(actions)}


def turns(tables, **options):
    """A run's metrics, with its whole log as `turns`, whose times are also in µs."""
    played = play(tables, **options)
    logs = (pd.DataFrame(log._asdict()).assign(transmitter=n) for n, log in enumerate(played.logs))
    log = pd.concat(logs, ignore_index=True)
    times = {f"{name}_us": log[f"{name}_s"] * 1e6 for name in ("time", "probe", "send", "end")}
    played.turns = log.assign(**times, length_us=times["end_us"] - times["time_us"])
    return played
