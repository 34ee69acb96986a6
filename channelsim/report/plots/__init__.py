"""The report's figures. Each is drawn by the function of its name, if it applies to the study."""

from matplotlib.figure import Figure

from channelsim.report.context import Context
from channelsim.report.plots import airtime, curves, excerpt, heat_maps, means, shares
from channelsim.report.plots.style import PaperFigure, paper_style
from channelsim.results.stored import Results

_SECTIONS = {
    "Reward and probing": (means.reward, means.gain, means.probe_rate, means.break_even),
    "Two keys at once": (heat_maps.gain_map, heat_maps.reward_map, heat_maps.delay_map),
    "Regret": (curves.regret, curves.regret_panels, means.final_regret, curves.regret_parts),
    "Channels": (shares.channel_use, excerpt.excerpt),
    "The air": (airtime.airtime, airtime.timeline),
    "Delay": (means.delay, means.delay_gain, curves.delay_distribution),
    "A change": (curves.change,),
    "Transmitters": (shares.transmitters,),
    "Energy": (means.energy,),
}
_DRAWINGS = {draw.__name__: draw for functions in _SECTIONS.values() for draw in functions}
SECTION_OF = {draw.__name__: title for title, functions in _SECTIONS.items() for draw in functions}
"""Each figure's section, by the figure's name, in the report's order."""


def draw(context: Context, name: str) -> PaperFigure | None:
    """Draw a figure, if it applies to the study."""
    with paper_style():
        return _DRAWINGS[name](context)


def figures(results: Results) -> dict[str, Figure]:
    """The report's figures, by the names of their files, to show, change or save."""
    context = Context(results)
    return {name: figure for name in SECTION_OF if (figure := draw(context, name))}
