"""A wireless channel-probing simulator: what is a probe worth, at what cost, with which policy?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from channelsim.analysis import analyze
    from channelsim.api import run
    from channelsim.errors import InputError, RunError
    from channelsim.exporting import export
    from channelsim.policies.base import probe, send
    from channelsim.radio import Radio
    from channelsim.report import figures, write_report
    from channelsim.scenario.loading import load_scenario
    from channelsim.scenario.schema import Scenario
    from channelsim.sim.simulation import Controls, Simulation
    from channelsim.study.results import Results, load_results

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
    "analysis": ["analyze"],
    "api": ["run"],
    "errors": ["InputError", "RunError"],
    "exporting": ["export"],
    "policies.base": ["probe", "send"],
    "radio": ["Radio"],
    "report": ["figures", "write_report"],
    "scenario.loading": ["load_scenario"],
    "scenario.schema": ["Scenario"],
    "sim.simulation": ["Controls", "Simulation"],
    "study.results": ["Results", "load_results"],
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"channelsim.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module 'channelsim' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
