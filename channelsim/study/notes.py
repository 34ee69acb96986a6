"""What a reader must know to take a study's numbers rightly, in plain sentences."""

from collections.abc import Iterable

from channelsim.policies.ucbp import Ucbp
from channelsim.study.gather import Gathered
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
    if any(each.is_random_deployment for each in scenarios):
        said.append("Each replication draws its own mean SNRs, and has its own oracle.")
    return said


def notes(study: Study, units: list[Gathered]) -> list[str]:
    """What might surprise."""
    scenarios = [point.scenario for point in study.points]
    said = []
    stuck = [unit for unit in units if isinstance(unit.policy, Ucbp) and unit.probed_in_vain]
    if stuck:
        said.append(
            f"{', '.join(_distinct(unit.policy.title for unit in stuck))} was caught probing for "
            f"ever in {sum(unit.probed_in_vain for unit in stuck):,} runs: it pays for probes "
            "whose backup it never uses, so its regret grows linearly. "
            "imed-probe does not have this fault."
        )
    if any(_can_beat_oracle(unit) and unit.figure("regret").mean() < 0 for unit in units):
        said.append(
            "Negative regret is right here: the oracle has no memory and one probe a slot, "
            "so a policy that uses the channels' memory or probes more often can beat it."
        )
    if not all(each.has_oracle for each in scenarios):
        said.append("With traffic or several transmitters no oracle is defined, so no regret is.")
    of_channels = _distinct(
        note
        for each in {each.world_key: each for each in scenarios}.values()
        for entry in each.channels
        for note in entry.notes(each.timing, each.run.slots, study.replications)
    )
    return said + of_channels[:_MOST_CHANNEL_NOTES]


def _can_beat_oracle(unit: Gathered) -> bool:
    scenario = unit.scenario
    has_memory = any(entry.has_memory for entry in scenario.channels)
    return has_memory or bool(scenario.interferers) or scenario.probe.max_per_slot > 1
