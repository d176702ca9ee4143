import csv
import os
import signal
import subprocess
import sys
import tempfile

import lightgbm
import numpy as np
import oracle
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pyshap.cli import _explain, _output, main
from pyshap.demo import HEART_CSV, HEART_MODEL, load_heart, make_model

HEART = (HEART_MODEL, HEART_CSV)
X, _, NAMES = load_heart()
BOOSTER = lightgbm.Booster(model_file=HEART_MODEL)
OWN = BOOSTER.predict(X, pred_contrib=True)
PNG = b"\x89PNG"


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet"])
def test_output_files(suffix, run, tmp_path):
    (path := tmp_path / f"out.{suffix}").write_text("an earlier result")
    assert run("explain", *HEART, "--output", path, "--id", "disease", "--id", "AGE") == ""
    delimiter = "\t" if suffix == "tsv" else ","
    output = pd.read_parquet(path) if suffix == "parquet" else pd.read_csv(path, sep=delimiter)
    values = [f"shap_{name}" for name in NAMES]
    assert list(output) == ["disease", "age", *values, "base_value", "prediction"]
    assert_allclose(output[[*values, "base_value"]], OWN, atol=1e-12)
    assert_allclose(output["prediction"], BOOSTER.predict(X, raw_score=True), atol=1e-12)
    assert output["age"].astype(float).tolist() == X[:, 0].tolist()
    assert os.listdir(tmp_path) == [path.name]


def test_top(explain):
    output, order = explain(*HEART, "--top", 2), np.argsort(-abs(OWN[:, :-1]), axis=1)
    for rank in (1, 2):
        picked = np.arange(len(X)), order[:, rank - 1]
        assert output[f"feature_{rank}"].tolist() == [NAMES[j] for j in picked[1]]
        assert_allclose(output[f"value_{rank}"], X[picked])
        assert_allclose(output[f"shap_{rank}"], OWN[picked])


def test_probabilities_against_a_background(explain, tmp_path):
    frame = pd.read_csv(HEART_CSV)
    frame[:1].to_csv(data := tmp_path / "data.csv")
    frame[10:13].iloc[:, ::-1].to_parquet(background := tmp_path / "background.parquet")
    output = explain(HEART_MODEL, data, "--background", background, "--scale", "probability")
    game = oracle.marginal_game(lambda rows: BOOSTER.predict(rows)[:, None], X[:1], X[10:13])
    assert_allclose(output.filter(like="shap_"), oracle.shapley(game)[..., 0], atol=1e-9)
    assert_allclose(output["prediction"], BOOSTER.predict(X[:1]))


def test_several_classes(explain, refused, tmp_path):
    options = {"objective": "multiclass", "num_class": 3, "verbose": -1}
    booster = lightgbm.train(options, lightgbm.Dataset(X, X[:, 10] - 1, feature_name=NAMES), 4)
    booster.save_model(model := tmp_path / "model.txt")
    own = booster.predict(X, pred_contrib=True).reshape(-1, 3, 14)
    assert_allclose(explain(model, HEART_CSV)["shap_slope[2]"], own[:, 2, 10])
    assert_allclose(explain(model, HEART_CSV, "--class", 1)["shap_slope"], own[:, 1, 10])
    top = explain(model, HEART_CSV, "--top", 1)
    assert top["output"].tolist() == own.sum(axis=2).argmax(axis=1).tolist()
    assert_allclose(abs(top["shap_1"]), abs(own[range(270), top["output"], :-1]).max(axis=1))
    assert "outputs are '0', '1', '2'" in refused("explain", model, HEART_CSV, "--class", "cat")


def test_text_stays_text(shop, shop_model, run, tmp_path):
    ids = ["007", "-5", "=1+1", "+A1", "-2+3", "@SUM(A1)", " =A1", "\tx", 'a,"b"\nc']
    rows = shop[0][:9].assign(**{"=id": ids, "town": "=Bonn"})
    rows.to_csv(path := tmp_path / "data.csv", index=False)
    arguments = ("explain", shop_model[0], path, "--id", "=id", "--top", 5)
    header, *lines = csv.reader(run(*arguments).splitlines(keepends=True))
    assert header[0] == "'=id" and "'=Bonn" in lines[0]
    assert [line[0] for line in lines] == [*ids[:2], *(f"'{text}" for text in ids[2:8]), ids[8]]
    run(*arguments, "--output", tmp_path / "out.parquet")
    assert pd.read_parquet(tmp_path / "out.parquet")["=id"].tolist() == ids


