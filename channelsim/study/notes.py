"""What a reader must know to take a study's numbers rightly, in plain sentences."""

from collections.abc import Iterable, Iterator

from channelsim.core.streams import Purpose, stream
from channelsim.core.wording import counted
from channelsim.oracle.programme import MOST_MERITS, most_candidates
from channelsim.policies.baselines.sequential import Sequential
from channelsim.policies.ucbp import Ucbp
from channelsim.results.metrics import ROUNDING
from channelsim.results.pooled import PooledRuns
from channelsim.scenario.schema import Scenario
from channelsim.study.plan import Study

_MOST_CHANNEL_NOTES = 6
_ADAPTATIONS = {
    "ideal": "every send gets the channel's rate",
    "measured": "a send names its rate, and gets that or nothing",
    "ack": "a send names its rate, and learns only whether it got through",
}


def _distinct(sentences: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(sentences))


def assumptions(study: Study) -> Iterator[str]:
    """The modelling assumptions that the results rest on, for the manifest."""
    scenarios = [point.scenario for point in study.points]
    adaptations = _distinct(s.link.adaptation for s in scenarios)
    if len(adaptations) == 1:
        yield f"Link adaptation is {adaptations[0]}: {_ADAPTATIONS[adaptations[0]]}."
    else:
        first, *others = sorted(adaptations, key=list(_ADAPTATIONS).index)
        yield f"Link adaptation is {first} at some points and {' or '.join(others)} at others."
    if csma := sum(s.is_csma for s in scenarios):
        where = "Transmitters" if csma == len(scenarios) else "At some points transmitters"
        yield f"{where} contend by CSMA/CA and all hear each other, and a probe is a packet."
    if 0 < csma < len(scenarios):
        yield "At those, probes are counted for each turn, and not for each slot."
    if any(link.waterfall for s in scenarios for link in s.links):
        yield "Frames are lost at random near their rate's threshold."
    if any(s.prices.hop_shares.any() for s in scenarios):
        yield "Every retuning is paid, between slots as within one."
    if any(s.energy and s.energy.bits_per_uj for s in scenarios):
        yield "Energy has a price, which the reward pays."
    if any(probe.noise_db or probe.age_us for s in scenarios for probe in s.probes):
        yield "A probe's reading can be noisy or stale."
    elif csma:
        yield "A probe reads the channel at its start, with no noise."
    else:
        yield "A probe's reading is exact."
    if any(entry.has_memory for s in scenarios for entry in s.channels):
        ignored = ", which the oracle and the no-probe benchmark ignore"
        yield f"The fading has memory{ignored * any(s.has_oracle for s in scenarios)}."
    else:
        yield "The fading is independent from slot to slot."
    if any(s.interferers for s in scenarios):
        yield "An interferer's state lasts from slot to slot."
    if any(s.is_random_deployment for s in scenarios):
        oracle = ", and has its own oracle" * any(s.has_oracle for s in scenarios)
        yield f"Each replication draws its own mean SNRs{oracle}."
    if any(s.network.has_neighbours for s in scenarios):
        yield "Beside neighbours, a policy is judged by the first transmitter, which alone runs it."
    elif any(s.network.transmitters > 1 for s in scenarios):
        yield "Metrics are totals over the transmitters."


