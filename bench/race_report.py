"""The results of the race as the tables and the chart of docs/benchmarks.md."""

import platform
import re
import statistics
from functools import partial
from pathlib import Path

from answers import versions
from contest import AGREEMENT, fastest
from matplotlib.figure import Figure

from pyshap import _core

DOCS = Path(__file__).parents[1] / "docs"


def _figure(number):
    return f"{number:,.0f}" if abs(number) >= 100 else f"{number:.3g}"


def _percent(share):
    return "" if share is None else f"{100 * share:.3g}%"


def _marked(text, met):
    return text if met else f"**{text}, missed**"


def _table(header, rows):
    lines = [header.split(" | "), ["---"] * (header.count(" | ") + 1), *rows]
    return "\n".join(f"| {' | '.join(map(str, cells))} |" for cells in lines)


def _fastest(row):
    """Return the fastest peer that gives numbers, and its time over pyshap's."""
    name, seconds = fastest(row)
    if name is None:
        return None, None
    return name + " (differs)" * (row["differences"][name] > AGREEMENT), seconds / row["pyshap"]


def _trees(results, workload="Game | Model | Data | Rows"):
    def cells(row):
        (name, ratio), ours = _fastest(row), 1e6 * row["pyshap"] / row["rows"]
        if name is None:
            return row["name"], _figure(ours), "none finishes", "", ""
        verdict = _marked(f"{_figure(ratio)}x", ratio >= row["goal"])
        return (
            row["name"],
            _figure(ours),
            f"{_figure(ours * ratio)} {name}",
            verdict,
            f"{row['goal']}x",
        )

    header = f"{workload} | pyshap, µs a row | Fastest peer | Ratio | Goal"
    return _table(header, map(cells, results))


def _probability(results):
    def cells(row):
        ours = _marked(_figure(1e3 * row["seconds"]), row["seconds"] <= row["shap seconds"])
        shares = map(_percent, (row["error"], row["coverage"]))
        return (
            row["name"],
            ours,
            *shares,
            _figure(1e3 * row["shap seconds"]),
            _percent(row["shap error"]),
        )

    header = "Model | Data | pyshap, ms a row | Error | Intervals cover | shap, ms a row | Error"
    return _table(header, map(cells, results))


def _scaling(results):
    def cells(what, figure, comparison, goal):
        met = figure >= goal if comparison == ">=" else figure <= goal
        return (
            what,
            _marked(_figure(figure), met),
            f"{'at least' if comparison == '>=' else 'at most'} {goal}",
        )

    return _table("What | Measured | Goal", (cells(*row) for row in results))


def _accuracy(results):
    sampled = [row for row in results if row["ratio"]]
    mean = statistics.geometric_mean(row["ratio"] for row in sampled)
    rows = (
        (
            row["model"],
            row["budget"],
            _percent(row["error"]),
            f"{_percent(row['peer_error'])} {row['best_peer']}",
            _figure(row["ratio"]),
            _percent(row["coverage"]),
        )
        for row in sampled
    )
    header = (
        "Model | Model rows per background row | Error | Best peer's | Ratio | 95% intervals cover"
    )
    return f"{_table(header, rows)}\n\nThe geometric mean of the ratios is {mean:.2f}."


def _overheads(results):
    def cells(row):
        ratios = [
            row[f"shap_outside_ms_{budget}"] / row[f"outside_ms_{budget}"]
            for budget in ("12p", "full")
        ]
        outside = [_marked(f"{_figure(ratio)}x", ratio >= 3) for ratio in ratios]
        extra = max(row["first_call_extra_s_12p"], row["first_call_extra_s_full"])
        outside.append(_marked(f"{extra:.2f} s", extra <= 0.3))
        if "default_s" not in row:
            return row["model"], *outside, "", ""
        ratio = row["shap_default_s"] / row["default_s"]
        errors = f"{_percent(row['default_error'])}, {_percent(row['shap_default_error'])}"
        return row["model"], *outside, _marked(f"{_figure(ratio)}x", ratio >= 4), errors

    header = (
        "Model | Outside, at 12p | At 2p + 2048 | First call's extra time (goal: 0.3 s) | "
        "Defaults, end to end | Errors: pyshap, shap"
    )
    return _table(header, map(cells, results))


def _solver(results):
    targets = sorted({row["targets"] for row in results})
    ratios = {}
    for row in results:
        text = _marked(f"{_figure(row['ratio'])}x", row["ratio"] >= 2)
        ratios.setdefault((row["players"], row["rows"]), []).append(text)
    header = " | ".join(["Players", "Rows", *(f"Right-hand sides: {count:,}" for count in targets)])
    return _table(header, ((*shape, *cells) for shape, cells in ratios.items()))


def _machine():
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    kernels, python = _core.instruction_sets()[0], platform.python_version()
    return f"{processor}, {kernels} kernels, Python {python}; {versions()}."


def _chart(results):
    figure = Figure(figsize=(9, 5.5), layout="constrained")
    axes = figure.subplots()
    labels = ["{1}, {0}, rows: {3}".format(*row["name"].split(" | ")) for row in results]
    ratios = [_fastest(row)[1] or 0 for row in results]
    axes.barh(labels, ratios, color="#008bfb")
    goals = [row["goal"] for row in results]
    axes.plot(goals, labels, "|", color="black", markersize=14, label="goal")
    for label, ratio, goal in zip(labels, ratios, goals, strict=True):
        axes.annotate(
            f"{_figure(ratio)}x",
            (max(ratio, goal), label),
            (4, 0),
            textcoords="offset points",
            va="center",
        )
    axes.margins(x=0.1)
    axes.set(xlabel="times as fast as the fastest peer, on one thread")
    axes.invert_yaxis()
    axes.legend(frameon=False)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "images" / "race.png", dpi=100)


def write(results):
    """Replace what stands between `<!-- name -->` and `<!-- end -->` for each result at hand."""
    writers = dict.fromkeys(["goals", "data", "wide"], _trees)
    writers |= {"probability": _probability, "scaling": _scaling, "time": _overheads}
    writers |= {"accuracy": _accuracy, "single": _accuracy, "solver": _solver}
    writers["interfaces"] = partial(_trees, workload="Input | Rows")
    texts = {name: writer(results[name]) for name, writer in writers.items() if name in results}
    texts["machine"] = _machine()
    page = DOCS / "benchmarks.md"
    page.write_text(
        re.sub(
            r"(<!-- (\w+) -->\n).*?(<!-- end -->)",
            lambda found: (
                f"{found[1]}{texts[found[2]]}\n{found[3]}" if found[2] in texts else found[0]
            ),
            page.read_text(encoding="utf-8"),
            flags=re.DOTALL,
        ),
        encoding="utf-8",
    )
    if "goals" in results:
        _chart(results["goals"])
