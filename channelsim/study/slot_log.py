"""The slot log: streaming every slot of a task to a Parquet file."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, BinaryIO, Self

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from channelsim.sim.transmitters import Slot, Transmitters
from channelsim.study.plan import Study

_ROWS_PER_GROUP = 2**18
_BURSTS_PER_GROUP = 2**10


def _repeated(value: Any, rows: int) -> Any:
    if isinstance(value, str):
        return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int16), [value])
    return np.full(rows, value)


class SlotLog:
    """One task's Parquet file, written a row group at a time."""

    def __init__(self, study: Study, sink: Path | BinaryIO) -> None:
        self._sink, self._key_names = sink, list(study.cases[0].keys)
        self._is_network = any(point.scenario.network.transmitters > 1 for point in study.points)
        self._writer: Any = None
        self._waiting: list[Any] = []
        self._waiting_rows = 0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: object, *_: object) -> None:
        if self._waiting and not failure:
            self._flush()
        if self._writer:
            self._writer.close()

    def listener(self, keys: dict[str, Any], run: Transmitters) -> Callable[[int, int], None]:
        """A callback that logs each burst of a run, in rows that begin with `keys`."""
        channels = pa.array(run.scenario.channel_names)
        constants = keys | {"replication": run.world.replication}

        def listen(start: int, stop: int) -> None:
            for n in range(run.scenario.network.transmitters):
                leading = constants | ({"transmitter": n} if self._is_network else {})
                self._add(leading, run.slots(n, start, stop), channels)

        return listen

    def _add(self, leading: dict[str, Any], played: Slot, channels: Any) -> None:
        columns = {key: _repeated(value, len(played.slot)) for key, value in leading.items()}
        for key, values in played._asdict().items():
            if key in ("probed", "backup", "used"):
                columns[key] = pa.DictionaryArray.from_arrays(values, channels, mask=values < 0)
            else:
                columns[key] = pa.array(values, from_pandas=True)
        self._waiting.append(pa.table(columns))
        self._waiting_rows += len(played.slot)
        if self._waiting_rows >= _ROWS_PER_GROUP or len(self._waiting) >= _BURSTS_PER_GROUP:
            self._flush()

    def _flush(self) -> None:
        table = pa.concat_tables(self._waiting).combine_chunks()
        # Without Arrow's own schema in the file, names read back as plain text.
        self._writer = self._writer or pq.ParquetWriter(
            self._sink,
            table.schema,
            store_schema=False,
            use_dictionary=[name for name in table.column_names if name != "slot"],
            column_encoding={"slot": "DELTA_BINARY_PACKED"},
            write_statistics=[*self._key_names, "replication", "slot"],
        )
        self._writer.write_table(table)
        self._waiting, self._waiting_rows = [], 0
