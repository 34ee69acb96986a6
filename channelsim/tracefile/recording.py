"""What was read from a trace's file, free of the file's layout."""

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from channelsim.core.arrays import Floats, Ints


@dataclass(frozen=True, eq=False)
class Track:
    """One channel's samples, in order."""

    values_db: Floats
    """A missing cell has the value that it plays. An outage is -inf."""
    rows: Ints | None
    """The recording's row of each value; None if the n-th value is the n-th row's."""
    samples: int
    """How many cells were not missing."""
    mean_db: float | None
    """Their mean without the outages; None if there is nothing else."""


@dataclass(frozen=True, eq=False)
class Recording:
    """Channels that were measured together. Equal if the data are."""

    names: list[str] | None
    tracks: list[Track]
    times_ns: Ints | None
    """Each row's time, ascending from 0. A long file has a row for each instant."""
    description: str
    remarks: list[str]

    @cached_property
    def digest(self) -> str:
        """A digest of the names, times and values."""
        sizes = [(len(track.values_db), track.samples, track.rows is None) for track in self.tracks]
        digest = hashlib.sha256(repr((self.names, sizes, self.timeline)).encode())
        for track in self.tracks:
            for array in (track.values_db, track.rows):
                if array is not None:
                    digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    @cached_property
    def timeline(self) -> str:
        """A digest of the times alone."""
        return "" if self.times_ns is None else hashlib.sha256(self.times_ns.tobytes()).hexdigest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Recording) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)