def notes(study: Study, pooled: list[PooledRuns]) -> Iterator[str]:
    """Warnings about results that might surprise. `pooled` is indexed by case."""
    scenarios = [point.scenario for point in study.points]
    ucbp = [runs for runs in pooled if isinstance(runs.case.policy, Ucbp)]
    if stuck := [runs for runs in ucbp if runs.flags.probed_in_vain]:
        titles = ", ".join(_distinct(runs.case.policy.title for runs in stuck))
        count = counted(sum(runs.flags.probed_in_vain for runs in stuck), "run")
        yield (
            f"{titles} may be probing for ever in {count}: to the end it paid "
            "for probes whose backup it hardly used, where the oracle sends. While that lasts, "
            "its regret grows linearly. imed-probe does not have this fault."
        )
    planned = [runs for runs in pooled if isinstance(runs.case.policy, Sequential)]
    if reasons := _distinct(why for runs in planned for why in _why_inexact(runs.scenario)):
        yield f"sequential may fall short of the optimum here: {'; '.join(reasons)}."
    if any(map(_beats_oracle, pooled)):
        yield (
            "Negative regret is possible here: the oracle has no memory and one probe a slot, "
            "so a policy that uses the channels' memory or probes more often can beat it."
        )
    if any(s.has_oracle and s.has_memory and s.prices.hop_shares.any() for s in scenarios):
        yield (
            "The oracle's expected reward is that of independent slots. Here its tuning tells of "
            "the channels' state, so its own run, which `regret` is against, earns another."
        )
    twins = [pooled[case.rival or 0] for case in study.cases if case.rival_is_twin]
    probing = [twin.case.policy.title for twin in twins if twin.samples("probe_rate").any()]
    for title in _distinct(probing):
        yield f"{title} probes though `probing` is false: a gain over it is not probing's."
    losing = [t for t in twins if t.scenario.prices.send_cost and t.samples("reward").mean() < 0]
    for title in _distinct(twin.case.policy.title for twin in losing):
        yield f"{title} earns less than silence would: a gain over it is not all probing's."
    if any(s.queued_traffic and s.prices.send_cost and not s.is_csma for s in scenarios):
        yield (
            "Policies do not see the queue. They weigh a send's energy against a full slot of "
            "data, and so also make short sends that do not pay for it."
        )
    for key in study.price_keys:
        if any(len(s.entries_priced_by(key)) < len(s.channels) for s in scenarios):
            yield f"{key} prices only some channels' probes. A gain may rest on the others."
    for key in study.paired_prices:
        yield f"{key} is paired with another key, so it has no break-even and adds no twins."
    if not all(s.has_oracle for s in scenarios):
        is_csma = all(s.is_csma for s in scenarios if not s.has_oracle)
        cause = "Under CSMA" if is_csma else "With traffic or several transmitters"
        yield f"{cause} no oracle is defined, so no regret is."
    channel_notes = _distinct(
        note
        for scenario in {s.world_key: s for s in scenarios}.values()
        for placed in scenario.placed
        for note in placed.entry.notes(placed.timing, study.replications)
    )
    yield from channel_notes[:_MOST_CHANNEL_NOTES]
    if (more := len(channel_notes) - _MOST_CHANNEL_NOTES) > 0:
        yield f"`analyze` has the notes on the other channels; {more:,} are left out."


def _why_inexact(scenario: Scenario) -> Iterator[str]:
    """What keeps `sequential` from being the best rule that has no memory of the fading."""
    radio = scenario.radio(stream(0, Purpose.POLICY))
    if radio.max_probes == 1:  # It is the oracle.
        return
    if most_candidates(radio) < radio.channels:
        yield "there are too many channels, so it probes only the most promising"
    traces = sum(one.entry.size for one in scenario.placed if one.entry.follows_clock(one.timing))
    if scenario.has_joint_channels or traces > 1:
        yield "it plans as if the channels were independent, or else plays the oracle"
    if radio.continuous or len(radio.levels) > MOST_MERITS or not radio.exact_readings:
        yield "it rounds readings to a grid"
    if any(probe.noise_db for probe in scenario.probes):
        yield "it never reads a noisy channel twice"
    if radio.pays_hops:
        yield "it values the channel that a slot ends on as the one-probe oracle does"
    if len(set(radio.switch_shares)) > 1:
        yield "it remembers one best reading, though retuning times differ"
    if not scenario.has_oracle:
        yield "it plans for a lone transmitter that always has data, in slots"


def _beats_oracle(runs: PooledRuns) -> bool:
    """Whether the regret is negative, and the scenario offers a means that the oracle lacks."""
    scenario = runs.scenario
    has_means = scenario.has_memory or scenario.probe.max_per_slot > 1
    rounding = ROUNDING * scenario.run.slots * abs(runs.samples("reward").mean())
    return has_means and bool(runs.samples("regret").mean() < -rounding)
