"""report.html: one page that needs no other file."""

import json
from base64 import b64encode
from collections.abc import Mapping
from functools import partial

from jinja2 import Environment, PackageLoader, StrictUndefined

from channelsim.core.wording import printable
from channelsim.report.answer import answer
from channelsim.report.plots.gallery import Gallery
from channelsim.report.tables import tables
from channelsim.report.view import View


def page(view: View, gallery: Gallery, pngs: Mapping[str, bytes]) -> str:
    environment = Environment(
        loader=PackageLoader("channelsim.report", ""),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["printable"] = printable
    environment.filters["as_typed"] = partial(json.dumps, ensure_ascii=False)
    return environment.get_template("page.html").render(
        manifest=view.results.manifest,
        view=view,
        answer=answer(view),
        gallery=gallery,
        images={name: b64encode(png).decode() for name, png in pngs.items()},
        tables=tables(view),
    )
