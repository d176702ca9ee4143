"""Draw the pictures of the docs: ``python docs/draw_images.py [FOLDER]``."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import pyplot as plt
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import train_test_split

import pyshap
from pyshap import plots
from pyshap.demo import HEART_CSV

DIGITS = """0432250410 4122203044 3544443052 5425215202 3215432432
            4120421134 2103505413 5204340144 0442052544 2452511430"""
# Heart's nominal columns are stored as codes.
LEVELS = {
    "sex": {0: "female", 1: "male"},
    "chest_pain": {1: "typical angina", 2: "atypical angina", 3: "non-anginal", 4: "asymptomatic"},
    "thal": {3: "normal", 6: "fixed defect", 7: "reversible defect"},
    "exercise_angina": {0: "no", 1: "yes"},
}


def ten_features() -> None:
    """Draw the waterfall of a linear model, whose values can be checked by hand."""
    background = np.array([list(row) for row in DIGITS.split()], dtype=float)
    weights = np.arange(1, 11) / 10
    names = [f"x{j}" for j in range(1, 11)]
    e = pyshap.KernelExplainer(lambda X: X @ weights, background, names)(background[0])
    by_hand = [-0.28, 0.24, 0.21, -0.36, -0.55, 1.50, -1.54, 1.20, -1.62, -2.50]
    np.testing.assert_allclose([e.base_values, *e.values], [14.30, *by_hand])
    plots.waterfall(e, show=False)


def heart() -> tuple[RandomForestClassifier, pd.DataFrame, pd.DataFrame]:
    """Return a forest, 20 background rows and the held-out patients."""
    X = pd.read_csv(HEART_CSV)
    y = X.pop("disease").map({0: "absent", 1: "disease"})
    train, held_out, labels, _ = train_test_split(X, y, test_size=0.4, random_state=0)
    forest = RandomForestClassifier(50, max_depth=5, random_state=0).fit(train, labels)
    return forest, pyshap.sample(train, 20), held_out


def named(e: pyshap.Explanation, rows: pd.DataFrame) -> pyshap.Explanation:
    """Show the levels of nominal columns by name."""
    e.display_data = rows.assign(**{name: rows[name].map(LEVELS[name]) for name in LEVELS})
    return e


def heart_beeswarm() -> None:
    """Draw KernelSHAP of the forest's probability, after checking it against TreeSHAP."""
    forest, background, rows = heart()
    e = pyshap.KernelExplainer(forest.predict_proba, background)(rows, silent=True)
    exact = pyshap.TreeExplainer(forest, background).shap_values(rows)
    np.testing.assert_allclose(e.values, exact, atol=0.005)
    plots.beeswarm(named(e, rows), show=False)


def gallery() -> None:
    """Draw the other plots side by side."""
    forest, background, rows = heart()
    explainer = pyshap.TreeExplainer(forest, background)
    e = named(explainer(rows), rows)
    axes = plt.subplots(3, 2, figsize=(15, 14))[1].ravel()
    plots.waterfall(e[0], ax=axes[0], show=False)
    plots.bar(e.cohorts(e.display_data["sex"]), max_display=8, ax=axes[1], show=False)
    plots.scatter(e[:, "max_heart_rate"], color=e[:, "thal"], ax=axes[2], show=False)
    plots.heatmap(e, ax=axes[3], show=False)
    plots.interactions(explainer(rows, interactions=True), 8, ax=axes[4], show=False)
    plots.decision(e[:30], ax=axes[5], show=False)


def main(folder: Path) -> None:
    """Write every picture into the folder."""
    pictures = {
        "ten_features_waterfall": ten_features,
        "heart_beeswarm": heart_beeswarm,
        "gallery": gallery,
    }
    folder.mkdir(parents=True, exist_ok=True)
    for name, draw in pictures.items():
        draw()
        plt.savefig(folder / f"{name}.png", dpi=80 if name == "gallery" else 110)
        plt.close("all")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("images"))
