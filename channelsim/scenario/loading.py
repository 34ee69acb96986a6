"""From a TOML file or a dictionary to checked scenarios, or to a message that names the fault.

The tables are read, overridden by `--set`, and expanded by the sweep, all as a plain `Draft`.
Validation comes last: of the scenario as it is written, and of each point.
"""

import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from channelsim.core.errors import BadKeyError, InputError
from channelsim.core.files import user_path
from channelsim.core.section import first_fault
from channelsim.plugins.plugin import Plugin, names_plugin
from channelsim.scenario.axes import axes, cell, keys_of, swept_keys
from channelsim.scenario.checks import check
from channelsim.scenario.overrides import Draft, Tables, override
from channelsim.scenario.prices import AIRTIME, COST, ENERGY
from channelsim.scenario.schema import Scenario
from channelsim.scenario.sweep import Point, expand, new_point
from channelsim.tracefile.data import Data

ScenarioSource = str | os.PathLike[str] | Mapping[str, Any] | Scenario
_PLAIN_PRICES, _PRICE_TABLES = (COST, AIRTIME, ENERGY), ("probe", "energy")
_DATA_KEY = re.compile(r"(?i)\bchannels\.([^,]+\.)?data$")


def load_scenario(source: ScenarioSource, set: Mapping[str, Any] | None = None) -> Scenario:
    """Read and check a scenario: a TOML file, its tables as a dictionary, or a `Scenario`.

    `set` gives dotted keys new values; a key set there leaves the sweep, and `sweep.KEY` joins it.
    """
    draft = _read(source)
    with explained(draft.origin):
        draft = override(draft._replace(tables=_plain(draft.tables)), _plain(set or {}))
    try:
        return _validate(draft, {})
    except InputError:
        if not draft.sweep:
            raise
    # A key that the scenario needs may stand only in the sweep.
    firsts = (zip(keys, rows[0], strict=True) for keys, rows in axes(draft.sweep))
    return _validate(draft, dict(chain(*firsts)))


def load_points(scenario: Scenario) -> list[Point]:
    """Every point of the sweep, each checked before any runs. Without a sweep there is one."""
    if not scenario.sweep:
        return [Point({}, scenario)]
    draft, points = scenario.draft.with_sweep({}), []
    firsts: dict[tuple[int, ...], Scenario] = {}  # By the swept values, less the prices.
    with explained(draft.origin):
        for values in expand(scenario.sweep):
            where = ", ".join(f"{key} = {cell(value)}" for key, value in values.items())
            held = tuple(id(v) for k, v in values.items() if k.lower() not in _PLAIN_PRICES)
            validated = _validate(draft, values, f", where the sweep has {where}", firsts.get(held))
            firsts.setdefault(held, validated)
            if validated.run.replications != scenario.run.replications:
                raise BadKeyError("sweep", "run.replications cannot be swept; set it in [run]")
            points.append(new_point(values, validated))
    return points


def _read(source: ScenarioSource) -> Draft:
    if isinstance(source, Scenario):
        return source.draft
    if isinstance(source, Mapping):
        return Draft(dict(source), Path(), "scenario")
    path = user_path(source)
    try:
        return Draft(tomllib.loads(path.read_text(encoding="utf-8-sig")), path.parent, str(source))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text, as TOML must be; save it so") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path}: is not valid TOML: {error}") from None


def _validate(
    draft: Draft, values: Tables, where: str = "", alike: Scenario | None = None
) -> Scenario:
    """`where` names a point of the sweep. An earlier one, `alike`, differs only in its prices."""
    with explained(draft.origin + where):
        tables, folder, origin = draft.with_values(values)
        if alike:
            kept = [key for key in tables if key.lower() not in _PRICE_TABLES]
            tables = tables | {key: getattr(alike, key.lower()) for key in kept}
        context = {"folder": folder, "origin": origin, "is_point": bool(where)}
        scenario = Scenario.model_validate(tables, context=context)
        if alike:
            scenario.borrow_from(alike)
        check(scenario, swept=[*values, *swept_keys(draft.sweep)])
    return scenario


def _plain(value: Any, key: str = "") -> Any:
    """A copy of what Python callers pass, in TOML's types, with their classes ready to travel.

    `key` is the value's dotted key. Arrays or a data frame for a trace's `data` stay whole.
    """
    parts = value.values() if isinstance(value, Mapping) else [value]
    if _DATA_KEY.search(key) and any(getattr(part, "shape", None) for part in parts):
        try:
            return Data(value)
        except ValueError as error:
            raise BadKeyError(key.lstrip("."), str(error)) from None
    if isinstance(value, type):
        return Plugin.from_object(value)
    if isinstance(value, Mapping):
        key = "" if names_plugin(value.get("model")) else key
        names = (", ".join(map(str, name)) if isinstance(name, tuple) else name for name in value)
        items = zip(map(str, names), value.values(), strict=True)
        return {name: _plain(item, f"{key}.{name}") for name, item in items}
    if isinstance(value, list | tuple) and key.lower().startswith(".sweep."):
        return [_plain_row(row, keys_of(key[1:])) for row in value]
    if isinstance(value, list | tuple | range):
        return [_plain(item, key) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    return value.tolist() if hasattr(value, "tolist") else value


def _plain_row(row: Any, keys: list[str]) -> Any:
    """A step of a sweep's line, in which each value belongs to its own key."""
    if len(keys) > 1 and isinstance(row, list | tuple) and len(row) == len(keys):
        return list(map(_plain, row, keys, strict=True))
    return _plain(row, keys[0])


@contextmanager
def explained(origin: str) -> Iterator[None]:
    """Turn a failed validation into an `InputError` that names the key."""
    try:
        yield
    except ValidationError as error:
        raise InputError(f"{origin}: {first_fault(error)}") from None
    except ValueError as error:
        raise InputError(f"{origin}: {error}") from None
