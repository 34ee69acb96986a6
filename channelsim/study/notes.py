"""What a reader must know to take a study's numbers rightly, in plain sentences."""

from collections.abc import Iterable

from channelsim.core.wording import counted
from channelsim.policies.ucbp.policy import Ucbp
from channelsim.results.metrics import ROUNDING
from channelsim.results.pooled import PooledRuns
from channelsim.study.plan import Study

_ADAPTATION = {
    "ideal": "Link adaptation is ideal: every send gets the channel's rate.",
    "measured": "Link adaptation is measured: a send names its rate, and gets that or nothing.",
}
_MOST_CHANNEL_NOTES = 6


def _distinct(sentences: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(sentences))


def assumptions(study: Study) -> list[str]:
    """What the answer rests on."""
    scenarios = [point.scenario for point in study.points]
    said = _distinct(_ADAPTATION[each.link.adaptation] for each in scenarios)
    if len(said) > 1:
        said = ["Link adaptation is ideal at some points and measured at others."]
    if any(each.probe.noise_db or each.probe.age_us for each in scenarios):
        said.append("A probe's reading can be noisy or stale.")
    else:
        said.append("A probe's reading is exact.")
    if any(entry.has_memory for each in scenarios for entry in each.channels):
        ignored = ", which the oracle and the no-probe benchmark ignore"
        said.append(f"The fading has memory{ignored * any(s.has_oracle for s in scenarios)}.")
    else:
        said.append("The fading is independent from slot to slot.")
    if any(each.interferers for each in scenarios):
        said.append("An interferer's state lasts from slot to slot.")
    if any(each.is_random_deployment for each in scenarios):
        oracle = ", and has its own oracle" * any(each.has_oracle for each in scenarios)
        said.append(f"Each replication draws its own mean SNRs{oracle}.")
    if any(each.network.has_neighbours for each in scenarios):
        said.append(
            "Beside neighbours, a policy is judged by the first transmitter, which alone runs it."
        )
    elif any(each.network.transmitters > 1 for each in scenarios):
        said.append("Figures are totals over the transmitters.")
    return said


def notes(study: Study, units: list[PooledRuns]) -> list[str]:
    """What might surprise."""
    scenarios = [point.scenario for point in study.points]
    said = []
    stuck = [unit for unit in units if isinstance(unit.policy, Ucbp) and unit.flags.probed_in_vain]
    if runs := sum(unit.flags.probed_in_vain for unit in stuck):
        said.append(
            f"{', '.join(_distinct(unit.policy.title for unit in stuck))} may be probing for ever "
            f"in {counted(runs, 'run')}: to the end it paid "
            "for probes whose backup it hardly used, where the oracle sends. While that lasts, "
            "its regret grows linearly. imed-probe does not have this fault."
        )
    if any(map(_beats_oracle, units)):
        said.append(
            "Negative regret is possible here: the oracle has no memory and one probe a slot, "
            "so a policy that uses the channels' memory or probes more often can beat it."
        )
    twins = [units[unit.rival or 0] for i, unit in enumerate(study.units) if study.has_twin(i)]
    for title in _distinct(twin.policy.title for twin in twins if twin.samples("probe_rate").any()):
        said.append(f"{title} probes though `probing` is false: a gain over it is not probing's.")
    if not all(each.has_oracle for each in scenarios):
        said.append("With traffic or several transmitters no oracle is defined, so no regret is.")
    of_channels = _distinct(
        note
        for each in {each.world_key: each for each in scenarios}.values()
        for entry in each.channels
        for note in entry.notes(each.timing, each.run.slots, study.replications)
    )
    if (more := len(of_channels) - _MOST_CHANNEL_NOTES) > 0:
        of_channels[-more:] = [
            f"`analyze` has the notes on the other channels; {more:,} are left out."
        ]
    return said + of_channels


def _beats_oracle(unit: PooledRuns) -> bool:
    """By a means that the oracle lacks."""
    scenario = unit.scenario
    has_memory = any(entry.has_memory for entry in scenario.channels)
    can = has_memory or bool(scenario.interferers) or scenario.probe.max_per_slot > 1
    rounding = ROUNDING * scenario.run.slots * abs(unit.samples("reward").mean())
    return can and unit.samples("regret").mean() < -rounding
