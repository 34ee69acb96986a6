"""The tables whose `model` or `name` says which keys they take: channels, policies and links."""

import pkgutil
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any, cast

from pydantic import BeforeValidator, PlainSerializer, ValidationError, ValidationInfo

from channelsim import channels, policies, radio
from channelsim.channels.base import ChannelModel
from channelsim.channels.plugin import PluginChannel
from channelsim.core.errors import BadKeyError, suggest, within
from channelsim.core.section import Section, first_fault
from channelsim.plugins.plugin import as_plugin, names_plugin
from channelsim.policies.base import PolicyModel
from channelsim.policies.plugin import PluginPolicy
from channelsim.radio.links import Link


def _kinds_in[Kind: Section](
    package: ModuleType, base: type[Kind], key: str
) -> dict[str, type[Kind]]:
    """The package's subclasses of `base` that have a default for `key`, by that default."""
    modules = pkgutil.walk_packages(package.__path__, f"{package.__name__}.")
    values = [value for module in modules for value in vars(import_module(module.name)).values()]
    kinds = [value for value in values if isinstance(value, type(base)) and issubclass(value, base)]
    by_name = {kind.model_fields[key].default: kind for kind in kinds}
    return {name: by_name[name] for name in sorted(n for n in by_name if isinstance(n, str))}


CHANNELS = _kinds_in(channels, ChannelModel, "model")  # type: ignore[type-abstract]
POLICIES = _kinds_in(policies, PolicyModel, "name")
LINKS = _kinds_in(radio, Link, "model")  # type: ignore[type-abstract]


class Family:
    """The kinds of one sort of table, told apart by one key."""

    def __init__(
        self,
        key: str,
        kinds: Mapping[str, type[Section]],
        plugin: type[Section] | None = None,
        default: str | None = None,
    ) -> None:
        self.key, self.kinds, self._plugin, self._default = key, kinds, plugin, default

    def tag(self, table: dict[str, Any]) -> Any:
        """The table's `model` or `name`, as typed."""
        tags = (value for key, value in table.items() if key.lower() == self.key)
        return next(tags, self._default)

    def kind(self, table: Any) -> type[Section]:
        if not isinstance(table, dict):
            raise ValueError(f"must be a table with a {self.key}")
        if (tag := self.tag(table)) is None:
            raise BadKeyError(self.key, f"is missing; choose from {', '.join(self.kinds)}")
        if self._plugin and names_plugin(tag):
            return self._plugin
        if (word := str(tag).strip().lower()) not in self.kinds:
            raise BadKeyError(self.key, f"{tag!r} is unknown; {suggest(word, self.kinds)}")
        return self.kinds[word]

    def keys(self, table: dict[str, Any], folder: Path) -> set[str]:
        """The keys that the table takes."""
        if (kind := self.kind(table)) is self._plugin:
            return {*kind.model_fields, *table, *as_plugin(self.tag(table), folder).parameters()}
        return set(kind.model_fields)

    def validate(self, table: Any, info: ValidationInfo) -> Section:
        if isinstance(table, Section):
            return table
        if self._plugin is PluginPolicy and (isinstance(table, str) or names_plugin(table)):
            table = {self.key: table}
        return self.kind(table).model_validate(table, context=info.context)


CHANNEL_FAMILY = Family("model", CHANNELS, PluginChannel)
POLICY_FAMILY = Family("name", POLICIES, PluginPolicy)
LINK_FAMILY = Family("model", LINKS, default="wifi6")

_ALL_KEYS = PlainSerializer(lambda entry: entry.resolved())
ChannelEntry = Annotated[ChannelModel, BeforeValidator(CHANNEL_FAMILY.validate), _ALL_KEYS]
PolicyEntry = Annotated[PolicyModel, BeforeValidator(POLICY_FAMILY.validate), _ALL_KEYS]
LinkEntry = Annotated[Link, BeforeValidator(LINK_FAMILY.validate), _ALL_KEYS]


def with_own_keys[Kind: Section](
    table: Kind, own: dict[str, Any] | None, key: str, shared: str
) -> Kind:
    """The scenario's `link` or `probe` table, with an entry's `own` keys in place of its.

    `shared` is the key that belongs to the radio. Another link inherits only the keys it takes.
    """
    if not own:
        return table
    typed = {name.lower() for name in own}
    with within(key):
        if shared in typed:
            raise BadKeyError(shared, f"belongs to the radio, not to a channel; set it in [{key}]")
        kind: Any = LINK_FAMILY.kind(own) if key == "link" and "model" in typed else type(table)
        inherited = {
            name: value for name, value in table if name in kind.model_fields.keys() - typed
        }
        try:
            return cast(Kind, kind.model_validate(inherited | own))
        except ValidationError as error:
            raise first_fault(error) from None
