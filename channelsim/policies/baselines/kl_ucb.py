"""KL-UCB (Garivier and Cappé, COLT 2011), for channels that do not change. It never probes."""

from typing import ClassVar, Literal

from channelsim.core.jit import step
from channelsim.policies import kl, ucb
from channelsim.policies.base import Steps, UninformedPolicy
from channelsim.radio.base import Radio
from channelsim.radio.turn import Action, Turn, send


@step
def _decide(arms: kl.Arms, radio: Radio, turn: Turn) -> Action:
    kl.next_round(arms.clock)
    return send(kl.largest(arms))


@step
def _observe(arms: kl.Arms, radio: Radio, turn: Turn) -> None:
    kl.add_reward(arms.each[turn.used], ucb.unit_reward(radio, turn.feedback), ucb.jitter(radio))


class KlUcb(UninformedPolicy):
    """Sends on the largest q with N_i kl(m_i, q) ≤ ln t, on rates scaled to [0, 1]."""

    steps: ClassVar = Steps(_decide, _observe)
    name: Literal["kl-ucb"] = "kl-ucb"

    def new_state(self, radio: Radio) -> kl.Arms:
        return kl.new_arms(radio)
