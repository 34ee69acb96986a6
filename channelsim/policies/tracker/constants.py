"""All of the tracker's constants. docs/tracker.md has what each part earns."""

from typing import NamedTuple


class Constants(NamedTuple):
    prior_count: float = 2.0
    """The weight of the first guess, that all rungs are as likely. For two it is Laplace's rule."""
    optimism: float = 1.0
    """α, the squared bonus in standard errors over ln(t / n). It is half of what proofs take."""
    horizon: float = 0.15
    """A finding pays for this share of the memory and the age: it would have come later anyway."""
    patrol: float = 0.025
    """The share of a change's gain that one observation earns: it takes many to be sure."""
    conviction: float = 20.0
    """The odds at which a change, or a memory, is believed: the usual one error in twenty."""
    first_dependence: float = 20.0
    """Of a reading, and of turns under CSMA. A dependence that is not trusted is seldom tested."""
    first_information: float = 60.0
    """The Fisher information of a dependence's first guess, so that no early surprise throws it."""
    most_information: float = 1000.0
    """Evidence on a dependence, or a misreading, fades beyond it: they are then known to 3%."""
    recent_tries: float = 64.0
    """Collisions are averaged over so many tries, since other transmitters move."""
    staleness: float = 0.5
    """An offer stands until its age has grown by this share, which saves most of the work."""
    drift: float = 1 / 32
    """An outlook is used again until its channel's observations have grown by this share."""
    least_chance: float = 1e-8
    """No rate or odds ratio is less, against rounding. Its root is the step of a derivative."""
