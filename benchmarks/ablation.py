"""What each part of `tracker` earns: `python -m benchmarks.ablation [PART ...]`.

A part is taken out by one edit to a copy of the package, which then plays one ground.
"""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import click

from benchmarks import grounds
from benchmarks.timing import print_table

ROOT, DRAWN = Path(__file__).parents[1], 12
GROUNDS = grounds.GROUNDS | grounds.FURTHER_GROUNDS


class Part(NamedTuple):
    ground: str
    module: str
    old: str
    new: str


PARTS = {
    "memory": Part("genie", "belief", "if is_real else 1.0", "if False else 1.0"),
    "doubting memory": Part("changes", "belief", "if is_real else 1.0", ""),
    "amends": Part("chains", "learning", "0.0 if radio.acks_only else", "0.0 if True else"),
    "optimism": Part("changes", "outlook", "bonus * error", "0.0"),
    "ceiling": Part("genie", "outlook", "beliefs.band.ceiling + 1", "own.rungs"),
    "horizon": Part("genie", "outlook", "constants.horizon *", "0.0 *"),
    "alarms": Part("changes", "learning", "> beliefs.constants.conviction", "< 0"),
    "together": Part("changes", "change", "+= 1 / len(beliefs.channels)", "+= 0.0"),
    "patrol": Part("changes", "offers", "constants.patrol *", "0.0 *"),
    "collisions": Part("players", "belief", "** (radio.transmitters - 1)", "** 0"),
    "boldness": Part("players", "belief", "0.5 + radio.rng.random()", "1.0"),
    "pace": Part("weak", "choice", "if radio.turn_mbps:", "if False:"),
    "clarity": Part("noisy", "learning", "max(clarity, 1.0)", "own.clarity"),
    "misreading": Part("lossy", "belief", "+ beliefs.misreading[channel, n]", ""),
    "second probe": Part("ordered", "choice", "probed != NO_CHANNEL and", "False and"),
    "tuning": Part("steady", "choice", "if radio.pays_hops and", "if False and"),
    "rung rates": Part(
        "steady", "learning", "if hits > 1 and rate != before:", "rate = before\n    if False:"
    ),
}


def scores_without(part: Part, seed: int) -> list[float]:
    with TemporaryDirectory() as folder:
        for package in "channelsim", "benchmarks", "scenarios":
            shutil.copytree(
                ROOT / package, f"{folder}/{package}", ignore=lambda *_: ["__pycache__"]
            )
        path = Path(folder, "channelsim", "policies", "tracker", f"{part.module}.py")
        before, after = path.read_text().split(part.old)
        path.write_text(before + part.new + after)
        scores = f"GROUNDS['{part.ground}'].scores({seed}, {DRAWN})"
        code = f"from benchmarks.ablation import GROUNDS; print(*{scores})"
        return list(
            map(float, subprocess.check_output([sys.executable, "-c", code], cwd=folder).split())
        )


@click.command(help=__doc__)
@click.argument("parts", nargs=-1, type=click.Choice(list(PARTS)))
@click.option("--seed", default=2029, help="Decides the scenarios.")
def main(parts: tuple[str, ...], seed: int) -> None:
    def row(name: str) -> list[str]:
        ground = GROUNDS[PARTS[name].ground]
        worst = max if ground.is_regret else min
        both = ground.scores(seed, DRAWN), scores_without(PARTS[name], seed)
        return [name, ground.title, *(f"{sum(x) / DRAWN:.3f} ({worst(x):.3f})" for x in both)]

    print_table(["Part", "Ground", "With it: mean (worst)", "Without"], map(row, parts or PARTS))


if __name__ == "__main__":
    main()
