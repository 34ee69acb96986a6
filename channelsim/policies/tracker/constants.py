"""All of the tracker's constants. docs/tracker.md has what each part earns."""

from typing import NamedTuple


class Constants(NamedTuple):
    prior_count: float = 2.0
    """The weight of the first guess, that all rates are as likely: Laplace's, for two rates."""
    optimism: float = 0.7
    """The squared bonus in standard errors, over ln(t / n). Proofs take 2, and explore too much."""
    horizon: float = 0.25
    """The share of a channel's memory for which a finding pays, since a lead fades at both ends."""
    patrol: float = 0.02
    """The chance that one observation finds a change, times the share of its gain that is left."""
    alarm_odds: float = 30.0
    """The odds at which a change is believed: about one alarm in 30 is then false."""
    first_information: float = 20.0
    """The Fisher information of a dependence's first guess, so that no early surprise throws it."""
    most_information: float = 1000.0
    """Beyond it older evidence fades, so that a dependence can change. It is then known to 3%."""
    first_clarity: float = 40.0
    """A reading's dependence on the rate, at first. Distrusted, it would never be put to the test."""
    recent_tries: float = 64.0
    """Collisions are averaged over this many, since other transmitters move."""
    staleness: float = 0.5
    """A forecast stands until its age has grown by this share, which saves most of the work."""
    drift: float = 1 / 16
    """And it is used again until the channel's observations have grown by this share."""
    least_chance: float = 1e-8
    """No rate or odds is ever less. Its root is the step of numerical derivatives."""
