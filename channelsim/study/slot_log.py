"""The slot log: streaming every slot of a task to a Parquet file."""

from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from channelsim.sim.csma.transmitters import CsmaSlot
from channelsim.sim.transmitters import Transmitters
from channelsim.study.plan import Study

_ROWS_PER_GROUP = 2**18
_BURSTS_PER_GROUP = 2**10


def _repeated(value: Any, rows: int) -> Any:
    """A column of one value, unless it is an array already."""
    if isinstance(value, str):
        return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int16), [value])
    return np.full(rows, value)


class SlotLog:
    """One task's Parquet file, written a row group at a time, and closed by `stack`."""

    def __init__(self, study: Study, sink: Path | BinaryIO, stack: ExitStack) -> None:
        self._sink, self._stack, self._key_names = sink, stack, list(study.cases[0].keys)
        self._is_network = any(point.scenario.network.transmitters > 1 for point in study.points)
        self._has_csma = any(point.scenario.is_csma for point in study.points)
        self._writer: Any = None
        self._waiting: list[Any] = []
        self._waiting_rows = 0

    def listener(self, keys: dict[str, Any], run: Transmitters) -> Callable[[int, int], None]:
        """A callback that logs each counted burst of a run, in rows that begin with `keys`."""
        channels = pa.array(run.scenario.channel_names)
        constants = keys | {"replication": run.world.replication}

        def listen(start: int, stop: int) -> None:
            for n, rows in run.log(start, stop) if run.world.is_warm else ():
                leading = constants | ({"transmitter": n} if self._is_network else {})
                self._add(leading, rows, channels)

        return listen

    def _add(self, leading: dict[str, Any], played: Any, channels: Any) -> None:
        columns = {key: _repeated(value, len(played.slot)) for key, value in leading.items()}
        for key, values in played._asdict().items():
            if key in ("probed", "backup", "used"):
                columns[key] = pa.DictionaryArray.from_arrays(values, channels, mask=values < 0)
            else:
                columns[key] = pa.array(values, from_pandas=True)
        # All files have one schema, also where a sweep has both media.
        for key in CsmaSlot._fields[len(played) :] if self._has_csma else ():
            kind = pa.float64() if key.endswith("_s") else pa.int64()
            columns[key] = pa.nulls(len(played.slot), kind)
        self._waiting.append(pa.table(columns))
        self._waiting_rows += len(played.slot)
        if self._waiting_rows >= _ROWS_PER_GROUP or len(self._waiting) >= _BURSTS_PER_GROUP:
            self.flush()

    def flush(self) -> None:
        if not self._waiting:
            return
        table = pa.concat_tables(self._waiting).combine_chunks()
        if not self._writer:
            self._writer = pq.ParquetWriter(
                self._sink,
                table.schema,
                store_schema=False,  # Without Arrow's own schema, names read back as plain text.
                use_dictionary=[name for name in table.column_names if name != "slot"],
                column_encoding={"slot": "DELTA_BINARY_PACKED"},
                write_statistics=[*self._key_names, "replication", "slot"],
            )
            self._stack.callback(self._writer.close)
        self._writer.write_table(table)
        self._waiting, self._waiting_rows = [], 0
