"""CatBoost: fitted models, read through the library's own binary format (cbm).

A file is "CBM1", the model as one FlatBuffer, then a count and a FlatBuffer for each table of
target statistics. Field numbers are those of catboost/libs/model/flatbuffers/*.fbs.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyshap._errors import InvalidModelError
from pyshap._forest import Forest
from pyshap._inputs import text_with_hash
from pyshap.importers import _catboost_trees as trees
from pyshap.importers import _routing
from pyshap.importers._catboost_features import EMPTY_SLOT, MAX_TARGET_BINS, Counts, read_features
from pyshap.importers._flatbuffers import FlatTable
from pyshap.importers._source import Source, is_a, not_additive, not_fitted, reading, require

MAGIC = b"CBM1"

# The fields of TModelTrees.
_WIDTH, _SPLITS, _SIZES, _STARTS, _CATEGORIES, _FLOATS, _ONE_HOTS, _CTRS = range(8)
_VALUES, _WEIGHTS, _STEPS, _LEAF_OF_NODE, _TEXTS, _ESTIMATED, _SCALE, _BIAS, _BIASES = range(8, 17)
_EMBEDDINGS = 18

_NAN_TREATMENTS = ("AsIs", "AsFalse", "AsTrue")
_CTR_TYPES = (
    *("Borders", "Buckets", "BinarizedTargetMeanValue", "FloatTargetMeanValue"),
    *("Counter", "FeatureFreq"),
)
_INFO_KEYS = ("class_params", "multiclass_params", "params", "loss_function")
_FLOAT_SPLIT, _ONE_HOT_SPLIT = np.dtype("<i4, <f4"), np.dtype("<i4, <i4")
_BUCKET = np.dtype([("key", "<u8"), ("row", "<u4")])
_SUM_AND_COUNT = np.dtype([("sum", "<f4"), ("count", "<i4")])


def accepts(model: object) -> bool:
    """Tell whether this is a CatBoost model."""
    return is_a(model, "catboost", "CatBoost")


def is_additive(model: Any) -> bool:
    """Tell whether every split reads the input columns, not features of texts or embeddings."""
    if not model.is_fitted():
        return True
    return not (model.get_text_feature_indices() or model.get_embedding_feature_indices())


def read(model: Any) -> Source:
    """Read a fitted model. Its JSON export is slower, and drops some target statistics."""
    if not model.is_fitted():
        raise not_fitted(model)
    with reading("This CatBoost model"):
        forest = read_binary(model._serialize_model())
    hashed = forest.inputs.level_numbers()

    def predict(rows: NDArray[np.float64]) -> Any:
        table: NDArray[Any] = rows.astype(object) if hashed else rows
        for index in hashed:
            table[:, index] = [text_with_hash(int(number)) for number in rows[:, index]]
        if is_a(model, "catboost", "CatBoostRanker"):
            return model.predict(table, thread_count=1)
        raw = model.predict(table, prediction_type="RawFormulaVal", thread_count=1)
        # A class that was declared but never seen has no output, and scores minus infinity.
        return raw[:, raw[0] > -np.inf] if raw.ndim == 2 else raw

    return Source(forest, predict)


def read_binary(data: bytes) -> Forest:
    """Read a model in the format cbm."""
    core, rest = _next_table(memoryview(data)[len(MAGIC) :])
    if core.text(0) != "FlabuffersModel_v1":  # CatBoost's spelling
        raise InvalidModelError(f"pyshap does not know CatBoost's format {core.text(0)!r:.40}.")
    model = core.table(1)
    if any(model.tables(field) for field in (_TEXTS, _ESTIMATED, _EMBEDDINGS)):
        raise not_additive("This CatBoost model", "it has text or embedding features")
    counts = {}
    if len(core.array(3, "<u4")):  # the names of the parts that follow
        n_tables, rest = int.from_bytes(rest[:4], "little"), rest[4:]
        for _ in range(n_tables):
            table, rest = _next_table(rest)
            counts[_ctr_base(table.table(0))["identifier"]] = _counts(table)
    inputs, splits = read_features(_features(model), counts)

    width, sizes = model.number(_WIDTH, "<i"), model.array(_SIZES, "<i4").astype(np.int64)
    require(0 < width <= _routing.MAX_OUTPUTS, f"it has {width} outputs")
    starts = model.array(_STARTS, "<i4")
    require(np.array_equal(starts, _routing.offsets_of(sizes)[:-1]), "its trees overlap")
    values, weights = model.array(_VALUES, "<f8").reshape(-1, width), model.array(_WEIGHTS, "<f8")
    trees.require_weights(len(weights), len(values))
    if len(model.array(_LEAF_OF_NODE, "<u4")):
        nodes = _stepped(model, sizes, values, weights)
    else:
        nodes = trees.symmetric(sizes, model.array(_SPLITS, "<i4"), values, weights)
    bias = model.array(_BIASES, "<f8").tolist() or model.number(_BIAS, "<d")
    info = {key: pair.text(1) for pair in core.tables(2) if (key := pair.text(0)) in _INFO_KEYS}
    return trees.forest_of(inputs, splits, nodes, model.number(_SCALE, "<d", 1), bias, info)


def _next_table(data: memoryview) -> tuple[FlatTable, memoryview]:
    end = 4 + int.from_bytes(data[:4], "little")
    require(end <= len(data), "the file ends early")
    return FlatTable(data[4:end]), data[end:]


def _features(model: FlatTable) -> dict[str, Any]:
    """Describe the features as the JSON export does."""
    hashes = {
        own.number(0, "<i", -1): own.array(1, "<i4").tolist() for own in model.tables(_ONE_HOTS)
    }
    floats = [
        {
            "has_nans": own.number(0, "?"),
            "feature_index": own.number(1, "<i", -1),
            "flat_feature_index": own.number(2, "<i", -1),
            "borders": own.array(3, "<f4").tolist(),
            "feature_id": own.text(4),
            "nan_value_treatment": _NAN_TREATMENTS[own.number(5, "B")],
        }
        for own in model.tables(_FLOATS)
    ]
    categories = [
        {
            "feature_index": own.number(0, "<i", -1),
            "flat_feature_index": own.number(1, "<i", -1),
            "feature_id": own.text(2),
            "values": hashes.get(own.number(0, "<i", -1)),
        }
        for own in model.tables(_CATEGORIES)
    ]
    ctrs = [
        _ctr(own.table(0)) | {"borders": own.array(1, "<f4").tolist()}
        for own in model.tables(_CTRS)
    ]
    return {"float_features": floats, "categorical_features": categories, "ctrs": ctrs}


def _ctr(ctr: FlatTable) -> dict[str, Any]:
    return _ctr_base(ctr.table(0)) | {
        "target_border_idx": ctr.number(1, "<i"),
        "prior_numerator": ctr.number(2, "<f"),
        "prior_denomerator": ctr.number(3, "<f", 1),
        "shift": ctr.number(4, "<f"),
        "scale": ctr.number(5, "<f", 1),
    }


def _ctr_base(base: FlatTable) -> dict[str, Any]:
    combination, kind = base.table(0), "combination_element"
    elements = [
        {kind: "cat_feature_value", "cat_feature_index": index}
        for index in combination.array(0, "<i4").tolist()
    ]
    elements += [
        {kind: "float_feature", "float_feature_index": index, "border": border}
        for index, border in combination.array(1, _FLOAT_SPLIT).tolist()
    ]
    elements += [
        {kind: "cat_feature_exact_value", "cat_feature_index": index, "value": value}
        for index, value in combination.array(2, _ONE_HOT_SPLIT).tolist()
    ]
    ctr_type, target_bins = _CTR_TYPES[base.number(1, "B")], base.number(2, "<i")
    identifier = f"{ctr_type} {target_bins} {elements}"
    return {"elements": elements, "ctr_type": ctr_type, "identifier": identifier}


def _counts(table: FlatTable) -> Counts:
    buckets, blob = table.array(1, np.uint8).view(_BUCKET), table.array(2, np.uint8)
    buckets = buckets[buckets["key"] != EMPTY_SLOT]
    kind = _CTR_TYPES[table.table(0).number(1, "B")]
    if kind.endswith("MeanValue"):
        pairs = blob.view(_SUM_AND_COUNT)
        counts = np.column_stack([pairs["sum"], pairs["count"]])
    else:
        width = table.number(4, "<i") if kind in ("Borders", "Buckets") else 1
        require(0 < width <= MAX_TARGET_BINS, "a table of counts is incomplete")
        counts = blob.view("<i4").reshape(-1, width)
    require(len(buckets) <= len(counts), "a table of counts is incomplete")
    return Counts(buckets["key"], counts[buckets["row"]], table.number(3, "<i"))


def _stepped(
    model: FlatTable, sizes: NDArray[np.int64], values: NDArray[Any], weights: NDArray[Any]
) -> trees.Nodes:
    """Read trees whose nodes hold the step to each child; a step of 0 ends in the node's leaf."""
    steps = model.array(_STEPS, "<u4").view("<u2").reshape(-1, 2).astype(np.int64)
    split, first_value = model.array(_SPLITS, "<i4"), model.array(_LEAF_OF_NODE, "<u4")
    fits = (sizes > 0).all() and sizes.sum() == len(steps) == len(split) == len(first_value)
    require(fits and len(values) == len(weights), "a tree has a wrong number of nodes")
    is_split, has_leaf = steps.any(axis=1), ~steps.all(axis=1)
    require(has_leaf.sum() == len(values) > is_split.sum(), "a tree has a wrong number of leaves")

    # A split that has a leaf of its own becomes two nodes.
    place = _routing.offsets_of(1 + (is_split & has_leaf))
    tree_start = place[_routing.offsets_of(sizes)]
    children = np.where(steps, place[np.arange(len(steps))[:, None] + steps], place[:-1, None] + 1)
    children -= np.repeat(tree_start[:-1], sizes)[:, None]
    inner, leaves = place[:-1][is_split], place[1:][has_leaf] - 1
    links = np.full((3, place[-1]), -1)
    links[:, inner] = split[is_split], *children[is_split].T
    row = first_value[has_leaf] // values.shape[1]
    cover, value = np.zeros(place[-1]), np.zeros((place[-1], values.shape[1]))
    cover[leaves], value[leaves] = weights[row], values[row]
    return trees.with_inner_covers(
        trees.Nodes(tree_start, links[0], links[1], links[2], cover, value)
    )
