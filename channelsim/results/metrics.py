"""The table of metrics: every measured column's name, title, unit, meaning and formula.

The result tables, the terminal, the report and docs/results.md are all made from it. To add a
column, add an entry. Importing this module must stay cheap, since reading results does.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

lazy from channelsim.results.outcome import Totals

RATE = "{unit}"  # Stands for the reward's unit: Mbit/s, or that of a discrete channel's values.
RATE_SUM = f"{RATE} × slots"

ROUNDING = 1e-9  # A difference below this share of the metrics compared is no finding.
COMPARABLE_THROUGHPUT = 0.99
"""A lower delay counts only with this share of the other's throughput: lost packets have none."""
CHANNEL_USES = ("probed", "used", "backup")  # The columns of channels.csv.
DELAY_QUANTILES = {"delay_median_ms": 0.5, "delay_p99_ms": 0.99}


class Metric(NamedTuple):
    """One column. Its value in a run is `formula` / `per`, and in a study Σ `formula` / Σ `per`."""

    title: str
    unit: str = ""
    description: str = ""
    formula: Callable[[Totals], float] | None = None
    """None for a column that is derived from whole studies, such as a gain."""
    per: Callable[[Totals], float] = lambda run: 1.0
    needs: Literal["", "energy", "traffic", "network", "contention", "csma"] = ""
    """What a scenario must have for it."""
    separable: bool = True  # Whether each transmitter has its own.
    has_interval: bool = True


# fmt: off
METRICS = {
    "throughput": Metric(
        title="Throughput", unit=RATE, description="What was delivered, as a mean over the slots",
        formula=lambda run: run.counters.delivered / run.slots,
    ),
    "reward": Metric(
        title="Reward", unit=RATE,
        description="Throughput less the cost of probes, and of energy if it has a price",
        formula=lambda run: run.reward,
    ),
    "probe_rate": Metric(
        title="Probes per slot", description="Probes over slots",
        formula=lambda run: run.counters.probes / run.slots, per=lambda run: run.turns_a_slot,
    ),
    "backup_rate": Metric(
        title="Backups per slot",
        description="Sends on another channel than the one first probed, over slots",
        formula=lambda run: run.counters.backups / run.slots, per=lambda run: run.turns_a_slot,
    ),
    "switch_rate": Metric(
        title="Retunings per slot", description="Changes of channel, paid or not, over slots",
        formula=lambda run: run.switches / run.slots, per=lambda run: run.turns_a_slot,
    ),
    "send_rate": Metric(
        title="Sends per slot", needs="energy", description="Sends over slots; the rest are idle",
        formula=lambda run: run.counters.sends / run.slots, per=lambda run: run.turns_a_slot,
    ),
    "energy_nj_per_bit": Metric(
        title="Energy", unit="nJ/bit", needs="energy",
        description="The energy of all probes and sends, over the bits delivered",
        formula=lambda run: 1e3 * run.energy_uj,
        per=lambda run: run.counters.delivered * run.slot_us,
    ),
    "delay_mean_ms": Metric(
        title="Mean delay", unit="ms", needs="traffic",
        description="The mean delay of the packets delivered",
        formula=lambda run: run.packets.delay_ms, per=lambda run: run.packets.delivered,
    ),
    "delay_median_ms": Metric(
        title="Median delay", unit="ms", needs="traffic", description="Its median, within 0.8%",
        formula=lambda run: run.delay_ms("delay_median_ms") * run.packets.delivered,
        per=lambda run: run.packets.delivered,
    ),
    "delay_p99_ms": Metric(
        title="99% delay", unit="ms", needs="traffic", description="Its 99% quantile, within 0.8%",
        formula=lambda run: run.delay_ms("delay_p99_ms") * run.packets.delivered,
        per=lambda run: run.packets.delivered,
    ),
    "drop_rate": Metric(
        title="Drops per packet", needs="traffic",
        description="Packets that found the buffer full or ran out of tries, over all that arrived",
        formula=lambda run: run.packets.dropped, per=lambda run: run.packets.arrived,
    ),
    "offered_mbps": Metric(
        title="Offered load", unit="Mbit/s", needs="traffic",
        description="The bits that arrived, over the run's length",
        formula=lambda run: run.packets.arrived_bits / (run.slot_us * run.slots),
    ),
    "queued_bits": Metric(
        title="Backlog", unit="bits", needs="traffic", description="What was queued at the end",
        formula=lambda run: run.packets.queued_bits,
    ),
    "collision_rate": Metric(
        title="Collisions per send", needs="contention",
        description="Sends that were lost to contention, over all sends. Under CSMA, the share of "
        "the tries that collided",
        formula=lambda run: run.counters.collisions, per=lambda run: run.counters.tries,
    ),
    "retry_drop_rate": Metric(
        title="Given up per packet", needs="csma",
        description="Packets dropped after `csma.tries`, over those and the delivered ones",
        formula=lambda run: run.counters.given_up,
        per=lambda run: run.counters.given_up + run.packets_delivered,
    ),
    "airtime_data": Metric(
        title="Data", needs="csma",
        description="The share of a transmitter's time in data frames, with their SIFS and ACKs",
        formula=lambda run: run.counters.data_us / run.transmitter_us,
    ),
    "airtime_probing": Metric(
        title="Probing", needs="csma",
        description="The same in probes, with their SIFS and replies",
        formula=lambda run: run.counters.probing_us / run.transmitter_us,
    ),
    "airtime_switching": Metric(
        title="Retuning", needs="csma", description="The same in retuning",
        formula=lambda run: run.counters.switching_us / run.transmitter_us,
    ),
    "airtime_waiting": Metric(
        title="Waiting", needs="csma",
        description="The rest: DIFS, backoff, others' frames, timeouts, idling and an empty queue",
        formula=lambda run: run.waiting_us / run.transmitter_us,
    ),
    "lost_airtime": Metric(
        title="Lost data", needs="csma",
        description="The part of `airtime_data` in frames that faded or collided",
        formula=lambda run: run.counters.lost_data_us / run.transmitter_us,
    ),
    "fairness": Metric(
        title="Fairness (Jain)", needs="network", separable=False,
        description="(Σx)² / (n Σx²), over the n transmitters' throughputs x",
        formula=lambda run: _jain_index(run),
    ),
    "genie_reward": Metric(
        title="Genie", unit=RATE, separable=False,
        description="The mean reward of each slot's best send, or of idling",
        formula=lambda run: run.regret.genie / run.slots,
    ),
    "regret": Metric(
        title="Regret", unit=RATE_SUM, separable=False,
        description="The oracle's reward on the same fading less the policy's, over all slots",
        formula=lambda run: run.regret.action + run.regret.reference,
    ),
    "empirical_regret": Metric(
        title="Empirical regret", unit=RATE_SUM, separable=False,
        description="Slots × (`oracle_reward` − `reward`)",
        formula=lambda run: run.slots * (run.benchmarks.oracle - run.reward),
    ),
    "action_regret": Metric(
        title="Action regret", unit=RATE_SUM, separable=False,
        description="The part of the regret from choosing the wrong send or probe",
        formula=lambda run: run.regret.action,
    ),
    "reference_regret": Metric(
        title="Reference regret", unit=RATE_SUM, separable=False,
        description="The rest, from deciding wrongly after a probe",
        formula=lambda run: run.regret.reference,
    ),
    "oracle_reward": Metric(
        title="Oracle", unit=RATE, separable=False, has_interval=False,
        description="ν*, the oracle's expected reward; with events, its mean over time",
        formula=lambda run: run.benchmarks.oracle,
    ),
    "no_probe_reward": Metric(
        title="No-probe", unit=RATE, separable=False, has_interval=False,
        description="The same of the best send",
        formula=lambda run: run.benchmarks.no_probe,
    ),
    "gain": Metric(title="Gain from probing", unit=RATE),
    "gain_percent": Metric(title="Gain", unit="%"),
    "others_gain": Metric(title="Others' gain", unit=RATE),
    "delay_gain_ms": Metric(title="Gain in mean delay", unit="ms"),
    "break_even": Metric(title="Break-even"),
    "break_even_low": Metric(title="95% from"),
    "break_even_high": Metric(title="95% to"),
    "oracle_break_even": Metric(title="Oracle's break-even"),
    "delay_status": Metric(title="Status in delay"),
    "delay_break_even": Metric(title="Break-even in delay"),
    "delay_break_even_low": Metric(title="95% from"),
    "delay_break_even_high": Metric(title="95% to"),
    "time_s": Metric(title="Time", unit="s"),
    "start_s": Metric(title="Start", unit="s"),
    "end_s": Metric(title="End", unit="s"),
    "delay_ms": Metric(title="Delay", unit="ms"),
    "share_later": Metric(title="Packets with more delay"),
    **{use: Metric(title=f"{use.capitalize()} per slot") for use in CHANNEL_USES},
    "rate": Metric(title="Rate", unit=RATE),
}
_MORE_IS_BETTER = (
    "throughput", "reward", "fairness", "gain", "gain_percent", "delay_gain_ms", "break_even",
    "delay_break_even",
)
_LESS_IS_BETTER = (
    "regret", "empirical_regret", "action_regret", "reference_regret", "energy_nj_per_bit",
    "delay_mean_ms", "delay_median_ms", "delay_p99_ms", "drop_rate", "queued_bits",
    "collision_rate", "retry_drop_rate", "lost_airtime",
)
MAIN_METRICS = (
    "reward", "throughput", "probe_rate", "regret", "energy_nj_per_bit", "others_reward",
)
NETWORK_METRICS = ("delay_mean_ms", "delay_p99_ms", "drop_rate", "collision_rate", "fairness")
"""The terminal and the report show these two lists, as far as they are defined."""
AIRTIME_METRICS = (
    "airtime_data", "airtime_probing", "airtime_switching", "airtime_waiting", "lost_airtime",
    "retry_drop_rate",
)
# fmt: on


