"""Plug-ins that do next to nothing, so that what is timed is the engine."""

from channelsim import UCBP, probe, send


class Sends:
    def __init__(self, radio):
        pass

    def choose(self, radio, slot):
        return send(0)

    def learn(self, radio, channel, rate):
        pass


class Probes(Sends):
    def choose(self, radio, slot):
        return probe(1, 0)

    def keep(self, radio, channel, backup, reading):
        return reading > 30


class CompiledProbes(Probes):
    compiled = True


class OwnUcbp(UCBP):
    pass


class Gaussian:
    def __init__(self, rng):
        self.rng = rng

    def snr_db(self, times_s):
        return self.rng.normal(15, 5, len(times_s))


class Columns:
    """Sixteen channels from a table that is drawn once, so that the time is the engine's."""

    def __init__(self, rng):
        self.rng, self.table = rng, rng.normal(range(7, 23), 5, (8192, 16))

    def snr_db(self, times_s):
        return self.table[self.rng.integers(4096) :][: len(times_s)]
