"""The slot log: streaming every slot of a task to a Parquet file."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from channelsim.sim.csma.transmitters import CsmaSlot
from channelsim.sim.transmitters import Transmitters
from channelsim.study.identity import JobId
from channelsim.study.parts import Span
from channelsim.study.plan import Job, Study

CONTENTS_KEY = b"channelsim"
ROWS_PER_GROUP = 2**18
_BURSTS_PER_GROUP = 2**10
_CSMA_COLUMNS = CsmaSlot._fields[CsmaSlot._fields.index("time_s") :]


class LoggedRuns(NamedTuple):
    """Replications of a job, from `start` up to `stop`, and the cells that begin their rows."""

    job: JobId
    start: int
    stop: int
    cells: dict[str, Any]

    @property
    def span(self) -> Span:
        return self.job, range(self.start, self.stop)


class Contents(NamedTuple):
    """What a file says of itself in its metadata: its runs, and which optional columns it has."""

    runs: list[LoggedRuns]
    is_network: bool
    has_csma: bool

    @property
    def text(self) -> str:
        """As JSON, which also tells 2 from 2.0, and one order of columns from another."""
        return json.dumps(self)

    @classmethod
    def parse(cls, text: bytes) -> Contents:
        runs, *columns = json.loads(text)
        return cls([LoggedRuns(JobId(*job), *rest) for job, *rest in runs], *columns)


def contents_of(study: Study, spans: list[tuple[Job, range]]) -> Contents:
    """The contents of a file with these replications of these jobs."""
    runs = [
        LoggedRuns(study.job_id(job), span.start, span.stop, study.cases[job.case].keys)
        for job, span in spans
    ]
    return Contents(runs, study.is_network, study.has_csma)


def _repeated(value: Any, rows: int) -> Any:
    """A column of one value, unless it is an array already."""
    if isinstance(value, str):
        return pa.DictionaryArray.from_arrays(np.zeros(rows, np.int16), [value])
    return np.full(rows, value)


class SlotLog:
    """One task's Parquet file, written a row group at a time, and closed by `stack`."""

    def __init__(self, contents: Contents, sink: Path | BinaryIO, stack: ExitStack) -> None:
        self._contents, self._sink, self._stack = contents, sink, stack
        self._writer: Any = None
        self._waiting: list[Any] = []
        self._waiting_rows = 0

    def listener(self, keys: dict[str, Any], run: Transmitters) -> Callable[[int, int], None]:
        """A callback that logs each counted burst of a run, in rows that begin with `keys`."""
        channels = pa.array(run.scenario.channel_names)

        def listen(start: int, stop: int) -> None:
            for n, played in run.log(start, stop) if run.world.is_warm else ():
                whose = {"replication": run.world.replication, "transmitter": n}
                columns = {key: _repeated(value, len(played.slot)) for key, value in whose.items()}
                for key, values in played._asdict().items():
                    if key in ("probed", "backup", "used"):
                        is_none = values < 0
                        columns[key] = pa.DictionaryArray.from_arrays(values, channels, is_none)
                    else:
                        columns[key] = pa.array(values, from_pandas=True)
                self.add(keys, columns)

        return listen

    def add(self, keys: dict[str, Any], rows: dict[str, Any]) -> None:
        """Log rows, given by column, after `keys` and with the columns of all the study's files."""
        count, held = len(rows["slot"]), dict(rows)
        columns = {key: _repeated(value, count) for key, value in keys.items()}
        columns["replication"] = held.pop("replication")
        transmitter = held.pop("transmitter", np.zeros(count, np.int64))
        columns |= {"transmitter": transmitter} if self._contents.is_network else {}
        columns |= {key: values for key, values in held.items() if key not in _CSMA_COLUMNS}
        for key in _CSMA_COLUMNS if self._contents.has_csma else ():
            kind = pa.float64() if key.endswith("_s") else pa.int64()
            columns[key] = held[key] if key in held else pa.nulls(count, kind)
        self._waiting.append(pa.table(columns))
        self._waiting_rows += count
        if self._waiting_rows >= ROWS_PER_GROUP or len(self._waiting) >= _BURSTS_PER_GROUP:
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
                write_statistics=[*self._contents.runs[0].cells, "replication", "slot"],
            )
            self._writer.add_key_value_metadata({CONTENTS_KEY: self._contents.text})
            self._stack.callback(self._writer.close)
        self._writer.write_table(table)
        self._waiting, self._waiting_rows = [], 0
