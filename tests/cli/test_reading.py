"""Files as people save them give LightGBM's own contributions, or a message with the cause."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from pyshap.cli import _explain
from pyshap.demo import HEART_CSV, HEART_MODEL

HEADER = "id,unit price,stock,town,aisle,fresh\n"
ROW = "a,1.5,2,Oslo,7,True\n"


def contributions(output):
    return output.filter(regex="^shap_|^base_value").to_numpy()


def csv(X, **options):
    return X.to_csv(**{"index": False, **options})


def grouped(X, marks):
    return X.assign(**{"unit price": [f"{x:,.2f}".translate(marks) for x in X["unit price"]]})


FORMS = {
    "clean": csv,
    "index": lambda X: csv(X, index=True),
    "semicolons and decimal commas": lambda X: csv(X, sep=";", decimal=","),
    "quoted decimal commas": lambda X: csv(X, decimal=","),
    "header as a comment": lambda X: "# " + csv(X),
    "tabs": lambda X: csv(X, sep="\t"),
    "byte-order mark and CRLF": lambda X: "\ufeff" + csv(X, lineterminator="\r\n"),
    "titles": lambda X: "Stock, by town\nstock\n\n" + csv(X),
    "padded titles": lambda X: "Report,,,,\n,,,,\n" + csv(X),
    "blank rows": lambda X: csv(X).replace("\n", "\n\n,,,,\n \n", 3) + ",,,,\n",
    "extra and reordered columns": lambda X: csv(X.assign(note='#a, "b"\nc').iloc[:, ::-1]),
    "header in another case": lambda X: csv(X.rename(columns=lambda name: f" {name.upper()} ")),
    "padded cells": lambda X: csv(X).replace(",", " , "),
    "levels in another case": lambda X: csv(X).replace("Oslo", "OSLO."),
    "levels as floats": lambda X: csv(X.astype({"aisle": float})),
    "word for missing": lambda X: csv(X, na_rep="#N/A"),
    "trailing delimiters": lambda X: csv(X, lineterminator=",\n").replace(",\n", "\n", 1),
    "thousands": lambda X: csv(grouped(X, {})),
    "points for thousands": lambda X: csv(grouped(X, {44: 46, 46: 44}), sep=";", decimal=","),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_csv(form, shop, shop_model, explain, tmp_path):
    model, want = shop_model
    path = tmp_path / "data.csv"
    path.write_bytes(FORMS[form](shop[0]).encode())
    assert_allclose(contributions(explain(model, path)), want, atol=1e-12)


@pytest.mark.parametrize("title", ["", "Patients, by age\n\n"])
@pytest.mark.parametrize("note", ["none", 'a "b", c'])
@pytest.mark.parametrize("delimiter", ";\t|")
def test_more_decimal_commas_than_delimiters(delimiter, note, title, run, tmp_path):
    X = pd.read_csv(HEART_CSV).astype(float).assign(note=note)
    (path := tmp_path / "data.csv").write_text(title + csv(X, sep=delimiter, decimal=","))
    assert run("explain", HEART_MODEL, path) == run("explain", HEART_MODEL, HEART_CSV)


def test_a_semicolon_in_every_row_is_no_delimiter(run, tmp_path):
    (path := tmp_path / "data.csv").write_text(csv(pd.read_csv(HEART_CSV).assign(tags="a;b")))
    assert run("explain", HEART_MODEL, path) == run("explain", HEART_MODEL, HEART_CSV)


@pytest.mark.parametrize("encoding", ["utf-16", "latin-1"])
def test_other_encodings(encoding, shop, shop_model, explain, refused, tmp_path):
    model, want = shop_model
    shop[0].to_csv(path := tmp_path / "data.csv", index=False, encoding=encoding)
    assert "--encoding" in refused("explain", model, path)
    assert_allclose(contributions(explain(model, path, "--encoding", encoding)), want, atol=1e-12)


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_many_batches_and_an_odd_path(kind, shop, shop_model, explain, tmp_path, monkeypatch):
    monkeypatch.setattr(_explain, "_BATCH_ROWS", 64)
    model, want = shop_model
    (folder := tmp_path / "stock=3").mkdir()
    getattr(shop[0], f"to_{kind}")(path := folder / "it's [1].dat")
    (folder / "it's 1.dat").write_text("another file")
    output = explain(model, path)
    assert_allclose(contributions(output), want, atol=1e-12)
    assert output["row"].tolist() == list(range(1, 301))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("\n\n", "is empty"),
        (HEADER.replace("stock", "stok") + ROW, "lacks the column 'stock'"),
        (ROW * 2, "lacks the columns"),
        (HEADER.replace("id", "town") + ROW, "2 columns named 'town'"),
        (HEADER + ROW + "b,1.5,2\n" + ROW, "row 2 has 3 cells, not 6"),
        (HEADER + ROW + "b,1,500,2,Oslo,7,\n", "row 2 has 7 cells, not 6"),
        (HEADER + ROW * 30_000 + "b,1,500,000,2,Oslo,7,1\n", "more cells than the header"),
        (HEADER + ROW + 'b,1.5,2,Oslo,7,"True\n' + ROW, "stray quote"),
        (HEADER + ROW + "b,12%,2,Oslo,7,True\n", "row 2, column 'unit_price': '12%' is no number"),
        (HEADER + 'a,"1,234",2,Oslo,7,True\n', "Give --decimal"),
        (HEADER.replace(",", ";") + "a;1.234;2;Oslo;7;True\n", "Give --decimal"),
        (HEADER + ROW + 'b,1,"2,5",Oslo,7,True\n', "'2,5' is no number with '.'"),
        (HEADER + "a,1.5,2,3,7,True\n", "not codes"),
        (HEADER + "a,1.5,2,Oslo,seven,True\n", "levels for this column are numbers"),
        (HEADER + ROW.replace("\n", "\r\n") + ROW, "line ending"),
        (HEADER + ROW * 2 + "Total,3,4,,14,\n", "row 3 is a row of totals"),
        ("PK\x03\x04", "workbook"),
        ("PAR1 and no more", "Cannot read"),
    ],
    ids=lambda text: text[-24:],
)
def test_what_cannot_be_read_is_named(text, message, shop_model, refused, tmp_path):
    (path := tmp_path / "data.csv").write_bytes(text.encode())
    assert message in refused("explain", shop_model[0], path)


@pytest.mark.parametrize(("mark", "number"), [(".", 1234), (",", 1.234)])
def test_the_decimal_option_settles_a_doubt(mark, number, shop_model, explain, tmp_path):
    (path := tmp_path / "data.csv").write_text(HEADER + 'a,"1,234",2,Oslo,7,True\n')
    output = explain(shop_model[0], path, "--decimal", mark, "--top", 5).iloc[0]
    values = {output[f"feature_{k}"]: output[f"value_{k}"] for k in range(1, 6)}
    assert values["unit_price"] == number


def test_an_unseen_level_is_missing_and_is_reported(shop_model, explain, run, tmp_path):
    (path := tmp_path / "data.csv").write_text(HEADER + "a,1,2,Olso,7,1\nb,1,2,,7,1\n")
    first, second = contributions(explain(shop_model[0], path))
    assert_allclose(first, second)
    assert "column 'town': the model does not know 'Olso'" in run.errors


def test_lightgbm_with_an_ordered_category(shop, explain, tmp_path):
    import lightgbm

    X = shop[0].drop(columns="aisle").assign(town=shop[0].town.cat.as_ordered())
    booster = lightgbm.train({"verbose": -1}, lightgbm.Dataset(X, shop[1]), 5)
    booster.save_model(model := tmp_path / "model.txt")
    X.to_csv(path := tmp_path / "data.csv")
    assert_allclose(contributions(explain(model, path)), booster.predict(X, pred_contrib=True))


def test_xgboost_and_catboost_levels(shop, explain, tmp_path):
    import catboost
    import xgboost

    X, y = shop
    X = X.assign(town=X.town.cat.rename_categories({"Malmö": "Lund"}))
    (path := tmp_path / "data.csv").write_text(csv(X.astype({"aisle": float})).replace(",", ", "))
    data = xgboost.DMatrix(X, y, enable_categorical=True)
    booster = xgboost.train({"nthread": 1, "max_depth": 3}, data, 5)
    booster.save_model(model := tmp_path / "model.ubj")
    want = booster.predict(data, pred_contribs=True)
    assert_allclose(contributions(explain(model, path)), want, atol=1e-5)

    pool = catboost.Pool(X, y, cat_features=["town", "aisle"])
    options = {"iterations": 9, "verbose": False, "allow_writing_files": False, "thread_count": 1}
    booster = catboost.train(pool, options)
    booster.save_model(str(model := tmp_path / "model.json"), format="json")
    want = booster.get_feature_importance(pool, type="ShapValues")
    assert_allclose(contributions(explain(model, path)), want, atol=1e-9)


def test_catboost_levels_that_spell_missing_and_that_the_model_does_not_keep(
    explain, refused, tmp_path
):
    import catboost

    X = pd.DataFrame({"job": ["a", "?", "none"] * 20, "unused": ""})
    options = {"iterations": 1, "depth": 1, "one_hot_max_size": 9, "thread_count": 1}
    options |= {"verbose": False, "allow_writing_files": False}
    booster = catboost.train(catboost.Pool(X, (X.job == "a") * 1, cat_features=list(X)), options)
    booster.save_model(str(model := tmp_path / "model.cbm"))
    X.to_csv(path := tmp_path / "data.csv", index=False)
    assert_allclose(explain(model, path)["prediction"], booster.predict(X), atol=1e-12)
    path.write_text("job,unused\na,x\n,x\n")
    assert "row 2, column 'job': '' is empty" in refused("explain", model, path)


def test_a_model_without_names_goes_by_position(explain, refused, tmp_path):
    import lightgbm

    X = np.random.default_rng(0).normal(size=(100, 3))
    booster = lightgbm.train({"verbose": -1}, lightgbm.Dataset(X, X @ [1, 2, 3]), 5)
    booster.save_model(model := tmp_path / "model.txt")
    want, frame, path = booster.predict(X, pred_contrib=True), pd.DataFrame(X), tmp_path / "x.csv"
    named = frame.set_axis(list("abc"), axis=1)
    texts = [csv(frame, header=False), csv(frame), frame.to_csv(), "Title\n" + csv(named)]
    for text in [*texts, csv(named.assign(ID="x"))]:
        path.write_text(text)
        assert_allclose(contributions(explain(model, path)), want, atol=1e-12)
    path.write_text(csv(named.assign(target=1)))
    assert "exactly 3 columns" in refused("explain", model, path)
    assert_allclose(contributions(explain(model, path, "--id", "target")), want, atol=1e-12)


def test_windows_signs_and_json_are_named_as_the_cause(shop_model, refused, tmp_path):
    (path := tmp_path / "data.csv").write_text(HEADER + "\u20ac" + ROW, encoding="cp1252")
    assert "euro" in refused("explain", shop_model[0], path, "--encoding", "latin-1")
    path.write_text('[{"stock": 1}]')
    assert "is JSON" in refused("explain", shop_model[0], path)


def test_dates_for_numbers_are_refused_by_column(refused, tmp_path):
    X = pd.read_csv(HEART_CSV).assign(age=pd.Timestamp("2020-01-01"))
    X.to_parquet(path := tmp_path / "data.parquet")
    assert "'age' must hold numbers" in refused("explain", HEART_MODEL, path, "--top", 1)
