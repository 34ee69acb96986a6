"""Policies, one a file. A new one is registered here."""

from channelsim.policies.base import PolicyModel
from channelsim.policies.baselines.informed import Fixed, OraclePolicy
from channelsim.policies.baselines.naive import UcbNaiveProbe
from channelsim.policies.baselines.random import Random
from channelsim.policies.baselines.sequential import Sequential
from channelsim.policies.baselines.sticky import Sticky
from channelsim.policies.baselines.thompson import Thompson
from channelsim.policies.baselines.ucb1 import Ucb1
from channelsim.policies.imed.policy import ImedProbe
from channelsim.policies.tracker.policy import Tracker
from channelsim.policies.ucbp.policy import Ucbp

_MODELS: list[type[PolicyModel]] = [
    Ucbp,
    UcbNaiveProbe,
    ImedProbe,
    Thompson,
    Tracker,
    Ucb1,
    Sticky,
    Random,
    Fixed,
    OraclePolicy,
    Sequential,
]
POLICIES: dict[str, type[PolicyModel]] = {
    model.model_fields["name"].default: model for model in _MODELS
}