def _jain_index(run: Totals) -> float:
    x = run.delivered_by_transmitter / run.slots
    return float(x.sum() ** 2 / (len(x) * x @ x)) if x.any() else 1.0


def plain_metric(column: str) -> str:
    """The metric in a column, whichever transmitters it is of."""
    return column.removeprefix("own_").removeprefix("others_")


def direction(column: str) -> int:
    """1 if more of a column is better, -1 if less is, and 0 if neither, as of probes."""
    metric = plain_metric(column)
    return (metric in _MORE_IS_BETTER) - (metric in _LESS_IS_BETTER)


def column_title(column: str, unit: str, is_csma: bool) -> str:
    """A column's title with its unit. `unit` is the reward's."""
    if (compared := column.removesuffix("_difference")) != column:
        return column_title(compared, unit, is_csma).replace(" (", " difference (")
    if (mean := column.removesuffix("_ci")) != column:
        return f"95% half-width: {column_title(mean, unit, is_csma)}"
    plain = column if column in METRICS else plain_metric(column)
    metric = METRICS.get(plain, Metric(column.replace("_", " ").capitalize()))
    title = metric.title
    if plain != column:
        whose = "Own" if column.startswith("own_") else "Others'"
        title = f"{whose} {title[0].lower()}{title[1:]}"
    if is_csma:
        title = title.replace("per slot", "per turn").replace("per send", "per try")
    return f"{title} ({metric.unit.format(unit=unit)})" if metric.unit else title
