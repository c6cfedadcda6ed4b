"""Draw the analyses that a results.tsv holds, a PNG file each."""

import argparse
import csv
import re
from pathlib import Path

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#2a6fb0", "#d9731a", "#777777"
ORDERS = {3: BLUE, 4: ORANGE}
WEIGHTS = {
    "equal": ("equal: the average", BLUE),
    "other-half": ("fitted on the other half of test", ORANGE),
    "bound": ("fitted on test itself (a bound)", GREY),
}


class Results:
    def __init__(self, path: Path) -> None:
        with path.open() as table:
            _, *self.rows = csv.reader(table, delimiter="\t")

    def series(self, pattern: str, metric: str = "perplexity") -> dict[str, float]:
        """The values whose `system set` matches, each under the pattern's group."""
        return {
            match[1]: float(value)
            for system, subset, name, value in self.rows
            if name == metric and (match := re.fullmatch(pattern, f"{system} {subset}"))
        }

    def curve(self, pattern: str, metric: str = "perplexity") -> np.ndarray:
        """The same for a group that is a number, as a row of x and a row of y."""
        points = sorted((int(x), y) for x, y in self.series(pattern, metric).items())
        return np.array(points).reshape(-1, 2).T


def label_points(axes: Axes, xs: np.ndarray, ys: np.ndarray, colour: str, rise: int) -> None:
    for point in zip(xs, ys, strict=True):
        place = {"xytext": (0, rise), "textcoords": "offset points", "ha": "center", "va": "center"}
        axes.annotate(f"{point[1]:.1f}", point, color=colour, fontsize=8, **place)


def log_ticks(axes: Axes, xs: np.ndarray, labels: list[str] | None = None) -> None:
    axes.set_xscale("log")
    axes.set_xticks(xs, labels or [f"{x:.0f}" for x in xs])
    axes.minorticks_off()


def trees(axes: Axes, results: Results) -> None:
    baselines = results.series(r"kn(\d)-folded test")
    for order, colour in ORDERS.items():
        sizes, means = results.curve(rf"classic{order}-folded/trees=(\d+) test")
        axes.plot(sizes, means, "o-", color=colour, label=f"{order}-gram forest")
        label_points(axes, sizes[-1:], means[-1:], colour, 10 if order == 3 else -10)
        axes.axhline(baselines[str(order)], color=colour, ls=":", label=f"Kneser-Ney {order}-gram")
        log_ticks(axes, sizes)
    axes.margins(y=0.1)
    axes.set(title="Number of trees", xlabel="trees", ylabel="test perplexity")


def seeds(axes: Axes, results: Results) -> None:
    for order, colour in ORDERS.items():
        pattern = rf"classic{order}-folded/trees=(\d+) test"
        sizes, counts = results.curve(pattern, "seeds")
        means, lowest, highest, deviations = (
            results.curve(pattern, f"perplexity{name}")[1, : len(sizes)]
            for name in ("", "_min", "_max", "_sd")
        )
        places = np.arange(len(sizes)) + 0.24 * (order - 3.5)
        axes.vlines(places, lowest - means, highest - means, color=colour)
        axes.bar(places, 2 * deviations, 0.18, -deviations, color=colour, label=f"{order}-gram")
        labels = [f"{size:.0f}\n({count:.0f})" for size, count in zip(sizes, counts, strict=True)]
        axes.set_xticks(range(len(sizes)), labels)
    axes.axhline(0, color=GREY, lw=0.5)
    axes.use_sticky_edges = False
    axes.set(
        title="Spread over seeds: range, and one standard deviation",
        xlabel="trees (seeds)",
        ylabel="test perplexity less the mean",
    )


def grouped_bars(axes: Axes, bars: list[tuple[str, str, dict[str, float]]], form: str) -> None:
    """`bars` has a label, a colour and the heights by group for each series."""
    width = 0.8 / len(bars)
    for number, (label, colour, heights) in enumerate(bars):
        places = np.arange(len(heights)) + (number + 0.5) * width - 0.4
        drawn = axes.bar(places, list(heights.values()), width, color=colour, label=label)
        axes.bar_label(drawn, [form.format(height) for height in heights.values()], fontsize=8)
    axes.set_xticks(range(len(bars[0][2])), list(bars[0][2]))


