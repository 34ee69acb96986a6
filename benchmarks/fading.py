"""Clarke fading on 16 channels, against a generator that makes a whole trace by one SciPy IFFT."""

import time
from collections.abc import Callable

import numpy as np
from scipy.fft import fftfreq, ifft

from channelsim.channels.base import Realisation, Timing
from channelsim.channels.rician import Rayleigh

CHANNELS = 16
SLOTS = 2**18
BLOCK_SLOTS = 4096
SLOT_S = 1e-3
TARGETS = {0.01: 3.0, 0.1: 1.2}
"""The least speed ratio at each Doppler x slot."""


def whole_trace(doppler_per_slot: float) -> None:
    """Noise in the Doppler band alone, shaped once for all channels; a power-of-two IFFT each."""
    generator = np.random.Generator(np.random.SFC64(0))
    frequency = fftfreq(SLOTS) / doppler_per_slot
    band = np.flatnonzero(np.abs(frequency) < 1)
    amplitude = (1 - frequency[band] ** 2) ** -0.25
    amplitude /= np.sqrt(2 * np.sum(amplitude**2))
    snr, spectrum = np.empty(SLOTS), np.zeros(SLOTS, complex)
    for _ in range(CHANNELS):
        spectrum[band] = amplitude * generator.standard_normal(2 * len(band)).view(complex)
        gain = ifft(spectrum, norm="forward")
        np.add(gain.real**2, gain.imag**2, out=snr)


def in_blocks(doppler_per_slot: float) -> None:
    """The same job by channelsim, opening included."""
    entry = Rayleigh(mean_snr_db=0, count=CHANNELS, doppler_hz=doppler_per_slot / SLOT_S)
    source = entry.open(Timing(SLOT_S), Realisation(seed=0))
    snr = np.empty((CHANNELS, BLOCK_SLOTS))
    for _ in range(SLOTS // BLOCK_SLOTS):
        source.fill(snr, None)


def ns_per_sample(generate: Callable[[float], None], doppler_per_slot: float) -> float:
    """The least CPU time of five runs, which leaves out compiling."""
    seconds = []
    for _ in range(5):
        start = time.process_time()
        generate(doppler_per_slot)
        seconds.append(time.process_time() - start)
    return min(seconds) / (CHANNELS * SLOTS) * 1e9


def speed_ratios() -> dict[float, float]:
    """How many times as fast as the whole-trace generator channelsim is, by Doppler x slot."""
    return {
        doppler: ns_per_sample(whole_trace, doppler) / ns_per_sample(in_blocks, doppler)
        for doppler in TARGETS
    }


if __name__ == "__main__":
    for doppler, ratio in speed_ratios().items():
        print(
            f"Doppler x slot = {doppler}: {ratio:.1f} times as fast (target {TARGETS[doppler]}), "
            f"{ns_per_sample(in_blocks, doppler):.2f} ns a channel-sample"
        )
