"""A wireless channel-probing simulator: what is a probe worth, at what cost, with which policy?"""

# Lazy, so that `channelsim --help` does not wait for Numba and pandas.
lazy from channelsim.api.analysis import analyze
lazy from channelsim.api.replication import Simulation, export
lazy from channelsim.api.results import Results, load_results
lazy from channelsim.api.run import run
lazy from channelsim.core.errors import InputError, RunError
lazy from channelsim.policies.ucbp.plain import UCBP
lazy from channelsim.radio.base import Radio
lazy from channelsim.radio.turn import idle, probe, send
lazy from channelsim.report import figures, write_report
lazy from channelsim.scenario.loading import load_scenario
lazy from channelsim.scenario.schema import Scenario
lazy from channelsim.sim.controls import Controls

__version__ = "0.1.0"
__all__ = [
    "UCBP",
    "Controls",
    "InputError",
    "Radio",
    "Results",
    "RunError",
    "Scenario",
    "Simulation",
    "analyze",
    "export",
    "figures",
    "idle",
    "load_results",
    "load_scenario",
    "probe",
    "run",
    "send",
    "write_report",
]
