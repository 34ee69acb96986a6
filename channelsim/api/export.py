"""`channelsim.export`: writing the SINR that a run sees to a CSV or Parquet file."""

import os
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from channelsim.core import limits
from channelsim.core.arrays import to_db
from channelsim.core.errors import InputError, RunError
from channelsim.core.files import atomic_write, user_path
from channelsim.results import csv_text
from channelsim.scenario.loading import ScenarioSource, load_scenario
from channelsim.scenario.schema import Scenario
from channelsim.sim.world import World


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
    _check(scenario, path)
    if path.exists() and not overwrite:
        raise InputError(f"{path} is here already; choose another --out, or add --overwrite")
    names = ["time_s", *scenario.channel_names]
    world = World(scenario, replication)
    with ExitStack() as stack:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            file = stack.enter_context(atomic_write(path))
        except OSError as error:
            raise InputError(f"cannot write {path}: {error.strerror}") from None
        if path.suffix.lower() == ".csv":
            file.write(csv_text.header(names))
            parquet = None
        else:
            schema = pa.schema([(name, pa.float64()) for name in names])
            parquet = stack.enter_context(pq.ParquetWriter(file, schema, use_dictionary=False))

        def write_burst(start: int, stop: int) -> None:
            slots_before = world.slots_before_block + np.arange(start, stop)
            snr_db = to_db(world.propagation.sinr(0)[:, start:stop])
            table = pa.table([slots_before * scenario.run.slot_us / 1e6, *snr_db], names=names)
            if parquet:
                parquet.write(table)
            else:
                file.write(csv_text.rows(table))

        world.players.append(write_burst)
        try:
            world.run()
        except OSError as error:
            raise RunError(f"cannot write {path}: {error.strerror or error}") from error


def _check(scenario: Scenario, path: Path) -> None:
    origin = scenario.draft.origin
    if path.suffix.lower() not in (".csv", ".parquet") or path.is_dir():
        raise InputError(f"{path}: --out must name a .csv or .parquet file")
    for index, entry in enumerate(scenario.channels):
        if entry.gives_rates:
            raise InputError(f"{origin}: channels[{index}].model: discrete channels have no SNR")
        trace_file = getattr(entry, "file", None)
        if (
            trace_file
            and (scenario.draft.folder / user_path(trace_file)).resolve() == path.resolve()
        ):
            raise InputError(f"{path} is the scenario's own trace; choose another --out")
    if "time_s" in scenario.channel_names:
        raise InputError(f"{origin}: channels.name: 'time_s' is the time column's; choose another")
    if (cells := scenario.run.slots * len(scenario.channel_names)) > limits.EXPORT_CELLS:
        raise InputError(
            f"{origin}: run.slots: {cells:,} values is over export's limit of "
            f"{limits.EXPORT_CELLS:,}; lower it with --set run.slots=N"
        )
