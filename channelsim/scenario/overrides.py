"""Changing a scenario's tables by dotted keys, before they are validated."""

from collections.abc import Iterator, Mapping
from itertools import product, starmap
from pathlib import Path
from typing import Any, NamedTuple

from channelsim.core.errors import BadKeyError, suggest, within
from channelsim.scenario.axes import Axis, keys_of
from channelsim.scenario.entries import CHANNEL_FAMILY, POLICY_FAMILY, Family

Tables = dict[str, Any]


class Draft(NamedTuple):
    """A scenario as it was typed."""

    tables: Tables
    folder: Path  # What its file names are relative to.
    origin: str  # What messages call it.

    @property
    def sweep(self) -> Any:
        return get(self.tables, "sweep", {})

    def with_sweep(self, sweep: Tables) -> Draft:
        return self._replace(tables=self.tables | {spelling(self.tables, "sweep"): sweep})

    def with_values(self, values: Mapping[str, Any]) -> Draft:
        """A copy with these dotted keys set, in order."""
        tables = self.tables
        for key, value in values.items():
            tables = _override(tables, key, value, self.folder)
        return self._replace(tables=tables)


def override(draft: Draft, settings: Mapping[str, Any]) -> Draft:
    """Apply `--set`. A key that is set leaves the sweep, `sweep.KEY` joins it, `sweep` is it."""
    if (whole := spelling(dict(settings), "sweep")) in settings:
        draft = draft.with_sweep(settings[whole])
        settings = {key: value for key, value in settings.items() if key != whole}
    if not isinstance(draft.sweep, dict):
        raise BadKeyError("sweep", 'must be one table, as in [sweep] "probe.cost" = [0, 1]')
    lines, values = list(_flatten(draft.sweep).items()), Tables()
    for key, value in settings.items():
        lines = list(_without(lines, keys_of(key)))
        if key.lower().startswith("sweep."):
            lines.append((key.partition(".")[2], value))
        elif len(keys_of(key)) > 1:
            raise BadKeyError(key, f"names several keys; set each alone, or set sweep.{key}")
        else:
            values[key] = value
    draft, earlier = draft.with_values(values), list(values)
    sweep = list(starmap(Axis.read, lines))
    for key in (key for axis in sweep for key in axis.keys):
        if key.lower() in map(str.lower, earlier):
            raise BadKeyError(f"sweep.{key}", "is swept twice; name each key once, on one line")
        # Swept keys are applied last and in order, so one could undo another.
        for hidden in (other for other in earlier if _covers(key, other)):
            raise BadKeyError(f"sweep.{key}", f"would undo {hidden}; name the entries to sweep")
        earlier.append(key)
    return draft.with_sweep({axis.line: axis.values for axis in sweep})


def _without(lines: list[tuple[str, Any]], keys: list[str]) -> Iterator[tuple[str, Any]]:
    """A sweep's lines less these keys. Those that were paired with them stay swept."""
    for line, values in lines:
        kept = [key for key in keys_of(line) if key.lower() not in map(str.lower, keys)]
        if kept == keys_of(line):
            yield line, values
        elif kept:
            rest = Axis.read(line, values).only(kept)
            yield rest.line, rest.values


def spelling(table: Tables, key: str) -> str:
    """`key` in the letter case in which the table has it, if it does."""
    return key if key in table else next((k for k in table if k.lower() == key.lower()), key)


def get(table: Tables, key: str, default: Any = None) -> Any:
    return table.get(spelling(table, key), default)


def _flatten(table: Tables) -> Tables:
    """The table by dotted keys, whether or not TOML made nested tables of them."""
    flat: Tables = {}
    for key, value in table.items():
        nested = _flatten(value) if isinstance(value, dict) else {}
        flat |= {f"{key}.{inner}": leaf for inner, leaf in nested.items()} or {key: value}
    return flat


