"""The regret of `imed-probe` against its rivals, as Markdown tables."""

from collections.abc import Iterator
from itertools import product

import click
import numpy as np

import channelsim
from benchmarks.regret_scenarios import FIXED, WEAK_SPOTS, drawn, drawn_bursts, radio, rayleigh
from benchmarks.timing import Tables, print_table
from channelsim.core.arrays import Floats

SLOTS = 100_000
HORIZONS = 10**4, 10**5, 10**6, 10**7
TUNING_SEED, SCORING_SEED = 1, 2
EXPLORATIONS = 0, 1e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3
LEAST_CAUTIOUS = 0.003
"""Below this α, UCBP is all but greedy."""
IMED, UCBP, THOMPSON = ({"name": name} for name in ("imed-probe", "ucbp", "thompson"))
# Rare bad runs weigh on the means of imed-probe and of a tuned UCBP, so those get more.
FEW, MANY, SAFETY_REPLICATIONS = 20, 200, 1000


def regrets(
    scenario: Tables,
    policy: Tables,
    replications: int,
    seed: int = SCORING_SEED,
    slots: int = SLOTS,
) -> Floats:
    """The regret of each replication."""
    run = {"slots": slots, "replications": replications, "seed": seed}
    results = channelsim.run(scenario | {"run": run, "policies": [policy]}, workers=1, quiet=True)
    return results.replications["regret"].to_numpy(float)


def tuned(scenario: Tables) -> tuple[Tables, Tables]:
    """The UCBP of least mean regret on the tuning seed: of all, and of the cautious ones.

    The paper leaves ties open and they matter at a small α, so both rules are tried.
    """
    settings = product(EXPLORATIONS, ("stronger", "weaker"))
    rivals = [UCBP | {"exploration": alpha, "ties": ties} for alpha, ties in settings]
    rivals.sort(key=lambda rival: regrets(scenario, rival, FEW, TUNING_SEED).mean())
    return rivals[0], next(each for each in rivals if each["exploration"] >= LEAST_CAUTIOUS)


def geometric_ratios(samples: list[list[Floats]]) -> Floats:
    """Each rival's mean regret over the first policy's, in the geometric mean of the scenarios."""
    # By luck a small regret can be negative in a resample, which has no logarithm.
    means = np.array([[each.mean() for each in row] for row in samples]).clip(min=1)
    return np.asarray(np.exp(np.log(means[:, 1:] / means[:, :1]).mean(axis=0)))


def comparison(scenarios: dict[str, Tables]) -> Iterator[list[str]]:
    """Mean regrets, their ratios, and bootstrap intervals over the replications."""
    samples = []
    for name, scenario in scenarios.items():
        best = tuned(scenario)
        line_up = (IMED, MANY), (UCBP, FEW), *((each, MANY) for each in best), (THOMPSON, FEW)
        samples.append([regrets(scenario, *each) for each in line_up])
        own, *rivals = (each.mean() for each in samples[-1])
        cells = [f"{rival:,.0f} ({rival / own:.1f}×)" for rival in rivals]
        yield [
            name,
            f"{own:,.0f}",
            *cells,
            ", ".join(f"{each['exploration']:g} {each['ties'][0]}" for each in best),
        ]
    rng = np.random.default_rng(0)
    resampled = [
        geometric_ratios([[rng.choice(each, len(each)) for each in row] for row in samples])
        for _ in range(1000)
    ]
    low, high = np.quantile(resampled, [0.025, 0.975], axis=0)
    ratios = map(
        "**{:.2f}×** ({:.2f} to {:.2f})".format, geometric_ratios(samples), low, high, strict=True
    )
    yield ["**Geometric mean** (95% interval)", "", *ratios, ""]


def safety(seed: int) -> Iterator[list[str]]:
    """The hardest scenarios are those with the least lead over published UCBP."""

    def lead(name: str) -> float:
        rival, own = regrets(FIXED[name], UCBP, FEW), regrets(FIXED[name], IMED, MANY)
        return float(rival.mean() / own.mean())

    hardest = {name: FIXED[name] for name in sorted(FIXED, key=lead)[:3]}
    for name, scenario in (hardest | WEAK_SPOTS | drawn_bursts(seed)).items():
        own, rival = regrets(scenario, IMED, SAFETY_REPLICATIONS), regrets(scenario, UCBP, MANY)
        figures = own.mean(), *np.quantile(own, [0.5, 0.99, 1]), rival.mean()
        yield [name, *map("{:,.0f}".format, figures)]


def noise() -> Iterator[list[str]]:
    """Linear growth would multiply the regret by ten from one column to the next."""
    for link in "wifi6", "shannon":
        for adaptation in "ideal", "measured":
            scenario = radio(link, rayleigh(10, 14, 17, 20), cost=1, noise_db=3)
            scenario["link"]["adaptation"] = adaptation
            means = [regrets(scenario, IMED, 10, slots=slots).mean() for slots in HORIZONS]
            yield [link, adaptation, *map("{:,.0f}".format, means)]


@click.command(help=__doc__)
@click.argument("table", type=click.Choice(["fixed", "drawn", "safety", "noise"]), default="fixed")
@click.option("--seed", default=2027, help="Decides the scenarios of `drawn` and `safety`.")
def main(table: str, seed: int) -> None:
    if table == "safety":
        headings = "Scenario", "Mean", "Median", "99th percentile", "Worst", "`ucbp`'s mean"
        print_table(headings, safety(seed))
    elif table == "noise":
        print_table(["Link", "Adaptation", *(f"{slots:,} slots" for slots in HORIZONS)], noise())
    else:
        rivals = "`ucbp`", "`ucbp`, tuned", f"Tuned, α ≥ {LEAST_CAUTIOUS}", "`thompson`"
        rows = comparison(FIXED if table == "fixed" else drawn(seed))
        print_table(["Scenario", "`imed-probe`", *rivals, "Tuned α"], rows)


if __name__ == "__main__":
    main()
