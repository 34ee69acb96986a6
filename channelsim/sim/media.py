"""Starting a run on the medium that its scenario has."""

from channelsim.policies.base import PolicyModel
from channelsim.sim.benchmark import Benchmark
from channelsim.sim.csma.transmitters import CsmaTransmitters
from channelsim.sim.slotted.transmitters import SlottedTransmitters
from channelsim.sim.transmitters import Transmitters
from channelsim.sim.world import World


def new_run(world: World, benchmark: Benchmark, policy: PolicyModel) -> Transmitters:
    kind = CsmaTransmitters if world.scenario.is_csma else SlottedTransmitters
    return kind(world, benchmark, policy)
