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

Sections = dict[str, dict[str, PaperFigure]]  # By the section's title, and then by name.


def draw_sections(context: Context) -> Sections:
    """Draw every figure that applies to the study, in the report's order."""
    with paper_style():
        sections = {
            title: {draw.__name__: figure for draw in functions if (figure := draw(context))}
            for title, functions in _SECTIONS.items()
        }
    return {title: drawn for title, drawn in sections.items() if drawn}


def figures(results: Results) -> dict[str, Figure]:
    """The report's figures, by the names of their files, to show, change or save."""
    sections = draw_sections(Context(results)).values()
    return {name: figure for section in sections for name, figure in section.items()}
