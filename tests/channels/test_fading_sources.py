"""What every source promises: the same values however they are read, in flat memory."""

import tracemalloc

import numpy as np
import pytest
from fading_tools import SLOT_S, distributions_of, simulate, trace

from channelsim.channels.base import Realisation, Timing
from channelsim.channels.markov import Markov
from channelsim.channels.nakagami import Nakagami
from channelsim.channels.rician import Rayleigh, Rician
from channelsim.channels.tdl import Tdl

SHADOWING = {"shadowing_db": 6, "shadowing_time_s": 0.05}
LINK = {"mean_snr_db": 10, "count": 3, "delay_spread_ns": 30}
MOVING = [
    Rayleigh(mean_snr_db=[0, 10], doppler_hz=7),
    Rayleigh(mean_snr_db=0, count=3, doppler_hz=730, correlation=0.4),
    Rician(mean_snr_db=0, k_factor_db=5, speed_kmh=30, carrier_ghz=5, **SHADOWING),
    Nakagami(mean_snr_db=0, count=2, m=1.3, doppler_hz=100),
    Tdl(profile="D", doppler_hz=50, **LINK),
    Rayleigh(mean_snr_db=[0, 5], doppler_hz=90, correlation=[[1, -0.7], [-0.7, 1]], **SHADOWING),
]
ENTRIES = [
    *MOVING,
    Rayleigh(mean_snr_db=[0, 10]),
    Rician(mean_snr_db=0, count=2, k_factor_db=5, correlation=0.5, **SHADOWING),
    Nakagami(mean_snr_db=0, m=0.6),
    Tdl(profile="B", **LINK),
    Markov(snr_db=[0, 20], transitions=[[0.9, 0.1], [0.3, 0.7]], count=2),
]
BLOCKS = [1, 1, 7, 1991, 1, 4096, 333]


@pytest.mark.parametrize("entry", ENTRIES)
def test_blocks_change_nothing_and_a_short_run_is_a_prefix(entry):
    whole = trace(entry, 9000)
    assert np.array_equal(simulate(entry, BLOCKS)[0], whole[:, : sum(BLOCKS)])


@pytest.mark.parametrize("entry", MOVING)
@pytest.mark.parametrize("age_slots", [0.2, 1, 4321.5])
def test_the_truth_does_not_depend_on_the_age_nor_readings_on_blocks(entry, age_slots):
    snr, stale = simulate(entry, BLOCKS, age_slots * SLOT_S)
    assert np.array_equal(snr, trace(entry, sum(BLOCKS)))
    assert np.array_equal(stale, simulate(entry, [sum(BLOCKS)], age_slots * SLOT_S)[1])


@pytest.mark.parametrize("entry", MOVING)
@pytest.mark.parametrize("age_slots", [1, 3, 9, 2500])
def test_a_reading_whole_slots_old_is_that_slots_truth(entry, age_slots):
    snr, stale = simulate(entry, [7000], age_slots * SLOT_S)
    assert np.allclose(stale[:, age_slots:], snr[:, :-age_slots], rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("entry", ENTRIES)
def test_every_index_of_a_realisation_gives_other_fading(entry):
    realisations = [
        Realisation(1),
        Realisation(2),
        Realisation(1, replication=1),
        Realisation(1, transmitter=1),
        Realisation(1, 0, 0, 5),
    ]
    assert len({trace(entry, 200, realisation).tobytes() for realisation in realisations}) == len(
        realisations
    )


@pytest.mark.parametrize("doppler_hz", [None, 20])
def test_a_channel_fades_alike_in_any_entry(doppler_hz):
    keys = {"mean_snr_db": 0, "k_factor_db": 3, "doppler_hz": doppler_hz, **SHADOWING}
    alone = trace(Rician(**keys), 3000, Realisation(1, first_channel=4))
    assert np.allclose(alone[0], trace(Rician(count=9, **keys), 3000)[4], rtol=1e-4, atol=1e-5)


def test_memory_is_flat():
    source = MOVING[2].open(Timing(SLOT_S, 0.7), Realisation(1))
    snr, stale = np.empty((2, 1, 50_000))
    source.fill(snr, stale)
    tracemalloc.start()
    for _ in range(20):
        source.fill(snr, stale)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < snr.nbytes


@pytest.mark.parametrize(
    "entry",
    [
        Rayleigh(mean_snr_db=[-50, 100], doppler_hz=1e-6),
        Rayleigh(mean_snr_db=[-200, 200], doppler_hz=1e5, correlation=1),
        Rician(mean_snr_db=100, k_factor_db=80, doppler_hz=0),
        Rician(
            mean_snr_db=0, k_factor_db=-100, doppler_hz=1, shadowing_db=20, shadowing_time_s=1e9
        ),
        Nakagami(mean_snr_db=0, m=1e5, doppler_hz=1, shadowing_db=1e-9, shadowing_time_s=1e-9),
        Nakagami(mean_snr_db=0, m=0.51, doppler_hz=1e3),
        Tdl(mean_snr_db=[-200, 200], profile="E", delay_spread_ns=1, doppler_hz=1e-6),
    ],
)
def test_extreme_values_give_finite_positive_snrs(entry):
    entry.check(Timing(SLOT_S, slots=3000))
    for snr in simulate(entry, [3000], 0.3 * SLOT_S):
        assert np.isfinite(snr).all()
        assert (snr > 0).all()
    for distribution in distributions_of(entry):
        assert np.isfinite(
            distribution.snr if entry.is_joint else distribution.gain_cdf(np.logspace(-9, 9))
        ).all()