def _override(tables: Tables, key: str, value: Any, folder: Path) -> Tables:
    """A copy of `tables` with the value set.

    In a list of tables, `list.KEY` reaches every entry that takes KEY, and `list.WHICH.KEY` one:
    a channel by its name, a policy by its label, an interferer or event by its place from 0.
    A channel's KEY may be one of its own `link` or `probe`, as in `channels.NAME.probe.cost`.
    """
    head, _, rest = key.partition(".")
    if not rest and not isinstance(value, dict | list):
        raise BadKeyError(key, "needs a key too, as in probe.cost=2, or a list in brackets")
    if not rest or head.lower() not in ("channels", "policies", "interferers", "events"):
        return _set(tables, key.split("."), value, key)
    entries = get(tables, head, ["ucbp"] if head.lower() == "policies" else [])
    if not entries or not isinstance(entries, list):
        raise BadKeyError(key, f"the scenario has no [[{head}]]")
    entries = [entry if isinstance(entry, dict) else {"name": entry} for entry in entries]
    which, _, leaf = rest.rpartition(".")
    family = {"channels": CHANNEL_FAMILY, "policies": POLICY_FAMILY}.get(head.lower())
    if which.lower().endswith("mean_snr_db"):
        raise BadKeyError(key, "set it whole, as in channels.mean_snr_db={uniform=[5, 9]}")
    among, path = _Entries(entries, family, folder, key), [leaf]
    owner, _, table = which.rpartition(".")
    if (
        family is CHANNEL_FAMILY
        and table.lower() in ("link", "probe")
        and which not in among.titles
    ):
        which, leaf, path = owner, table, [table, leaf]
    reached = [among.find(which, leaf, value)] if which else product(among.taking(leaf), [value])
    for index, new in reached:
        entries[index] = _set(entries[index], path, _sized(entries[index], leaf, new), key)
    return tables | {spelling(tables, head): entries}


def _covers(key: str, other: str) -> bool:
    """Whether setting `key` sets all that `other` does."""
    path, other_path = key.lower().split("."), other.lower().split(".")
    leaves = 2 if other_path[-2:-1] in (["link"], ["probe"]) else 1
    return path in (other_path[: len(path)], [other_path[0], *other_path[-leaves:]])


def _sized(entry: Tables, leaf: str, value: Any) -> Any:
    """Repeat one mean SNR that replaces a list, so that no channel disappears."""
    means = get(entry, leaf)
    if leaf.lower() == "mean_snr_db" and isinstance(means, list):
        return [value] * len(means) if isinstance(value, int | float | str) else value
    return value


def _set(table: Any, path: list[str], value: Any, key: str) -> Tables:
    if not isinstance(table, dict):
        raise BadKeyError(key, "reaches into a value that is not a table")
    if len(path) > 1:
        value = _set(get(table, path[0], {}), path[1:], value, key)
    return table | {spelling(table, path[0]): value}


class _Entries(NamedTuple):
    """The list of tables that the dotted `key` reaches into."""

    tables: list[Tables]
    family: Family | None  # None for interferers and events, which all take the same keys.
    folder: Path
    key: str

    def taking(self, leaf: str) -> list[int]:
        """The places of the entries that have this key."""
        if self.family is None:
            return list(range(len(self.tables)))
        with within(self.key.partition(".")[0]):
            keys = [self.family.keys(entry, self.folder) for entry in self.tables]
        if takers := [index for index, taken in enumerate(keys) if {leaf, leaf.lower()} & taken]:
            return takers
        raise BadKeyError(self.key, f"no entry takes it; {suggest(leaf, sorted(set.union(*keys)))}")

    @property
    def titles(self) -> list[str]:
        """What a key calls each entry."""
        if self.family is None:
            return [str(index) for index in range(len(self.tables))]
        title = "label" if self.family is POLICY_FAMILY else "name"
        return [str(get(entry, title, get(entry, "name", ""))) for entry in self.tables]

    def find(self, which: str, leaf: str, value: Any) -> tuple[int, Any]:
        """The place of the entry that `which` names, and the value to give its key."""
        (tables, family, folder, key), titles = self, self.titles
        if which in titles:
            return titles.index(which), value
        if family is not CHANNEL_FAMILY:
            raise BadKeyError(key, f"no entry is {which!r}; {suggest(which, titles)}")
        known: list[str] = []
        for index, entry in enumerate(tables):
            model: Any = family.kind(entry).model_validate(entry, context={"folder": folder})
            known += (names := model.names(len(known)))
            if names == [which]:
                return index, value
            if which in names:
                means = get(entry, leaf)
                if leaf.lower() != "mean_snr_db" or not isinstance(means, list):
                    raise BadKeyError(key, f"{which!r} shares its entry; give it one of its own")
                return index, [value if names[n] == which else old for n, old in enumerate(means)]
        raise BadKeyError(key, f"no channel is {which!r}; {suggest(which, known)}")
