"""The regret of `imed-probe` against its rivals, as Markdown tables."""

from collections.abc import Iterable

import click
import numpy as np

import channelsim
from benchmarks.regret_scenarios import FIXED, WEAK_SPOT, Tables, drawn, radio, rayleigh
from channelsim.arrays import Floats

SLOTS = 100_000
TUNING_SEED, SCORING_SEED = 1, 2
EXPLORATIONS = 0, 1e-5, 1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03, 0.1, 0.3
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


def tuned_ucbp(scenario: Tables) -> Tables:
    """UCBP with the `exploration` of least mean regret on the tuning seed."""
    candidates = [UCBP | {"exploration": each} for each in EXPLORATIONS]
    return min(candidates, key=lambda each: regrets(scenario, each, FEW, TUNING_SEED).mean())


def print_row(cells: Iterable[object]) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(*titles: str) -> None:
    print_row(titles)
    print("|---" * len(titles) + "|")


def geometric_ratios(samples: list[list[Floats]]) -> Floats:
    """Each rival's mean regret over the first policy's, in the geometric mean of the scenarios."""
    means = np.array([[each.mean() for each in row] for row in samples])
    return np.asarray(np.exp(np.log(means[:, 1:] / means[:, :1]).mean(axis=0)))


def compare(scenarios: dict[str, Tables]) -> None:
    """Mean regrets, their ratios, and bootstrap intervals over the replications."""
    print_head("Scenario", "`imed-probe`", "`ucbp`", "`ucbp`, tuned", "`thompson`", "Tuned α")
    samples = []
    for name, scenario in scenarios.items():
        tuned = tuned_ucbp(scenario)
        line_up = (IMED, MANY), (UCBP, FEW), (tuned, MANY), (THOMPSON, FEW)
        samples.append([regrets(scenario, *each) for each in line_up])
        own, *rivals = (each.mean() for each in samples[-1])
        cells = [f"{rival:,.0f} ({rival / own:.1f}×)" for rival in rivals]
        print_row([name, f"{own:,.0f}", *cells, f"{tuned['exploration']:g}"])
    rng = np.random.default_rng(0)
    resampled = [
        geometric_ratios([[rng.choice(each, len(each)) for each in row] for row in samples])
        for _ in range(1000)
    ]
    low, high = np.nanquantile(resampled, [0.025, 0.975], axis=0)
    ratios = map("**{:.2f}×** ({:.2f} to {:.2f})".format, geometric_ratios(samples), low, high)
    print_row(["**Geometric mean** (95% interval)", "", *ratios, ""])


def safety() -> None:
    """The hardest scenarios are those with the least lead over published UCBP."""

    def lead(name: str) -> float:
        rival, own = regrets(FIXED[name], UCBP, FEW), regrets(FIXED[name], IMED, MANY)
        return float(rival.mean() / own.mean())

    hardest = {name: FIXED[name] for name in sorted(FIXED, key=lead)[:3]}
    print_head("Scenario", "Median", "99th percentile", "Worst", "`ucbp`'s mean")
    for name, scenario in (hardest | WEAK_SPOT).items():
        own = np.quantile(regrets(scenario, IMED, SAFETY_REPLICATIONS), [0.5, 0.99, 1])
        print_row([name, *map("{:,.0f}".format, [*own, regrets(scenario, UCBP, MANY).mean()])])


def noise() -> None:
    """Linear growth would multiply the regret by ten from one column to the next."""
    horizons = 10**4, 10**5, 10**6, 10**7
    print_head("Link", "Adaptation", *(f"{slots:,} slots" for slots in horizons))
    for link in "wifi6", "shannon":
        for adaptation in "ideal", "measured":
            scenario = radio(link, rayleigh(10, 14, 17, 20), cost=1, noise_db=3)
            scenario["link"]["adaptation"] = adaptation
            means = [regrets(scenario, IMED, 10, slots=slots).mean() for slots in horizons]
            print_row([link, adaptation, *map("{:,.0f}".format, means)])


@click.command(help=__doc__)
@click.argument("table", type=click.Choice(["fixed", "drawn", "safety", "noise"]), default="fixed")
@click.option("--seed", default=2027, help="Decides the scenarios of `drawn`.")
def main(table: str, seed: int) -> None:
    if table in ("fixed", "drawn"):
        compare(FIXED if table == "fixed" else drawn(seed))
    else:
        {"safety": safety, "noise": noise}[table]()


if __name__ == "__main__":
    main()
