"""One replication outside a study: driven by a user through SimPy, or exported as a trace."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
lazy from pyarrow import csv, float64, parquet, schema, table

from channelsim.core import limits
from channelsim.core.arrays import to_db
from channelsim.core.errors import InputError, RunError, suggest
from channelsim.core.files import atomic_write, user_path
from channelsim.results.outcome import outcome
from channelsim.scenario.loading import ScenarioSource, load_scenario
from channelsim.scenario.schema import Scenario
from channelsim.sim.benchmark import Benchmark
from channelsim.sim.controls import Controls
from channelsim.sim.media import new_run
from channelsim.sim.world import World
lazy from channelsim.results.stored import csv_header


class Simulation(Controls):
    """One replication of one policy (by label; the first by default), sweep aside."""

    def __init__(
        self, scenario: ScenarioSource, policy: str | None = None, replication: int = 0
    ) -> None:
        scenario = load_scenario(scenario)
        policies = {entry.title: entry for entry in scenario.policies}
        if policy is not None and policy not in policies:
            raise InputError(f"no policy is {policy!r}; {suggest(policy, policies)}")
        world = World(scenario, replication)
        chosen = scenario.policies[0] if policy is None else policies[policy]
        super().__init__(new_run(world, Benchmark(scenario, world), chosen))

    def run(self) -> dict[str, float]:
        """Play the slots that are left, and return the metrics of a row of `replications.csv`."""
        self._run.world.run()
        return outcome(self._run).metrics


def export(
    scenario: ScenarioSource,
    out: str | os.PathLike[str],
    replication: int = 0,
    set: Mapping[str, Any] | None = None,
    *,
    overwrite: bool = False,
) -> None:
    """Write `time_s` and each channel's SINR in dB, as the first transmitter meets them."""
    scenario, path = load_scenario(scenario, set), user_path(out)
    _check_export(scenario, path)
    if path.exists() and not overwrite:
        raise InputError(f"{path} is here already; choose another --out, or add --overwrite")
    columns = schema([(name, float64()) for name in ("time_s", *scenario.channel_names)])
    world = World(scenario, replication)
    with ExitStack() as stack:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            file = stack.enter_context(atomic_write(path))
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None
        if path.suffix.lower() == ".csv":
            file.write(csv_header(columns.names))
            options = csv.WriteOptions(include_header=False)
            writer = stack.enter_context(csv.CSVWriter(file, columns, write_options=options))
        else:
            writer = stack.enter_context(parquet.ParquetWriter(file, columns, use_dictionary=False))

        def write_burst(start: int, stop: int) -> None:
            slots_before = world.slots_before_block + np.arange(start, stop)
            snr_db = to_db(world.propagation.sinr(0)[:, start:stop])
            writer.write(table([slots_before * scenario.run.slot_us / 1e6, *snr_db], columns.names))

        world.players.append(write_burst)
        try:
            world.run()
        except OSError as error:
            raise RunError(f"cannot write {path}: {error.strerror or error}") from error


def _check_export(scenario: Scenario, path: Path) -> None:
    origin = scenario.draft.origin
    if path.suffix.lower() not in (".csv", ".parquet") or path.is_dir():
        raise InputError(f"{path}: --out must name a .csv or .parquet file")
    for index, entry in enumerate(scenario.channels):
        if entry.gives_rates:
            raise InputError(f"{origin}: channels[{index}].model: discrete channels have no SNR")
        trace = getattr(entry, "file", None)
        if trace and (scenario.draft.folder / user_path(trace)).resolve() == path.resolve():
            raise InputError(f"{path} is the scenario's own trace; choose another --out")
    if "time_s" in scenario.channel_names:
        raise InputError(f"{origin}: channels.name: 'time_s' is the time column's; choose another")
    if (cells := scenario.run.played_slots * len(scenario.channel_names)) > limits.EXPORT_CELLS:
        raise InputError(
            f"{origin}: run.slots: {cells:,} values is over export's limit of "
            f"{limits.EXPORT_CELLS:,}; lower it with --set run.slots=N"
        )