def test_no_rows_give_a_header(explain, tmp_path):
    (path := tmp_path / "data.csv").write_text(",".join(NAMES) + "\n")
    assert explain(HEART_MODEL, path).shape == (0, 16)
    assert explain(HEART_MODEL, path, "--top", 1).shape == (0, 6)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_a_late_failure_leaves_everything_as_it_was(suffix, refused, tmp_path, monkeypatch):
    monkeypatch.setattr(_explain, "_BATCH_ROWS", 50)
    (data := tmp_path / "data.txt").write_text(HEART_CSV.read_text() + "old" + ",1" * 13 + "\n")
    (output := tmp_path / f"out.{suffix}").write_text("an earlier result")
    complaint = refused("explain", HEART_MODEL, data, "-o", output, "--plot", tmp_path / "plots")
    assert "row 271, column 'age'" in complaint
    assert output.read_text() == "an earlier result" and len(os.listdir(tmp_path)) == 2


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_leaves_everything_as_it_was(name, tmp_path, monkeypatch):
    number, write = getattr(signal, name), _output.TableWriter.write

    def write_and_signal(writer, ids, columns):
        write(writer, ids, columns)
        if len(ids):
            signal.raise_signal(number)

    monkeypatch.setattr(_output.TableWriter, "write", write_and_signal)
    (output := tmp_path / "out.csv").write_text("an earlier result")
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job has none
    try:
        with pytest.raises(SystemExit) as stop:
            sys.exit(main(["explain", *map(str, HEART), "--output", str(output)]))
    finally:
        signal.signal(signal.SIGINT, previous)
    assert stop.value.code == 128 + number
    assert output.read_text() == "an earlier result" and os.listdir(tmp_path) == ["out.csv"]


def test_mistaken_arguments(refused, tmp_path):
    (data := tmp_path / "data.csv").write_bytes(HEART_CSV.read_bytes())
    for arguments, message in [
        ((HEART_MODEL, data, "--output", data), "is an input"),
        ((*HEART, "--output", tmp_path / "out.xlsx"), "Cannot write .xlsx"),
        ((*HEART, "--output", tmp_path / "none" / "out.csv"), "No such file"),
        ((*HEART, "--plot", data), "takes a folder"),
        ((*HEART, "--scale", "probability"), "needs --background"),
        ((*HEART, "--id", "patient"), "lacks the column 'patient'"),
        ((*HEART, "--class", "1"), "one output"),
        ((HEART_MODEL, tmp_path / "none.csv"), "No such file"),
        ((HEART_MODEL, tmp_path), "is a folder"),
        (HEART[::-1], "holds no model"),
    ]:
        assert message in refused("explain", *arguments)
    assert data.read_bytes() == HEART_CSV.read_bytes() and os.listdir(tmp_path) == ["data.csv"]


def test_plots(run, tmp_path):
    run("explain", *HEART, "--plot", folder := tmp_path / "new" / "plots")
    pictures = {path.name: path.read_bytes()[:4] for path in folder.iterdir()}
    assert pictures == {"beeswarm.png": PNG, "bar.png": PNG}


def test_inspect(run, shop_model):
    lines = [" ".join(line.split()) for line in run("inspect", HEART_MODEL).splitlines()]
    trees = BOOSTER.trees_to_dataframe()
    assert f"Leaves {trees.split_feature.isna().sum()}" in lines
    assert f"Depth up to {trees.node_depth.max() - 1}" in lines and "Unit log-odds" in lines
    for name, splits in zip(NAMES, BOOSTER.feature_importance(), strict=True):
        assert any(line.startswith(f"{name} {splits} ") for line in lines)
    assert "levels 7, 12, 30" in run("inspect", shop_model[0])


def test_the_demo_draws_into_a_new_folder(run, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    printed = run("demo")
    (folder,) = tmp_path.iterdir()
    assert [path.read_bytes()[:4] for path in folder.iterdir() if str(path) in printed] == [PNG] * 3


def test_the_demo_needs_numpy_alone(tmp_path):
    others = "duckdb lightgbm matplotlib pandas polars pyarrow scipy sklearn tqdm"
    program = f"""
import runpy, sys
sys.modules.update(dict.fromkeys({others.split()}))
from pyshap.cli import main
assert main(["explain", "model", "data"]) == 1
runpy.run_module("pyshap", run_name="__main__")
"""
    command = [sys.executable, "-c", program, "demo"]
    done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, check=True)
    assert "pip install duckdb" in done.stderr and "pip install matplotlib" in done.stdout
    sizes = abs(OWN[:, :-1]).mean(axis=0)
    ranking = [line.split()[:2] for line in done.stdout.split("log-odds):\n")[1].splitlines()[:13]]
    assert ranking == [[NAMES[j], f"{sizes[j]:.3f}"] for j in np.argsort(-sizes, kind="stable")]
    patient, _, _, _, risk = done.stdout.split("gives patient ")[1].split()[:5]
    assert risk == f"{BOOSTER.predict(X)[int(patient) - 1]:.0%}:"
    assert not os.listdir(tmp_path)


def test_the_script_makes_the_model_that_ships():
    assert_allclose(make_model.train().predict(X), BOOSTER.predict(X), atol=1e-6)


def test_levels_that_fit_two_columns_are_placed_by_name(explain, refused, tmp_path):
    import lightgbm

    rows = np.arange(200)
    X = pd.DataFrame({"seat class": pd.Categorical(rows % 2 + 1), "flag": rows // 2 % 2})
    options = {"verbose": -1, "num_threads": 1}
    booster = lightgbm.train(options, lightgbm.Dataset(X, rows % 4), 3)
    files = tmp_path / "model.txt", tmp_path / "rows.csv"
    booster.save_model(files[0])
    X.to_csv(files[1], index=False)
    assert "--category COLUMN" in refused("explain", *files)
    assert "'seat'" in refused("explain", *files, "--category", "seat")
    got = explain(*files, "--category", "seat class", "--background", files[1])
    np.testing.assert_allclose(got["prediction"], booster.predict(X))
