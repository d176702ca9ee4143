"""``pyshap demo``."""

import argparse
import importlib.util
import math
import tempfile
from pathlib import Path

import numpy as np

from pyshap.demo import HEART_CSV, HEART_MODEL, load_heart
from pyshap.explainers import TreeExplainer
from pyshap.explanation import Explanation

_REASONS = 5
_BAR_WIDTH = 30


def run(options: argparse.Namespace) -> None:
    """Explain the Heart model, and print what a newcomer should see first."""
    X, _, names = load_heart()
    explanation = TreeExplainer(HEART_MODEL, feature_names=names)(X)
    print(f"A LightGBM model of heart disease, explained for {len(X)} patients.")
    print("Data: Statlog (Heart), UCI Machine Learning Repository, CC BY 4.0.")
    _print_ranking(explanation)
    # A patient at risk, but not so plainly that every reason points one way.
    patient = int(np.argsort(explanation.values.sum(axis=1), kind="stable")[len(X) * 3 // 4])
    _print_reasons(explanation, patient)
    _draw(explanation, patient)
    print("\nThe same from files, as you would run it on your own:")
    print(f'  pyshap explain "{HEART_MODEL}" "{HEART_CSV}" --top 3')


def _print_ranking(explanation: Explanation) -> None:
    print("\nWhat matters most (mean |SHAP value|, in log-odds):")
    ranking = explanation.importance()
    for name, size in zip(ranking.feature_names, ranking.values, strict=True):
        bar = "#" * round(_BAR_WIDTH * size / ranking.values[0])
        print(f"  {name:<16}{size:6.3f}  {bar}".rstrip())


def _print_reasons(explanation: Explanation, patient: int) -> None:
    base = float(explanation.base_values[patient])
    total = base + explanation.values[patient].sum()
    reasons = explanation.reasons(_REASONS)[patient]
    rest = total - base - sum(reason["contribution"] for reason in reasons)
    print(
        f"\nWhy the model gives patient {patient + 1} a risk of {1 / (1 + math.exp(-total)):.0%}:"
    )
    print(f"  {'average patient':<24}{base:+7.3f}")
    for reason in reasons:
        label = f"{reason['feature']} = {reason['value']:g}"
        effect = "raises" if reason["direction"] == "up" else "lowers"
        print(f"  {label:<24}{reason['contribution']:+7.3f}  {effect} the risk")
    print(f"  {f'{explanation.shape[1] - len(reasons)} other features':<24}{rest:+7.3f}")
    print(f"  {'this patient':<24}{total:+7.3f}  log-odds")


def _draw(explanation: Explanation, patient: int) -> None:
    if importlib.util.find_spec("matplotlib") is None:
        print("\nFor plots too, run: pip install matplotlib")
        return
    from pyshap.cli._figures import draw

    shown = {"beeswarm": explanation, "bar": explanation, "waterfall": explanation[patient]}
    pictures = draw({f"{kind}.png": (kind, own) for kind, own in shown.items()})
    folder = Path(tempfile.mkdtemp(prefix="pyshap-demo-"))
    print("\nPlots:")
    for name, content in pictures.items():
        (folder / name).write_bytes(content)
        print(f"  {folder / name}")
