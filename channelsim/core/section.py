"""The base of every table in a scenario: strict about keys, lenient about how they are typed."""

from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, model_validator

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
        """Take keys and fixed words in any case; refuse unknown keys and misplaced booleans."""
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
            words, takes_boolean = fields[key]
            if isinstance(value, str):
                value = words.get(value.strip().lower(), value)
            elif not takes_boolean and _holds_boolean(value):
                raise BadKeyError(key, "cannot be true or false")
            tidy[key] = value
        return tidy

    def resolved(self) -> dict[str, Any]:
        """Every key that has a value, defaults included, as JSON holds them."""
        return self.model_dump(mode="json", exclude_none=True, fallback=repr)

    def content_digest(self) -> str:
        """A digest of what the table reads from outside the scenario, such as a file."""
        return ""

    @classmethod
    def unknown_key(cls, key: str) -> str:
        """What to tell a user who gave this table a `key` that it does not take."""
        tag = cls.model_fields.get("model") or cls.model_fields.get("name")
        owner = f"{tag.default} takes no such key" if tag and tag.default else "unknown key"
        return f"{owner}; {suggest(key, cls.model_fields)}"


def as_typed(value: Any) -> Any:
    """A copy of `value` in which each section is the table that a user would type for it."""
    if isinstance(value, Section):
        held = vars(value) | (value.model_extra or {})
        lists = {key for key in type(value).model_fields if isinstance(held[key], list | dict)}
        given = value.model_fields_set | {key for key in (*lists, "name", "model") if held.get(key)}
        value = {key: held[key] for key in held if key in given}
    if isinstance(value, dict):
        return {key: as_typed(item) for key, item in value.items()}
    return list(map(as_typed, value)) if isinstance(value, list) else value


def first_fault(error: ValidationError) -> BadKeyError:
    """The key that failed validation first, and what is wrong with it."""
    fault = error.errors()[0]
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
    elif fault["type"] in ("model_type", "dict_type"):
        problem = "must be one table, in single brackets"
    else:
        problem = fault["msg"].replace("Input should", "must").replace("List should", "must")
        problem += f"; it is {fault['input']!r:.60}"
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in path)
    return BadKeyError(key.removeprefix("."), problem)


def scenario_folder(info: ValidationInfo) -> Path:
    """The folder that a scenario's file names are relative to."""
    return Path((info.context or {}).get("folder", "."))


def _holds_boolean(value: Any) -> bool:
    return any(map(_holds_boolean, value)) if isinstance(value, list) else isinstance(value, bool)


@cache
def _spellings(section: type[Section]) -> dict[str, tuple[dict[str, str], bool]]:
    """For each key: its fixed words by their lower case, and whether it takes true and false."""
    spellings = {}
    for key, field in section.model_fields.items():
        kinds = (field.annotation, *get_args(field.annotation))
        fixed = [word for kind in kinds if get_origin(kind) is Literal for word in get_args(kind)]
        words = {word.lower(): word for word in fixed if isinstance(word, str)}
        spellings[key] = words, bool in kinds or _holds_boolean(fixed)
    return spellings
