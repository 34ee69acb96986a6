"""What columns and swept keys are called, with their units."""

PRICE_KEYS = ("probe.cost", "probe.airtime_us")
"""The scenario's keys that have a break-even."""
ROUNDING = 1e-9
"""A difference below this share of the figures compared is no finding."""
COMPARABLE_THROUGHPUT = 0.99
"""A lower delay counts only with this share of the other's throughput: lost packets have none."""

MAIN_FIGURES = (
    "reward",
    "throughput",
    "probe_rate",
    "regret",
    "energy_nj_per_bit",
    "others_reward",
)
NETWORK_FIGURES = ("delay_mean_ms", "delay_p99_ms", "drop_rate", "collision_rate", "fairness")
"""These two are what a summary shows, where they are defined."""
_COLUMNS = {
    "reward": "Reward ({unit})",
    "throughput": "Throughput ({unit})",
    "probe_rate": "Probes per slot",
    "gain": "Gain from probing ({unit})",
    "gain_percent": "Gain (%)",
    "others_reward": "Others' reward ({unit})",
    "others_gain": "Others' gain ({unit})",
    "delay_gain_ms": "Gain in mean delay (ms)",
    "regret": "Regret ({unit} × slots)",
    "action_regret": "Action regret ({unit} × slots)",
    "reference_regret": "Reference regret ({unit} × slots)",
    "delay_mean_ms": "Mean delay (ms)",
    "delay_p99_ms": "99% delay (ms)",
    "drop_rate": "Drops per packet",
    "collision_rate": "Collisions per send",
    "fairness": "Fairness (Jain)",
    "energy_nj_per_bit": "Energy (nJ/bit)",
    "oracle_reward": "Oracle ({unit})",
    "no_probe_reward": "No-probe ({unit})",
    "genie_reward": "Genie ({unit})",
    "break_even": "Break-even",
    "oracle_break_even": "Oracle's break-even",
    "break_even_low": "95% from",
    "break_even_high": "95% to",
    "delay_status": "Status in delay",
    "delay_break_even": "Break-even in delay",
    "delay_break_even_low": "95% from",
    "delay_break_even_high": "95% to",
}
_KEYS = {
    "probe.cost": "Probe cost ({unit})",
    "probe.airtime_us": "Probe airtime (µs)",
    "probe.switch_us": "Retuning time (µs)",
    "probe.noise_db": "Reading noise (dB)",
    "probe.age_us": "Reading age (µs)",
    "run.slots": "Slots",
    "run.slot_us": "Slot length (µs)",
    "channels.count": "Channels",
    "channels.mean_snr_db": "Mean SNR (dB)",
    "channels.offset_db": "SNR offset (dB)",
    "channels.doppler_hz": "Doppler shift (Hz)",
    "traffic.load_mbps": "Load per transmitter (Mbit/s)",
    "network.transmitters": "Transmitters",
}
_UNITS = {
    **{"db": "dB", "hz": "Hz", "mhz": "MHz", "ghz": "GHz", "kmh": "km/h", "mbps": "Mbit/s"},
    **{"s": "s", "ms": "ms", "us": "µs", "ns": "ns", "uj": "µJ"},
}


def column_title(column: str, unit: str) -> str:
    """`unit` is the reward's."""
    if (compared := column.removesuffix("_difference")) != column:
        return column_title(compared, unit).replace(" (", " difference (")
    return _COLUMNS.get(column, column.capitalize()).format(unit=unit)


def key_title(key: str, unit: str) -> str:
    """A key without a title of its own keeps its path, and gets the unit that its suffix names."""
    if key.lower() in _KEYS:
        return _KEYS[key.lower()].format(unit=unit)
    stem, _, suffix = key.rpartition("_")
    return f"{stem} ({_UNITS[suffix.lower()]})" if stem and suffix.lower() in _UNITS else key
