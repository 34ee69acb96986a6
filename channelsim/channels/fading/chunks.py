"""A source that works in chunks of one length, whatever blocks are asked of it."""

from collections.abc import Iterator
from typing import NamedTuple

from channelsim.channels.fading.noise import Singles
from channelsim.core.arrays import Floats
from channelsim.core.jit import kernel

CHUNK_SLOTS = 2000
"""Not a power of two: rows that far apart would compete for the same lines of the CPU's cache."""


class Chunk(NamedTuple):
    """Values of shape (..., CHUNK_SLOTS), and the same a reading's age earlier if it has one."""

    fresh: Singles
    stale: Singles | None


class ChunkedSource:
    """Serves power gains times `mean_snr`. No rounding can depend on the blocks' lengths."""

    def __init__(self, gains: Iterator[Chunk], mean_snr: Floats) -> None:
        self._gains = gains
        self._mean_snr = mean_snr
        self._chunk: Chunk
        self._used = CHUNK_SLOTS

    def fill(self, snr: Floats, stale_snr: Floats | None) -> None:
        """Write the next slots' linear SNR, and that of the readings."""
        done = 0
        while done < snr.shape[1]:
            if self._used == CHUNK_SLOTS:
                self._chunk, self._used = next(self._gains), 0
            slots = min(snr.shape[1] - done, CHUNK_SLOTS - self._used)
            fresh, stale = self._chunk
            _scale(fresh, self._used, self._mean_snr, snr, done, slots)
            if stale is not None and stale_snr is not None:
                _scale(stale, self._used, self._mean_snr, stale_snr, done, slots)
            done += slots
            self._used += slots


@kernel
def _scale(gains: Singles, used: int, mean_snr: Floats, snr: Floats, done: int, slots: int) -> None:
    for channel in range(len(mean_snr)):
        source, target, mean = gains[channel, used:], snr[channel, done:], mean_snr[channel]
        for slot in range(slots):
            target[slot] = mean * source[slot]
