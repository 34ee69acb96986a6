"""Writes keys.md, and the table of metrics in results.md, from the code. A test keeps them so."""

import json
import re
from pathlib import Path
from typing import Annotated, Any

from pydantic import TypeAdapter
from pydantic.fields import FieldInfo

from channelsim.core import limits
from channelsim.results.metrics import METRICS
from channelsim.scenario import sections
from channelsim.scenario.csma import Csma
from channelsim.scenario.entries import CHANNELS, LINKS, POLICIES

INTRODUCTION = """# Scenario keys

A scenario is a TOML file with `[run]` and at least one `[[channels]]` entry. Keys and fixed words
may be typed in any letter case. A key that is unknown or does not apply is refused.
[Studies](studies.md) covers `[sweep]`, and [Extending](extending.md) covers `"file.py:Class"`.
This page is generated from the schema by `python docs/make_reference.py`.
"""
TABLES = {
    "[run]": sections.Run,
    "[probe]": sections.Probe,
    "[energy]": sections.Energy,
    "[traffic]": sections.Traffic,
    "[network]": sections.Network,
    "[csma]": Csma,
    "[[interferers]]": sections.Interferer,
    "[[events]]": sections.Event,
}
FAMILIES = {
    "[link]": ("model", LINKS, "The default is `wifi6`."),
    "[[channels]]": ("model", CHANNELS, "See [Channels](channels.md) and [Traces](traces.md)."),
    "[[policies]]": (
        "name",
        POLICIES,
        'The default is one `ucbp`, and `policies = ["ucbp", "ucb1"]` lists several by name. '
        "See [the model](model.md#policies) and [the baselines](baselines.md).",
    ),
}
NEEDS = {
    "": "",
    "energy": "`[energy]`",
    "traffic": "`[traffic]`",
    "network": "Several transmitters",
    "contention": "Several transmitters, or CSMA",
    "csma": "CSMA",
}
# By kind and key: the ranges that a validator narrows, for the sake of its own message.
NARROWED = {
    ("tdl", "carrier_ghz"): "≥ 0.001, ≤ 330",
    ("tdl", "count"): f"≥ 1, ≤ {limits.CHANNELS}; ≤ {limits.JOINT_CHANNELS} for `tdl`",
}
SIGNS = {"minimum": "≥", "exclusiveMinimum": ">", "maximum": "≤", "exclusiveMaximum": "<"}


def allowed(field: FieldInfo) -> str:
    if field.default == []:
        return ""
    schema = TypeAdapter(Annotated[field.annotation, *field.metadata, None]).json_schema()
    schema = schema.get("anyOf", [{}])[0] | schema
    if "enum" in schema:
        return ", ".join(f"`{json.dumps(word)}`".replace("|", r"\|") for word in schema["enum"])
    return ", ".join(f"{sign} {exact(schema[key])}" for key, sign in SIGNS.items() if key in schema)


def exact(bound: float) -> str:
    return f"{bound:g}" if float(f"{bound:g}") == bound else f"{bound:,}"


def rows(fields: dict[str, FieldInfo], kinds: tuple[str, ...] = ()) -> list[str]:
    lines = ["", "| Key | Default | Range | Meaning |", "|---|---|---|---|"]
    for key, field in fields.items():
        assert field.description, key
        default = "required" if field.is_required() else f"`{json.dumps(field.default)}`"
        meaning = field.description.removesuffix(".") + "."
        unset = field.default is None or field.default == []
        span = next((NARROWED[k, key] for k in kinds if (k, key) in NARROWED), allowed(field))
        lines.append(f"| `{key}` | {'' if unset else default} | {span} | {meaning} |")
    return lines if fields else []


def family(tag: str, kinds: dict[str, Any]) -> list[str]:
    """A key that several kinds share stands once, above their own."""
    takers: dict[tuple[str, str], list[str]] = {}
    for name, kind in kinds.items():
        for key, field in kind.model_fields.items():
            if key != tag:
                takers.setdefault((key, f"{field.description}{field.default}"), []).append(name)
    groups: dict[tuple[str, ...], dict[str, FieldInfo]] = {(name,): {} for name in kinds}
    for (key, _), names in takers.items():
        groups.setdefault(tuple(names), {})[key] = kinds[names[0]].model_fields[key]
    lines = []
    for names, fields in sorted(groups.items(), key=lambda group: -len(group[0])):
        listed = ", ".join(f"`{name}`" for name in names)
        lines += ["", f"### {f'Every `{tag}`' if len(names) == len(kinds) else listed}"]
        if len(names) == 1:
            lines += ["", kinds[names[0]].__doc__.partition("\n")[0]]
        lines += rows(fields, names)
    return lines


def keys_page() -> str:
    lines = [INTRODUCTION.rstrip()]
    for title, section in TABLES.items():
        lines += ["", f"## `{title}`", "", str(section.__doc__), *rows(section.model_fields)]
    for title, (tag, kinds, note) in FAMILIES.items():
        lines += ["", f"## `{title}`", "", f"`{tag}` says which kind it is. {note}"]
        lines += family(tag, kinds)
    return "\n".join(lines) + "\n"


def with_metrics(page: str) -> str:
    """The page with its table of metrics written anew."""
    heading = "| Column | Unit | Needs | Meaning |\n|---|---|---|---|\n"
    table = "".join(
        f"| `{name}` | {metric.unit.format(unit='Mbit/s')} | {NEEDS[metric.needs]} "
        f"| {metric.description} |\n"
        for name, metric in METRICS.items()
        if metric.formula
    )
    return re.sub(re.escape(heading) + r"(\|.*\n)*", lambda _: heading + table, page)


def pages() -> dict[Path, str]:
    keys, results = (Path(__file__).with_name(name) for name in ("keys.md", "results.md"))
    return {keys: keys_page(), results: with_metrics(results.read_text("utf-8"))}


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, encoding="utf-8")
