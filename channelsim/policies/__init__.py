"""Policies, one a file. A new one is registered here."""

from channelsim.policies.base import PolicyModel
from channelsim.policies.imed import ImedProbe
from channelsim.policies.informed import Fixed, OraclePolicy
from channelsim.policies.naive import UcbNaiveProbe
from channelsim.policies.random import Random
from channelsim.policies.sequential import Sequential
from channelsim.policies.sticky import Sticky
from channelsim.policies.thompson import Thompson
from channelsim.policies.tracker import Tracker
from channelsim.policies.ucb1 import Ucb1
from channelsim.policies.ucbp import Ucbp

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
