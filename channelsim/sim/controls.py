"""What a user's SimPy process gets: the `Environment`, and handles to watch and change the run."""

from typing import Any

import numpy as np
import simpy

from channelsim.scenario.checks import snr_channel
from channelsim.scenario.loading import explained
from channelsim.scenario.sections import Event, Probe
from channelsim.sim.transmitters import Transmitters


class Controls:
    """A user's handle on one run. At time t, slots 1 to t have been played."""

    def __init__(self, run: Transmitters) -> None:
        self._run = run
        self.env: simpy.Environment = run.world.env  # Its clock counts slots.
        self.scenario = run.scenario
        self.replication = run.world.replication
        self.channel_names = run.scenario.channel_names
        self._last_row = run.follow_last_rows()

    def last_slot(self, transmitter: int = 0) -> Any:
        """The latest row of the slot log, with channels by name or None; None before the first."""
        row = self._last_row(range(self.scenario.network.transmitters)[transmitter])
        if row is None:
            return None
        last = row._make(np.asarray(column).item() for column in row)
        names = [*self.channel_names, None]
        return last._replace(
            probed=names[last.probed], backup=names[last.backup], used=names[last.used]
        )

    def sends(self) -> dict[str, int]:
        """How many sends each channel has had so far, from all transmitters."""
        counts = (self._run.warmup_sends + self._run.accounts.channel_use["used"]).tolist()
        return dict(zip(self.channel_names, counts, strict=True))

    def set_channel(
        self, channel: str, *, mean_snr_db: float | None = None, offset_db: float | None = None
    ) -> None:
        """From the next slot on, do what an `[[events]]` entry with these keys does."""
        with explained("set_channel"):
            snr_channel(self.scenario, channel)
            event = Event(at_s=0, channel=channel, mean_snr_db=mean_snr_db, offset_db=offset_db)
        self._run.world.change(event)
        self._run.process_set_channel = True

    def set_probe_cost(self, cost: float) -> None:
        """From the next slot on, `probe.cost` is this; the policies and the oracle know it."""
        with explained("set_probe_cost"):
            cost = Probe(cost=cost).cost
        self._run.benchmark.priced = self.scenario.at_price("probe.cost", cost)
        self._run.process_set_cost = True