def weights(axes: Axes, results: Results) -> None:
    bars = [
        (*style, results.series(rf"classic3-folded/trees=(\d+)/weights={name} test"))
        for name, style in WEIGHTS.items()
    ]
    grouped_bars(axes, bars, "{:.2f}")
    axes.margins(y=0.4)
    axes.set(title="Weights of the trees (3-gram)", xlabel="trees", ylabel="test perplexity")


def seen(axes: Axes, results: Results) -> None:
    pattern = r"classic3-folded{} test/seen=(.+)"
    bars = [
        ("Kneser-Ney", GREY, results.series(pattern.format("/kn"))),
        ("forest", BLUE, results.series(pattern.format(""))),
    ]
    grouped_bars(axes, bars, "{:,.0f}")
    axes.margins(y=0.1)
    shares = results.series(pattern.format(""), "percent_of_tokens")
    axes.set_xticks(range(len(shares)), [f"{name}\n({own:.0f}%)" for name, own in shares.items()])
    axes.set(
        title="By how many trees saw the event (3-gram)",
        xlabel="trees whose leaf had counted the word (share of tokens)",
        ylabel="test perplexity",
        yscale="log",
    )


def against_kneser_ney(axes: Axes, results: Results, setting: str) -> np.ndarray:
    [count] = results.series(r"classic/trees=(\d+)/order=3 test")
    for system, label, colour, rise in (
        ("kn", "Kneser-Ney", GREY, 10),
        (rf"classic/trees={count}", f"forest of {count} trees", BLUE, -10),
    ):
        xs, ys = results.curve(rf"{system}/{setting}=(\d+) test")
        axes.plot(xs, ys, "o-", color=colour, label=label)
        label_points(axes, xs, ys, colour, rise)
    axes.margins(x=0.08, y=0.15)
    axes.set(ylabel="test perplexity")
    return xs


def order(axes: Axes, results: Results) -> None:
    axes.set(title="Order", xlabel="order", xticks=against_kneser_ney(axes, results, "order"))


def size(axes: Axes, results: Results) -> None:
    tokens = against_kneser_ney(axes, results, "tokens")
    log_ticks(axes, tokens, [f"{count / 1000:,.0f}k" for count in tokens])
    axes.set(title="Training size (3-gram)", xlabel="tokens counted, with the held-out text")


def ablation(axes: Axes, results: Results) -> None:
    found = results.series(r"ablation/(.+) test")
    names = sorted(found, key=found.get, reverse=True)
    colours = [
        ORANGE if name == "the_default_forest" else GREY if name.startswith("Kneser") else BLUE
        for name in names
    ]
    labels = [name.replace("_", " ") for name in names]
    drawn = axes.barh(labels, [found[name] for name in names], color=colours)
    axes.bar_label(drawn, fmt="%.1f", label_type="edge", padding=-28, color="white", fontsize=8)
    axes.margins(y=0.01)
    axes.set(title="The default forest, part by part", xlabel="test perplexity")


# Each plot, and a system whose row shows that its stage has run.
PLOTS = {
    trees: r"(classic4-folded/trees=1) test",
    seeds: r"(classic4-folded/trees=2) test",
    weights: r"(.+/weights=equal) test",
    seen: r"(.+) test/seen=.+",
    order: r"(classic/.+/order=6) test",
    size: r"(classic/.+/tokens=.+) test",
    ablation: r"(ablation/Kneser-Ney) test",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path)
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    results = Results(options.results)
    options.folder.mkdir(parents=True, exist_ok=True)
    rcParams.update({"axes.spines.top": False, "axes.spines.right": False, "font.size": 9})
    for draw, needed in PLOTS.items():
        if results.series(needed):
            figure = Figure(figsize=(6, 3.8), layout="constrained")
            axes = figure.subplots()
            draw(axes, results)
            if axes.get_legend_handles_labels()[0]:
                axes.legend(frameon=False)
            figure.savefig(options.folder / f"{draw.__name__}.png", dpi=100)


if __name__ == "__main__":
    main()
