"""From a TOML file or a dictionary to a checked scenario, or a message that names the fault."""

import os
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from channelsim.core.errors import BadKeyError, InputError
from channelsim.core.files import user_path
from channelsim.plugins.plugin import Plugin
from channelsim.scenario.checks import check
from channelsim.scenario.overrides import Tables, covers, flatten, get, override, spelling
from channelsim.scenario.schema import Scenario

ScenarioSource = str | os.PathLike[str] | Mapping[str, Any] | Scenario


def load_scenario(source: ScenarioSource, set: Mapping[str, Any] | None = None) -> Scenario:
    """Read and check a scenario: a TOML file, its tables as a dictionary, or a `Scenario`.

    `set` gives dotted keys new values; a key set there leaves the sweep, and `sweep.KEY` joins it.
    """
    if isinstance(source, Scenario):
        tables, folder, origin = source.source
    elif isinstance(source, Mapping):
        tables, folder, origin = dict(source), Path(), "scenario"
    else:
        path = user_path(source)
        tables, folder, origin = _read(path), path.parent, str(source)
    with explained(origin):
        tables = _plain(tables)
        if not isinstance(sweep := get(tables, "sweep", {}), dict):
            raise BadKeyError("sweep", 'must be one table, as in [sweep] "probe.cost" = [0, 1]')
        sweep = flatten(sweep)
        for key, value in _plain(set or {}).items():
            swept = key.removeprefix("sweep.")
            sweep.pop(spelling(sweep, swept), None)
            if swept == key:
                tables = override(tables, key, value, folder)
            else:
                sweep[swept] = value
        _refuse_hidden(sweep, [key for key in set or {} if not key.startswith("sweep.")])
        for key, values in sweep.items():
            if not isinstance(values, list) or not values:
                raise BadKeyError(f"sweep.{key}", "must be a list of values, such as [0, 1, 2]")
    tables = tables | {spelling(tables, "sweep"): sweep}
    try:
        return build(tables, {}, folder, origin)
    except InputError:
        if not sweep:
            raise
    # A key that the scenario needs may stand only in the sweep.
    return build(tables, {key: values[0] for key, values in sweep.items()}, folder, origin)


def build(tables: Tables, values: Tables, folder: Path, origin: str, where: str = "") -> Scenario:
    """The checked scenario with `values` set."""
    with explained(origin + where):
        for key, value in values.items():
            tables = override(tables, key, value, folder)
        scenario = Scenario.model_validate(tables, context={"folder": folder, "origin": origin})
        check(scenario)
    return scenario


def _refuse_hidden(sweep: Tables, set_keys: list[str]) -> None:
    """Swept keys are applied last and in order, so one could undo another."""
    earlier = set_keys
    for key in sweep:
        for hidden in (other for other in earlier if covers(key, other)):
            raise BadKeyError(f"sweep.{key}", f"would undo {hidden}; name the entries to sweep")
        earlier = [*earlier, key]


def _plain(value: Any) -> Any:
    """A copy of what Python callers pass, in TOML's types, with their classes ready to travel."""
    if isinstance(value, type):
        return Plugin.from_object(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple | range):
        return list(map(_plain, value))
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value


def _read(path: Path) -> Tables:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text, as TOML must be; save it so") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: is not valid TOML: {error}") from None


@contextmanager
def explained(origin: str) -> Iterator[None]:
    """Turn a failed validation into an `InputError` that names the key."""
    try:
        yield
    except ValidationError as error:
        raise InputError(f"{origin}: {_explain(error.errors()[0])}") from None
    except ValueError as error:
        raise InputError(f"{origin}: {error}") from None


def _explain(fault: ErrorDetails) -> str:
    path, cause = list(fault["loc"]), fault.get("ctx", {}).get("error")
    if isinstance(cause, BadKeyError):
        path.append(cause.key)
        problem = cause.problem
    elif cause is not None:
        problem = str(cause)
    elif fault["type"] == "missing":
        problem = "is missing; add it"
    elif fault["type"] == "list_type" and isinstance(fault["input"], dict):
        problem = f"must be a list of tables; write [[{path[-1]}]] with double brackets"
    elif fault["type"] == "model_type":
        problem = "must be one table, in single brackets"
    else:
        problem = fault["msg"].replace("Input should", "must").replace("List should", "must")
        problem += f"; it is {fault['input']!r:.60}"
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    return f"{key.removeprefix('.')}: {problem}"
