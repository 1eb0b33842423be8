"""Tables in Markdown, and the plot of time against accuracy."""

import math
import os
import platform
import statistics
from pathlib import Path

from bench.race import Entry, Result
from bench.search import TARGET

LEGEND = f"""\
Seconds to come within {TARGET:g} of the certified optimum, with the layout, start and tolerance that did it.
The ratio is the fastest peer's time over ours, both measured in this run. `default` is our default tolerance.
`lost (t)`: at t seconds in the search, clearly slower than the fastest peer, and not timed again.
`> t`: stopped after t seconds. `short (e at t)`: the error was still e after t seconds."""


def markdown_table(rows: list[dict[str, str]]) -> str:
    """Return rows, whose keys are the headings, as a table that also lines up as plain text."""
    headings = list(dict.fromkeys(heading for row in rows for heading in row))
    lines = [headings, *([row.get(heading, "") for heading in headings] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def machine(threads: int) -> str:
    """Describe where the times were taken."""
    cpuinfo = Path("/proc/cpuinfo")
    lines = cpuinfo.read_text().splitlines() if cpuinfo.exists() else []
    names = (line.partition(": ")[2] for line in lines if line.startswith("model name"))
    processor = next(names, platform.machine())
    return f"{processor}, {threads} of {os.cpu_count()} cores, Python {platform.python_version()}"


def ratio(result: Result) -> float | None:
    """Return how many times faster we are than the fastest peer; a lower bound if that did not get there."""
    peer = result.fastest_peer
    if peer is None or not result.ours.outcome.reached:
        return None
    return peer.outcome.seconds / result.ours.outcome.seconds


def race_row(result: Result) -> dict[str, str]:
    row = {"set": result.data, "alpha": result.label}
    if result.peers:
        value = ratio(result)
        row["ratio"] = "none" if value is None else f"{_bound_sign([result])}{value:.2f}"
        row["against"] = "" if value is None else result.fastest_peer.name
    row |= {result.ours.name: _cell(result.ours)} | result.extras
    return row | {entry.name: _cell(entry) for entry in result.peers}


def race_summary(results: list[Result]) -> str:
    ours = statistics.geometric_mean(result.ours.outcome.seconds for result in results)
    summary = f"Geometric mean of our times: {ours:.4g} s."
    if rated := [result for result in results if ratio(result) is not None]:
        mean, worst = statistics.geometric_mean(map(ratio, rated)), min(rated, key=ratio)
        summary += (
            f" Of the ratios, on {len(rated)} of {len(results)} cases: **{_bound_sign(rated)}{mean:.2f}**."
            f" Lowest: {ratio(worst):.2f} ({worst.data}, {worst.label})."
        )
    return summary


def plot_accuracy(results: list[Result], path: Path) -> None:
    """Draw a panel a case, with every run of each solver's search in its best setting."""
    from matplotlib.figure import Figure
    from matplotlib.lines import Line2D
    from matplotlib.ticker import NullFormatter

    floor, ceiling = 1e-10, 1.0
    columns = min(3, len(results))
    rows = math.ceil(len(results) / columns)
    figure = Figure(figsize=(max(8, 4 * columns), 1.2 + 2.4 * rows), layout="constrained")
    colours: dict[str, str] = {}
    for place, result in enumerate(results, 1):
        axes = figure.add_subplot(
            rows, columns, place, xscale="log", yscale="log", ylim=(floor / 4, ceiling * 4)
        )
        axes.set_title(f"{result.data}, {result.label}", parse_math=False)
        axes.axhline(TARGET, color="grey", linestyle=":")
        for entry in (result.ours, *result.peers):
            colour = colours.setdefault(entry.name, f"C{len(colours)}")
            runs = sorted((run for run in entry.probes if run.error is not None), key=lambda run: -run.tol)
            errors = [min(max(run.error, floor), ceiling) for run in runs]
            axes.plot([run.seconds for run in runs], errors, ".-", color=colour)
            if entry.outcome.error is None:
                axes.plot(entry.outcome.seconds, ceiling, ">", color=colour)
            elif entry.fresh:
                axes.plot(
                    entry.outcome.seconds, max(entry.outcome.error, floor), "*", color=colour, markersize=11
                )
        left, right = axes.get_xlim()
        axes.set_xlim(10 ** math.floor(math.log10(left)), 10 ** math.ceil(math.log10(right)))
        axes.xaxis.set_minor_formatter(NullFormatter())
    keys = [Line2D([], [], color=colour, label=name) for name, colour in colours.items()]
    marks = {".": "a run of the search", "*": "timed in this run", ">": "stopped"}
    keys += [
        Line2D([], [], color="grey", linestyle="", marker=mark, label=text) for mark, text in marks.items()
    ]
    figure.legend(handles=keys, loc="outside upper center", ncols=5, frameon=False)
    figure.supxlabel("seconds")
    figure.supylabel("relative error of the objective")
    figure.savefig(path, dpi=100)


def _cell(entry: Entry) -> str:
    run = entry.outcome
    if run.error is None:
        return f"> {run.seconds:.2g}"
    if not entry.fresh:
        return f"lost ({run.seconds:.2g})" if run.reached else f"short ({run.error:.0e} at {run.seconds:.2g})"
    timing = f"{run.seconds:.3g} ({entry.setting}, {run.tol:.0e})"
    return timing if run.reached else f"{timing}, short ({run.error:.1e})"


def _bound_sign(results: list[Result]) -> str:
    return "" if all(result.fastest_peer.outcome.reached for result in results) else "> "
