"""Small studies for the report's tests, each run and drawn once."""

from functools import cache
from itertools import combinations

from matplotlib.text import Text

import channelsim

HOSTILE = ["$x$ and $\\frac{", "<script>alert(1)</script>", "_hidden", "探测 العربية", "long " * 40]


def scenario(channels=3, slots=300, replications=3, policies=("ucbp", "ucb1"), **tables):
    means = [14 + 6 * place / channels for place in range(channels)]
    return {
        "run": {"slots": slots, "replications": replications},
        "probe": {"cost": 2},
        "channels": [{"model": "rayleigh", "mean_snr_db": means}],
        "policies": list(policies),
    } | tables


_TUNED = {"name": "ucbp", "exploration": 0.01}
SCENARIOS = {
    "point": scenario(channels=64, policies=[_TUNED, "ucb1"]),
    "cost": scenario(
        slots=2000, replications=6, policies=[_TUNED], sweep={"probe.cost": [40, 0, 2, 5, 20]}
    ),
    "three keys": scenario(
        slots=3000,
        replications=8,
        policies=[_TUNED],
        sweep={"run.seed": [1, 2], "channels.offset_db": [-5, 0, 5], "probe.cost": [0, 40]},
    ),
    "network": scenario(
        traffic={"load_mbps": 30},
        network={"transmitters": 3},
        events=[{"at_s": 0.1, "channel": "ch2", "offset_db": -20}],
        energy={"probe_uj": 10, "send_uj": 100},
        sweep={"traffic.load_mbps": [1, 5, 25, 125]},
    ),
    "csma": scenario(
        policies=["ucbp", "arf"],
        link={"model": "ieee80211a"},
        probe={"switch_us": 100},
        network={"contention": "csma", "transmitters": 4},
        sweep={"network.transmitters": [1, 4, 30]},
    ),
    "one slot": scenario(channels=1, slots=1, replications=1, policies=["ucb1"]),
    "hostile": scenario(policies=[{"name": "ucbp", "label": label} for label in HOSTILE])
    | {
        "channels": [{"model": "rayleigh", "mean_snr_db": 15, "name": name} for name in HOSTILE],
        "sweep": {"link.adaptation": ["ideal", "measured"]},
    },
}


@cache
def results_of(name):
    return channelsim.run(SCENARIOS[name], workers=1, quiet=True)


@cache
def figures_of(name):
    return channelsim.figures(results_of(name))


def lines_of(axes):
    return {line.get_label(): line for line in axes.lines}


def drawn_texts(figure):
    """With their boxes. Of an axis's ticks, only those within its limits are ever drawn."""
    drawn, draw = {}, Text.draw

    def note(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            drawn[text] = text.get_window_extent(renderer)

    Text.draw = note
    try:
        figure.draw_without_rendering()
    finally:
        Text.draw = draw
    return [(text.get_text(), box) for text, box in drawn.items()]


def layout_faults(figure):
    """Texts that leave the figure or run into each other."""
    texts, page = drawn_texts(figure), figure.bbox.padded(1)
    cut = [text for text, box in texts if not all(page.contains(*at) for at in box.corners())]
    pairs = combinations([(text, box.padded(-1)) for text, box in texts], 2)
    return cut + [(a, b) for (a, first), (b, second) in pairs if first.overlaps(second)]
