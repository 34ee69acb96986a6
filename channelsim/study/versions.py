"""The version of every package that can change a study's numbers."""

import platform
import sys
from importlib.metadata import packages_distributions, version

from channelsim import __version__
from channelsim.plugins.plugin import Plugin
from channelsim.study.plan import Study

_PACKAGES = (
    *("numpy", "scipy", "numba", "llvmlite", "simpy", "pandas", "pyarrow"),
    *("pydantic", "pydantic_core", "cloudpickle"),
)


def package_versions(study: Study) -> dict[str, str]:
    """Ours, and then those that the plug-ins import."""
    values = [study.process]
    for point in study.points:
        scenario = point.scenario
        for entry in *scenario.channels, *scenario.policies, *scenario.network.neighbours:
            values += vars(entry).values()
    modules = {name for own in values if isinstance(own, Plugin) for name in own.libraries}
    modules -= {"channelsim", "__main__", *_PACKAGES, *sys.stdlib_module_names}
    providers = packages_distributions() if modules else {}  # It is slow.
    theirs = sorted({package for name in modules for package in providers.get(name, [])})
    return {"channelsim": __version__, "python": platform.python_version()} | {
        package: version(package) for package in (*_PACKAGES, *theirs)
    }
