import gzip
import json
import pickle

import numpy as np
import pytest
from importers import fuzz, zoo

from pyshap._errors import InvalidModelError
from pyshap.importers import import_model

NAMES = ["xgboost.json", "xgboost.ubj", "lightgbm.txt", "catboost.json", "catboost.cbm"]


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Return a frame, and by file name a model of it and the bytes that it saved."""
    X, y = zoo.table(np.random.default_rng(3), categories="complete")
    X = X.rename(columns={"visits": "visités\u2028"})
    models = {"xgboost": zoo.xgb(), "lightgbm": zoo.lgb()}
    models["catboost"] = zoo.cat(cat_features=["shop", "tier"])
    folder, files = tmp_path_factory.mktemp("saved"), {}
    for name in NAMES:
        model = models[name.split(".")[0]].fit(X, y)
        files[name] = model, zoo.save(model, folder / name).read_bytes()
    return X, files


@pytest.mark.parametrize("name", NAMES)
def test_content_decides_not_the_name(saved, name, tmp_path):
    X, files = saved
    model, data = files[name]
    (path := tmp_path / "model.bin").write_bytes(data)
    for given in (path, str(path), data, bytearray(data)):
        zoo.assert_same_output(model, X, forest=import_model(given))


@pytest.mark.parametrize("name", ["xgboost.json", "lightgbm.txt", "catboost.json"])
def test_text_as_editors_save_it(saved, name):
    X, files = saved
    model, data = files[name]
    text = data.decode()
    if name.endswith("json"):
        text = json.dumps(json.loads(text), indent=1)
    windows = text.replace("\n", " \r\n")
    for given in (text, text.strip(), windows, windows.encode("utf-8-sig"), f"\n{text}\n\n"):
        zoo.assert_same_output(model, X, forest=import_model(given))


@pytest.mark.parametrize("name", NAMES)
def test_truncated_file_is_refused(saved, name):
    data = saved[1][name][1]
    ends = {*range(8, len(data), len(data) // 150), *range(len(data) - 40, len(data) - 2)}
    if name == "lightgbm.txt":
        ends |= {at + step for at, byte in enumerate(data[:-3]) if byte == 10 for step in (0, 1, 2)}
        # LightGBM's own program ends its files here.
        ends = {end for end in ends if not data[:end].rstrip().endswith(b"end of parameters")}
    for end in ends - set(range(8)):
        with pytest.raises(InvalidModelError, match="truncated or inconsistent"):
            import_model(data[:end])


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("lightgbm.txt", b"\nleft_child=", b"\nleft_child=1 ", "left_child has a wrong length"),
        ("lightgbm.txt", b"\nthreshold=", b"\nthreshold=x", "something other than numbers"),
        ("lightgbm.txt", b"\nTree=1\n", b"\n", "5 of its 6 trees"),
        ("lightgbm.txt", b"max_feature_idx=4", b"max_feature_idx=5", "differ in number"),
        ("xgboost.json", b'"num_trees":"6"', b'"num_trees":"7"', "6 of its 7 trees"),
        ("xgboost.json", b'"left_children":[1,', b'"left_children":[0,', "cycle"),
        ("xgboost.json", b'"sum_hessian":[', b'"sum_hessian":[1,', "sum_hessian has a wrong"),
        ("xgboost.json", b'"tree_info"', b'"x"', "lacks 'tree_info'"),
        ("catboost.json", b'"split_index":', b'"split_index":99', "out of range"),
        ("catboost.json", b'"OnlineCtr"', b'"Novel"', "splits of type 'Novel'"),
    ],
)
def test_inconsistent_file_is_refused_with_the_cause(saved, name, old, new, cause):
    with pytest.raises(InvalidModelError, match=cause):
        import_model(saved[1][name][1].replace(old, new, 1))


def test_other_files_are_named_for_what_they_are(saved, tmp_path):
    model, data = saved[1]["lightgbm.txt"]
    for content, cause in [
        (pickle.dumps(model), "a pickle"),
        (gzip.compress(data), "gzip"),
        (data.decode().encode("utf-16"), "UTF-16"),
        (json.dumps(model.booster_.dump_model()).encode(), "JSON dump"),
        (b"", "is empty"),
        (b"age,visits\n1,2\n", "holds no model"),
        (b'{"a":' * 100_000, "truncated or inconsistent"),
    ]:
        (tmp_path / "model").write_bytes(content)
        with pytest.raises(InvalidModelError, match=cause):
            import_model(tmp_path / "model")
    with pytest.raises(FileNotFoundError):
        import_model(tmp_path / "absent")


def test_damaged_models_are_refused_or_safe(tmp_path):
    names = ["xgboost 3 multi_output_tree", "xgboost 3", "lightgbm 3", "catboost 3 MultiClass"]
    fuzz.save_corpus(tmp_path, names, seeds=range(4))
    outcomes = fuzz.run(sorted(tmp_path.iterdir()), seed=0, cases=2500)
    assert outcomes["refused"] > 500 and outcomes["accepted"] > 500
