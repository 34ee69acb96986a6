"""The base of every table in a scenario: strict about keys, lenient about how they are typed."""

from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, model_validator
from pydantic_core import to_jsonable_python

from channelsim.core import limits
from channelsim.core.errors import BadKeyError, suggest

Decibels = Annotated[float, Field(ge=-limits.DECIBELS, le=limits.DECIBELS)]


class Section(BaseModel):
    """A validated, immutable table. Each field's `description` is its line in the reference."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        validate_default=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _read_as_typed(cls, table: Any) -> Any:
        if not isinstance(table, dict):
            return table
        tidy = {}
        fields = _spellings(cls)
        for typed_key, value in table.items():
            key = str(typed_key).lower()
            if key not in fields:
                if cls.model_config["extra"] == "forbid":
                    raise BadKeyError(typed_key, cls.unknown_key(key))
                tidy[typed_key] = value
                continue
            if key in tidy:
                raise BadKeyError(key, "is given twice")
            words, is_flag = fields[key]
            if isinstance(value, str):
                value = words.get(value.strip().lower(), value)
            elif not is_flag and _holds_flag(value):
                raise BadKeyError(key, "cannot be true or false")
            tidy[key] = value
        return tidy

    def resolved(self) -> dict[str, Any]:
        """Every key that has a value, defaults included, as JSON holds them."""
        keys = self.model_dump(mode="json", exclude_none=True, fallback=repr)
        extra = {key: value for key, value in (self.model_extra or {}).items() if key in keys}
        return keys | {key: _settled(value) for key, value in extra.items()}

    @classmethod
    def unknown_key(cls, key: str) -> str:
        """What to tell a user who gave this table a `key` that it does not take."""
        tag = cls.model_fields.get("model") or cls.model_fields.get("name")
        owner = f"{tag.default} takes no such key" if tag and tag.default else "unknown key"
        return f"{owner}; {suggest(key, cls.model_fields)}"


def as_typed(value: Any) -> Any:
    """A copy in which each section is the table that would give it."""
    if isinstance(value, Section):
        held = vars(value) | (value.model_extra or {})
        lists = {key for key in type(value).model_fields if isinstance(held[key], list | dict)}
        given = value.model_fields_set | {key for key in (*lists, "name", "model") if held.get(key)}
        value = {key: each for key, each in held.items() if key in given}
    if isinstance(value, dict):
        return {key: as_typed(each) for key, each in value.items()}
    return list(map(as_typed, value)) if isinstance(value, list) else value


def scenario_folder(info: ValidationInfo) -> Path:
    """The folder that a scenario's file names are relative to."""
    return Path((info.context or {}).get("folder", "."))


def _settled(value: Any) -> Any:
    """A plug-in's key as JSON holds it, the same in every process, since the hash covers it."""
    if isinstance(value, set | frozenset):
        return sorted(map(_settled, value), key=repr)
    if isinstance(value, list):
        return list(map(_settled, value))
    if isinstance(value, dict):
        return {key: _settled(each) for key, each in value.items()}
    return to_jsonable_python(value, fallback=_name_by_content)


def _name_by_content(value: Any) -> str:
    """A `repr` may hold an address, or leave out most of a table."""
    from channelsim.plugins.pickling import UNPICKLABLE, fingerprint

    with suppress(*UNPICKLABLE):
        return f"{getattr(value, '__name__', type(value).__name__)} {fingerprint(value)[:16]}"
    return repr(value)


def _holds_flag(value: Any) -> bool:
    return any(map(_holds_flag, value)) if isinstance(value, list) else isinstance(value, bool)


@cache
def _spellings(section: type[Section]) -> dict[str, tuple[dict[str, str], bool]]:
    """For each key: its fixed words by their lower case, and whether it takes true and false."""
    spellings = {}
    for key, field in section.model_fields.items():
        kinds = (field.annotation, *get_args(field.annotation))
        fixed = [word for kind in kinds if get_origin(kind) is Literal for word in get_args(kind)]
        words = {word.lower(): word for word in fixed if isinstance(word, str)}
        spellings[key] = words, bool in kinds or _holds_flag(fixed)
    return spellings
