"""Every key changes the output or is refused by name, and entries survive being saved."""

import numpy as np
import pytest
from fading_tools import trace
from pydantic import ValidationError

from channelsim.channels.base import Realisation, Timing
from channelsim.channels.markov import Markov
from channelsim.channels.nakagami import Nakagami
from channelsim.channels.rician import Rayleigh, Rician
from channelsim.channels.tdl import Tdl
from channelsim.core.errors import BadKeyError

COMMON = {"mean_snr_db": 10, "count": 2, "offset_db": 1, "speed_kmh": 10, "carrier_ghz": 5}
FLAT = {**COMMON, "shadowing_db": 4, "shadowing_time_s": 1}
LEAST = {
    Rayleigh: {"mean_snr_db": 10},
    Rician: {"mean_snr_db": 10, "k_factor_db": 3},
    Nakagami: {"mean_snr_db": 10, "m": 2},
    Tdl: {"mean_snr_db": 10, "profile": "a", "delay_spread_ns": 30},
    Markov: {"snr_db": [0, 10], "transitions": [[0.5, 0.5], [0.1, 0.9]]},
}
FULL = {
    Rayleigh: {**FLAT, "correlation": 0.3},
    Rician: {**FLAT, "correlation": 0.3, "k_factor_db": 3},
    Nakagami: {**FLAT, "m": 2.1},
    Tdl: {**LEAST[Tdl], **COMMON, "spacing_mhz": 20, "subband_mhz": 10},
    Markov: {**LEAST[Markov], "count": 2, "offset_db": 1},
}


@pytest.mark.parametrize("model", FULL)
def test_every_number_changes_the_output(model):
    before = trace(model(**FULL[model]), 50)
    for key, value in FULL[model].items():
        if isinstance(value, int | float):
            assert not np.array_equal(trace(model(**FULL[model] | {key: 2 * value}), 50), before)


@pytest.mark.parametrize("model", FULL)
def test_every_key_is_described(model):
    assert all(field.description for field in model.model_fields.values())


DEPLOYED = Rayleigh(mean_snr_db={"uniform": [3, 9]}, count=3)


@pytest.mark.parametrize(
    "entry",
    [model(**keys[model]) for keys in (LEAST, FULL) for model in keys]
    + [DEPLOYED, DEPLOYED.deploy(Realisation(1))],
)
def test_a_dump_validates_to_an_equal_entry(entry):
    assert entry.model_validate(entry.model_dump(mode="json", exclude_none=True)) == entry


@pytest.mark.parametrize(
    ("model", "keys", "key"),
    [
        (Rayleigh, {"carrier_ghz": 5}, "carrier_ghz"),
        (Rayleigh, {"speed_kmh": 5}, "speed_kmh"),
        (Rayleigh, {"speed_kmh": 5, "carrier_ghz": 5, "doppler_hz": 1}, "speed_kmh"),
        (Rayleigh, {"doppler_hz": -1}, "doppler_hz"),
        (Rayleigh, {"correlation": 0.5}, "correlation"),
        (Rayleigh, {"correlation": 0.5, "count": 257}, "count"),
        (Rayleigh, {"count": 10**12}, "count"),
        (Rayleigh, {"mean_snr_db": [1, 2], "count": 3}, "count"),
        (Rayleigh, {"mean_snr_db": [0] * 1025}, "mean_snr_db"),
        (Rayleigh, {"mean_snr_db": []}, "mean_snr_db"),
        (Rayleigh, {"mean_snr_db": float("nan")}, "mean_snr_db"),
        (Rayleigh, {"mean_snr_db": {"uniform": [9, 3]}}, "mean_snr_db"),
        (Rayleigh, {"mean_snr_db": {"normal": [3, 9]}}, "mean_snr_db"),
        (Rayleigh, {"offset_db": 195}, "offset_db"),
        (Rayleigh, {"shadowing_db": 4}, "shadowing_db"),
        (Rayleigh, {"shadowing_time_s": 4}, "shadowing_time_s"),
        (Rayleigh, {"k_factor_db": 4}, "k_factor_db"),
        (Rician, {"k_factor_db": 400}, "k_factor_db"),
        (Nakagami, {"m": 0.4}, "m"),
        (Nakagami, {"count": 2, "correlation": 0.5}, "correlation"),
        (Rayleigh, {"speed_kmh": 5, "carrier_ghz": 868}, "carrier_ghz"),
        (Rayleigh, {"speed_kmh": 5, "carrier_ghz": 2.4e9}, "carrier_ghz"),
        (Rayleigh, {"speed_kmh": 5, "carrier_ghz": 2.4e-9}, "carrier_ghz"),
        (Tdl, {"spacing_mhz": 20e-6}, "spacing_mhz"),
        (Tdl, {"spacing_mhz": 20e6}, "spacing_mhz"),
        (Tdl, {"subband_mhz": 20e-6}, "subband_mhz"),
        (Tdl, {"profile": "F"}, "profile"),
        (Tdl, {"count": 257}, "count"),
        (Tdl, {"subband_mhz": 0}, "subband_mhz"),
        (Tdl, {"subband_mhz": 5, "spacing_mhz": 20}, "spacing_mhz"),
        (Markov, {"transitions": [[1, 0], [0, 1]]}, "transitions"),
        (Markov, {"transitions": [[0.5, 0.4], [0, 1]]}, "transitions"),
        (Markov, {"transitions": [[1, 1e-300], [0.5, 0.5]]}, "transitions"),
        (Markov, {"transitions": [[1], [0, 1]]}, "transitions"),
        (Markov, {"doppler_hz": 5}, "doppler_hz"),
    ],
)
def test_refusals_name_the_key(model, keys, key):
    with pytest.raises(ValidationError) as refusal:
        model(**LEAST[model] | keys)
    (error,) = refusal.value.errors()
    assert (error["loc"][0] if error["loc"] else error["ctx"]["error"].key) == key


@pytest.mark.parametrize(
    ("model", "keys", "age_s", "key"),
    [
        (Rayleigh, {"doppler_hz": 1e6}, 0, "doppler_hz"),
        (Rayleigh, {"speed_kmh": 1e4, "carrier_ghz": 100}, 0, "speed_kmh"),
        (Rayleigh, FLAT, 11, "shadowing_db"),
        (Rayleigh, {}, 1e-4, "model"),
        (Markov, {}, 1e-4, "model"),
    ],
)
def test_entries_that_do_not_suit_the_run(model, keys, age_s, key):
    with pytest.raises(BadKeyError) as refusal:
        model(**LEAST[model] | keys).check(Timing(1e-3, age_s, slots=1000))
    assert refusal.value.key == key


@pytest.mark.parametrize(("spread", "unit"), [(30e-9, "seconds"), (0.3, "microseconds")])
def test_a_delay_spread_in_another_unit_is_refused(spread, unit):
    with pytest.raises(ValidationError, match=f"delay_spread_ns: .* looks like {unit}"):
        Tdl(**LEAST[Tdl] | {"delay_spread_ns": spread})


def test_a_very_wide_subband_may_have_a_spread_of_under_a_nanosecond():
    assert Tdl(**LEAST[Tdl] | {"delay_spread_ns": 0.5, "spacing_mhz": 2160}).delay_spread_ns == 0.5
