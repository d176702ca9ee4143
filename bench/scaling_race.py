"""The goals that hold everywhere: serving, building, threads, growth, memory and start-up.

Each check yields (what, figure, comparison, goal).
"""

import itertools
import subprocess
import sys
from functools import partial

import pandas as pd
import peers
import sklearn
import workloads
import xgboost
from peak_memory import peak_bytes
from timing import best_in_turns, best_of, median_of
from tree_race import CAT, DEEP_LGB, DEEP_XGB, FOREST, LGB, XGB

import pyshap


def rows(count, start=0, data="dense30"):
    return workloads.take(workloads.table(data)[0], count, start)


def explain_seconds(model, X, background=None, **options):
    return best_of(
        lambda: pyshap.TreeExplainer(model, background, **options).shap_values(X), 0.3, 2
    )[0]


def serving():
    import shap

    X, y = workloads.table("dense30")
    frame = pd.DataFrame(X).add_prefix("x")
    forms = {
        "frame": [frame[i : i + 1] for i in range(50)],
        "dict": frame[:50].to_dict("records"),
    }
    for name in (XGB, LGB):
        model = sklearn.clone(workloads.MODELS[name][0]).fit(frame, y)
        ours = pyshap.TreeExplainer(model, n_jobs=1)
        # The same trees without column names, so that the library takes arrays.
        own = peers.PEERS["own library"].build(workloads.model(name), None, False)

        def per_row(explain, inputs):
            turns = itertools.cycle(inputs)
            return median_of(lambda: explain(next(turns)))

        arrays = list(X[:500, None])
        ratio = per_row(own, arrays) / per_row(ours.shap_values, arrays)
        yield f"One array row, {name}: its own contributions over pyshap", ratio, ">=", 10
        theirs = per_row(shap.TreeExplainer(model).shap_values, forms["frame"])
        for form, inputs in forms.items():
            ratio = theirs / per_row(ours.shap_values, inputs)
            yield f"One {form} row, {name}: shap on a frame over pyshap", ratio, ">=", 10


def building():
    import shap

    for name in (XGB, DEEP_XGB, LGB, DEEP_LGB, CAT, FOREST):
        model = workloads.model(name)
        theirs, ours = (
            best_of(lambda library=library, model=model: library.TreeExplainer(model), 0.1)[0]
            for library in (shap, pyshap)
        )
        yield f"Building an explainer, {name}: shap over pyshap", theirs / ours, ">=", 1


def threads():
    for name, count, size in [
        (XGB, 10_000, 0),
        (XGB, 300_000, 0),
        (DEEP_LGB, 10_000, 0),
        (FOREST, 1000, 0),
        (FOREST, 512, 100),
    ]:
        X, background = rows(count), rows(size, 5000) if size else None
        explainers = [
            pyshap.TreeExplainer(workloads.model(name), background, n_jobs=n) for n in (1, 2)
        ]
        one, two = best_in_turns([partial(e.shap_values, X) for e in explainers], 3)
        game = f", background {size}" if size else ""
        yield f"Two threads over one, {name}, {count:,} rows{game}", one / two, ">=", 1.8


def growth():
    model, X = workloads.model(XGB), rows(100_000)
    seconds = explain_seconds(model, X, n_jobs=1)
    predicting = best_of(lambda: model.predict(X), 0.3, 2)[0]
    yield f"Explaining 100,000 rows over predicting them, {XGB}", seconds / predicting, "<=", 3
    forest, wide = pyshap.importers.import_model(model), workloads.table("dense100")
    narrow = xgboost.XGBRegressor(**model.get_params()).fit(wide[0][:, :10], wide[1])
    tenfold = {
        "rows": [(model, X[:10_000]), (model, X)],
        "background rows": [(model, X[:1000], X[:10_000]), (model, X[:1000], X)],
        "trees": [(forest.first_rounds(20), X[:10_000]), (forest, X[:10_000])],
        "columns": [(narrow, wide[0][:, :10]), (workloads.model(XGB, "dense100"), wide[0])],
    }
    for what, cases in tenfold.items():
        small, large = (explain_seconds(*case, n_jobs=1) for case in cases)
        yield f"Time with ten times the {what}, {XGB}", large / small, "<=", 11


def memory():
    for name, count, size in [
        (XGB, 10**6, 0),
        (DEEP_LGB, 10**6, 0),
        (XGB, 10_000, 10**5),
        (DEEP_XGB, 2000, 10**5),
        (FOREST, 100, 10**5),
    ]:
        model, X, background = workloads.model(name), rows(count), rows(size) if size else None
        peak = peak_bytes(
            lambda m=model, b=background, X=X: pyshap.TreeExplainer(m, b).shap_values(X)
        )
        game = f", background {size:,}" if size else ""
        yield (
            f"Working memory in MB, {name}, {count:,} rows{game}",
            (peak - X.nbytes) / 1e6,
            "<=",
            256,
        )


def start_up():
    program = (
        "import numpy, time; t = time.perf_counter(); import pyshap; print(time.perf_counter() - t)"
    )
    seconds = min(float(subprocess.check_output([sys.executable, "-c", program])) for _ in range(5))
    yield "Milliseconds that `import pyshap` adds to numpy", 1e3 * seconds, "<=", 30


CHECKS = [serving, building, threads, growth, memory, start_up]
