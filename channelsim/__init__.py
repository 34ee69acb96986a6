"""A wireless channel-probing simulator: what is a probe worth, at what cost, with which policy?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from channelsim.api.analysis import analyze
    from channelsim.api.replication import Simulation, export
    from channelsim.api.run import run
    from channelsim.core.errors import InputError, RunError
    from channelsim.radio.base import Radio
    from channelsim.radio.turn import probe, send
    from channelsim.report import figures, write_report
    from channelsim.results.stored import Results, load_results
    from channelsim.scenario.loading import load_scenario
    from channelsim.scenario.schema import Scenario
    from channelsim.sim.controls import Controls

__version__ = "0.1.0"
__all__ = [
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
    "load_results",
    "load_scenario",
    "probe",
    "run",
    "send",
    "write_report",
]

# Imported on first use, so that `channelsim --help` does not wait for Numba and pandas.
_MODULES = {
    "api.analysis": ["analyze"],
    "api.replication": ["Simulation", "export"],
    "api.run": ["run"],
    "core.errors": ["InputError", "RunError"],
    "radio.turn": ["probe", "send"],
    "radio.base": ["Radio"],
    "report": ["figures", "write_report"],
    "results.stored": ["Results", "load_results"],
    "scenario.loading": ["load_scenario"],
    "scenario.schema": ["Scenario"],
    "sim.controls": ["Controls"],
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"channelsim.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module 'channelsim' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
