"""A task's slot log in a folder, as later studies change its labels and the runs that it shows."""

import json
from collections import defaultdict
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from channelsim.core.errors import RunError
from channelsim.core.files import atomic_write
from channelsim.study.identity import JobId
from channelsim.study.parts import Span
from channelsim.study.plan import Job, Study
from channelsim.study.slot_log import CONTENTS_KEY, ROWS_PER_GROUP, Contents, SlotLog, contents_of


class StoredLog(NamedTuple):
    """The log as it was played is at `shown` for as long as it suits the study.

    Otherwise it is at `original`, and `shown` is a copy of the rows that the study has, if any.
    """

    shown: Path
    original: Path

    @property
    def _played(self) -> Path:
        return self.original if self.original.exists() else self.shown

    def spans(self) -> set[Span]:
        """The runs that were logged; none if the file is damaged."""
        contents = _read_contents(self._played)
        return {logged.span for logged in contents.runs} if contents else set()

    def remove(self) -> None:
        for path in self:
            path.unlink(missing_ok=True)

    def align(self, study: Study, jobs_of: Mapping[JobId, list[Job]]) -> None:
        """Show the study's runs. Whenever this is interrupted, no row is lost."""
        played = _read_contents(self._played)
        assert played
        spans = [
            (job, kept)
            for job_id, replications in dict.fromkeys(logged.span for logged in played.runs)
            if (kept := replications[: max(0, study.replications - replications.start)])
            for job in jobs_of.get(job_id, ())
        ]
        wanted = contents_of(study, spans)
        if wanted.text == played.text:
            self._played.replace(self.shown)
            return
        self._played.replace(self.original)
        if not spans:
            self.shown.unlink(missing_ok=True)
        elif not (shown := _read_contents(self.shown)) or shown.text != wanted.text:
            try:
                self._copy(played, wanted, study.replications)
            except pa.ArrowInvalid as error:
                raise RunError(f"{self.original} is damaged: {error}; delete it") from None

    def _copy(self, played: Contents, wanted: Contents, replications: int) -> None:
        names = list(played.runs[0].cells)
        old_cells = {logged.job: json.dumps(logged.cells) for logged in played.runs}
        renamed: dict[str, list[dict[str, Any]]] = defaultdict(list)
        for logged in wanted.runs:
            if logged.cells not in (cases := renamed[old_cells[logged.job]]):
                cases.append(logged.cells)
        with ExitStack() as stack:
            source = stack.enter_context(pq.ParquetFile(self.original))
            log = SlotLog(wanted, stack.enter_context(atomic_write(self.shown)), stack)

            def add(cells: dict[str, Any], rows: Any) -> None:
                log.add(cells, {name: rows[name] for name in rows.column_names[len(names) :]})

            add(wanted.runs[0].cells, source.schema_arrow.empty_table())  # In case no row follows.
            for batch in source.iter_batches(ROWS_PER_GROUP):
                rows = pa.table(batch).filter(pc.field("replication") < replications)
                keys = rows.select(names)
                for places in keys.to_pandas().groupby(names, dropna=False).indices.values():
                    for cells in renamed[json.dumps(keys.slice(places[0], 1).to_pylist()[0])]:
                        add(cells, rows.take(places))
            log.flush()


def _read_contents(path: Path) -> Contents | None:
    """What a file says that it holds, or None if it is missing or cut."""
    if path.exists():
        with path.open("rb") as file, suppress(OSError, ValueError):
            return Contents.parse((pq.read_metadata(file).metadata or {}).get(CONTENTS_KEY, b""))
    return None
