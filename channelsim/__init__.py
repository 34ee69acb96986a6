"""A wireless channel-probing simulator: what is a probe worth, at what cost, with which policy?"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from channelsim.api.analysis import analyze as analyze
    from channelsim.api.replication import Simulation as Simulation
    from channelsim.api.replication import export as export
    from channelsim.api.run import run as run
    from channelsim.core.errors import InputError as InputError
    from channelsim.core.errors import RunError as RunError
    from channelsim.radio.base import Radio as Radio
    from channelsim.radio.turn import idle as idle
    from channelsim.radio.turn import probe as probe
    from channelsim.radio.turn import send as send
    from channelsim.report import figures as figures
    from channelsim.report import write_report as write_report
    from channelsim.results.stored import Results as Results
    from channelsim.results.stored import load_results as load_results
    from channelsim.scenario.loading import load_scenario as load_scenario
    from channelsim.scenario.schema import Scenario as Scenario
    from channelsim.sim.controls import Controls as Controls

__version__ = "0.1.0"

# Imported on first use, so that `channelsim --help` does not wait for Numba and pandas.
_MODULES = {
    "api.analysis": ["analyze"],
    "api.replication": ["Simulation", "export"],
    "api.run": ["run"],
    "core.errors": ["InputError", "RunError"],
    "radio.turn": ["idle", "probe", "send"],
    "radio.base": ["Radio"],
    "report": ["figures", "write_report"],
    "results.stored": ["Results", "load_results"],
    "scenario.loading": ["load_scenario"],
    "scenario.schema": ["Scenario"],
    "sim.controls": ["Controls"],
}
__all__ = sorted(name for names in _MODULES.values() for name in names)


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            globals()[name] = getattr(import_module(f"channelsim.{module}"), name)
            return globals()[name]
    raise AttributeError(f"module 'channelsim' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
