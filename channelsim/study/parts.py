"""A part: the file that holds one task's runs. It has all their numbers in a row, and a layout."""

import json
import math
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from channelsim.core.files import atomic_write
from channelsim.results.pooled import StackedRuns
from channelsim.study.identity import JobId

DAMAGE = BadZipFile, EOFError, KeyError, ValueError  # What reading a cut or changed part raises.

Span = tuple[JobId, range]  # Consecutive replications of a job.


def write_part(path: Path, stored: list[tuple[JobId, StackedRuns]]) -> None:
    layout, values = [], []
    for job, (replications, *names, arrays) in stored:
        shapes = {name: array.shape for name, array in arrays.items()}
        layout.append([job, [replications.start, replications.stop], *names, shapes])
        values += [array.ravel() for array in arrays.values()]
    with atomic_write(path) as file:
        np.savez(file, layout=json.dumps(layout).encode(), values=np.concatenate(values))


def read_part(path: Path) -> list[tuple[JobId, StackedRuns]]:
    with path.open("rb") as file, np.load(file) as archive:
        layout, values = json.loads(archive["layout"].item()), archive["values"]
    stored = []
    for job, span, metric_names, transmitter_metric_names, shapes in layout:
        arrays = {}
        for name, shape in shapes.items():
            size = math.prod(shape)
            arrays[name], values = values[:size].reshape(shape), values[size:]
        runs = StackedRuns(range(*span), metric_names, transmitter_metric_names, arrays)
        stored.append((JobId(*job), runs))
    return stored


def read_spans(path: Path) -> set[Span]:
    """Which runs a part holds, without reading their numbers."""
    with path.open("rb") as file, np.load(file) as archive:
        layout = json.loads(archive["layout"].item())
    return {(JobId(*job), range(*span)) for job, span, *_ in layout}
