"""Every figure, in the report's order. Each is named after the function that draws it."""

from matplotlib.figure import Figure

from channelsim.report.plots import change, delays, excerpt, heat_maps, regret, shares
from channelsim.report.plots import means as metrics
from channelsim.report.plots.paper import paper_style
from channelsim.report.plots.sheet import Plate
from channelsim.report.view import View
from channelsim.results.stored import Results

_SECTIONS = {
    "Reward and probing": (metrics.reward, metrics.gain, metrics.probe_rate, metrics.break_even),
    "Two keys at once": (heat_maps.gain_map, heat_maps.reward_map, heat_maps.delay_map),
    "Regret": (regret.regret, metrics.final_regret, regret.regret_parts),
    "Channels": (shares.channel_use, excerpt.excerpt),
    "Delay": (metrics.delay, metrics.delay_gain, delays.delay_distribution),
    "A change": (change.change,),
    "Transmitters": (shares.transmitters,),
    "Energy": (metrics.energy,),
}

Gallery = dict[str, dict[str, Plate]]
"""By section, then by name."""


def draw_gallery(view: View) -> Gallery:
    """Only what applies to the study."""
    with paper_style():
        sections = {
            section: {draw.__name__: plate for draw in drawers if (plate := draw(view))}
            for section, drawers in _SECTIONS.items()
        }
    return {section: plates for section, plates in sections.items() if plates}


def figures(results: Results) -> dict[str, Figure]:
    """The report's figures, by the names of their files, to show, change or save."""
    sections = draw_gallery(View(results)).values()
    return {name: plate.figure for plates in sections for name, plate in plates.items()}
