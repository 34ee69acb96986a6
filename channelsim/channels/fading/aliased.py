"""Fading with Clarke's spectrum that is so fast that it is made at the slots alone.

Sampled once a slot, frequencies that differ by the slot rate are one. So a block needs one inverse
FFT of the folded spectrum, however large the Doppler shift.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import count, pairwise

import numpy as np
from numpy.typing import NDArray
lazy from scipy.fft import ifft

from channelsim.channels.fading.clarke import spectrum_shares
from channelsim.channels.fading.gaussian import CHUNK_SLOTS, Noise, Streams
from channelsim.core.arrays import Singles
from channelsim.core.jit import kernel

# Independent blocks overlap by this much. The squares of the two windows add up to 1 there.
FADE_SLOTS = 400
BLOCK_SLOTS = CHUNK_SLOTS + FADE_SLOTS
_RISE = np.sin(np.pi / 2 * (np.arange(FADE_SLOTS) + 0.5) / FADE_SLOTS).astype(np.float32)
_RENEWAL_BLOCK = 2**64  # Noise that no run reaches.


def aliased_chunks(
    streams: Streams, paths: int, periods: float, age_slots: float = 0.0
) -> Iterator[Singles]:
    """The paths' parts `age_slots` before each slot, shaped like `ClarkeProcess.read`'s.

    `periods` is the Doppler shift times the slot.
    """
    whole, fraction = divmod(age_slots, 1)
    first, skipped = divmod(-int(whole), CHUNK_SLOTS)
    chunks = _overlapped(_blocks(streams, paths, periods, fraction, first - 1))
    if not skipped:
        return chunks
    return (
        np.dstack([one[..., skipped:], other[..., :skipped]]) for one, other in pairwise(chunks)
    )


def _blocks(
    streams: Streams, paths: int, periods: float, fraction: float, first: int
) -> Iterator[Singles]:
    """The blocks from number `first` on, a `fraction` of a slot early."""
    kept, renewed = _amplitudes(periods, fraction)
    noise = Noise(streams, paths, BLOCK_SLOTS)
    for index in count(first):
        spectrum = noise.block(index).view(np.complex64).reshape(-1, BLOCK_SLOTS)
        spectrum *= kept
        if fraction:
            renewal = noise.block(_RENEWAL_BLOCK + index).view(np.complex64)
            spectrum += renewed * renewal.reshape(spectrum.shape)
        gains = ifft(spectrum, norm="forward", overwrite_x=True)
        yield gains.view(np.float32).reshape(len(streams), paths, -1)


def _overlapped(blocks: Iterator[Singles]) -> Iterator[Singles]:
    for ending, starting in pairwise(blocks):
        chunk = np.empty((len(starting), 2 * starting.shape[1], CHUNK_SLOTS), np.float32)
        _cross_fade(ending, starting, _RISE, chunk)
        yield chunk


@kernel
def _cross_fade(ending: Singles, starting: Singles, rise: Singles, chunk: Singles) -> None:
    """The blocks have each slot's real and imaginary part side by side, and `chunk` in two rows."""
    for stream in range(len(starting)):
        for path in range(starting.shape[1]):
            old, new = ending[stream, path, 2 * CHUNK_SLOTS :], starting[stream, path]
            real, imaginary = chunk[stream, 2 * path], chunk[stream, 2 * path + 1]
            for slot in range(CHUNK_SLOTS):
                real[slot], imaginary[slot] = new[2 * slot], new[2 * slot + 1]
            for slot in range(FADE_SLOTS):
                up, down = rise[slot], rise[FADE_SLOTS - 1 - slot]
                real[slot] = up * real[slot] + down * old[2 * slot]
                imaginary[slot] = up * imaginary[slot] + down * old[2 * slot + 1]


@lru_cache(maxsize=64)
def _amplitudes(periods: float, fraction: float) -> NDArray[np.complex64]:
    """By bin, the weights of the slots' own noise and of new noise, a `fraction` of a slot earlier.

    With S the sum of a bin's aliased shares s, and C that of s exp(-2πj f x fraction), they are
    C / sqrt(S) and sqrt(S - |C|² / S).
    """
    shares = spectrum_shares(periods * BLOCK_SLOTS)
    bins = np.arange(len(shares)) - len(shares) // 2
    power, cross = np.zeros(BLOCK_SLOTS), np.zeros(BLOCK_SLOTS, complex)
    np.add.at(power, bins % BLOCK_SLOTS, shares)
    np.add.at(
        cross, bins % BLOCK_SLOTS, shares * np.exp(-2j * np.pi * bins / BLOCK_SLOTS * fraction)
    )
    kept = np.divide(cross, np.sqrt(power), out=cross, where=power > 0)
    return np.array([kept, np.sqrt((power - abs(kept) ** 2).clip(min=0))], np.complex64)
