"""The tree explainer: options in, `Explanation` out."""

import dataclasses
import time
from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np

from pyshap import links
from pyshap._checks import as_seed, as_tolerance
from pyshap._errors import DimensionError, InvalidFeaturePerturbationError, UnsupportedError
from pyshap._forest import Forest
from pyshap._partitioned import by_partition
from pyshap._threads import thread_count
from pyshap._trees.games import Floats, Quantity
from pyshap._trees.scales import read_labels
from pyshap._trees.setting import Setting
from pyshap.explainers._base import Explainer
from pyshap.explainers._columns import UserOrder, group_data
from pyshap.explainers._tree_values import TreeValues
from pyshap.explanation import Explanation
from pyshap.importers import import_model, is_tree_model
from pyshap.maskers import as_background, is_marginal
from pyshap.tables import Groups, Table, as_table, column_labels, resolve_groups

_FILE_KIND, _FILE_VERSION = "tree explainer", 2


class TreeExplainer(Explainer):
    """Exact SHAP values of a tree ensemble.

    Parameters
    ----------
    model : object
        A fitted tree model, or a pipeline that ends in one; the path of a saved model; or a
        `Forest`. It is read once and not kept.
    data : table, `kmeans` result or `maskers.Independent`, optional
        The background, which gives the marginal (interventional) game. It is used whole, except
        that on deep trees more than 1,000 rows are sampled (see `tol`).
    model_output : {"raw", "probability", "predict_proba", "log_loss", "response"}
        The quantity to explain. Any but the sum of the trees needs a background.
    feature_perturbation : {"auto", "interventional", "tree_path_dependent"}
        The game; "auto" is interventional with `data` and path-dependent without. With both
        "tree_path_dependent" and `data`, the background takes the place of the training cover.
    feature_names, output_names : sequence of str, optional
        Labels for the result. They do not change how columns are matched.
    approximate, link, linearize_link
        Accepted as in shap, where they have no effect. A link other than the identity is refused.
    weights : array_like, (background rows,), optional
        How much each background row counts.
    groups : mapping of name to columns, or sequence of lists of columns, optional
        Columns that play as one.
    method : {"shapley", "rescale"}
        For probabilities and losses: their Shapley values, or shap's stretched margin values.
    tol : float
        A sampled row has converged when its largest standard error is this share of the range
        of its values; probabilities and losses sample until then. 0 asks for exact values.
    seed : int, optional
        For sampled results. The default is fixed.
    n_jobs : int, optional
        The number of threads; by default every CPU that the process may use.

    Attributes
    ----------
    expected_value : float, list or array
        The value of the empty coalition, for each output. For a loss, a function of the label.
    model : Forest
    """

    algorithm = "tree"

    def __init__(
        self,
        model: Any,
        data: Any = None,
        model_output: str = "raw",
        feature_perturbation: Literal["auto", "interventional", "tree_path_dependent"] = "auto",
        feature_names: Sequence[str] | None = None,
        approximate: bool = False,
        link: Any = None,
        linearize_link: bool | None = None,
        *,
        weights: Any = None,
        groups: Groups | None = None,
        output_names: Sequence[Any] | None = None,
        method: Literal["shapley", "rescale"] = "shapley",
        tol: float = 0.005,
        seed: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        tol, seed = as_tolerance(tol), as_seed(seed)
        _check_options(link, method, seed, n_jobs)
        marginal = _is_marginal_game(feature_perturbation, data)
        forest = import_model(model)
        names, spelled, background = forest.inputs.names, None, None
        if data is not None or weights is not None:
            background, weights = as_background(data, weights)
            background = forest.inputs.align(background)
            names = names or background.names
            spelled = background.names
        labels = column_labels(feature_names, names, forest.inputs.n_inputs)
        players = np.arange(forest.inputs.n_inputs, dtype=np.int32)
        if groups is not None:
            players, labels = resolve_groups(groups, labels or spelled or names, len(players))
        setting = Setting(
            forest=forest,
            input_names=names,
            input_player=players,
            player_names=labels,
            output_names=None if output_names is None else list(output_names),
            grouped=groups is not None,
            model_output=model_output,
            method=method,
            marginal=marginal,
            tol=tol,
            seed=seed,
            n_jobs=n_jobs,
            weights=weights,
        )
        if background is not None:
            setting = dataclasses.replace(setting, **setting.read_background(background))
        self.__setstate__(setting)

    def __getstate__(self) -> Setting:
        return dataclasses.replace(self._setting, n_jobs=self.n_jobs)

    def __copy__(self) -> Self:
        twin = object.__new__(type(self))  # shares the native tables
        vars(twin).update(vars(self))
        return twin

    def __setstate__(self, setting: Setting) -> None:
        forest = setting.forest
        self._values = TreeValues(setting)
        self._setting, scale, n_outputs = setting, self._values.scale, self._values.n_outputs
        self.model: Forest = forest
        self.data = setting.background
        self.model_output = setting.model_output
        self.feature_perturbation = "interventional" if setting.marginal else "tree_path_dependent"
        self.n_jobs = setting.n_jobs
        self.feature_names = setting.player_names or _listed(setting.input_names)
        own_names = forest.classes if scale.both_classes else forest.output_names
        self.output_names = setting.output_names or (None if scale.is_loss else own_names)
        if setting.output_names and len(setting.output_names) != n_outputs:
            raise DimensionError(
                f"There are {len(setting.output_names)} output_names for {n_outputs} outputs."
            )
        expected = self._values.base_values()
        self.expected_value: Any = expected if forest.base_is_array else _plain(expected)
        if scale.is_loss:
            self.expected_value = self._expected_loss

    @staticmethod
    def supports_model_with_masker(model: Any, masker: Any) -> bool:
        """Tell whether the model is a sum of trees, and the masker None or a background."""
        return (masker is None or is_marginal(masker)) and is_tree_model(model)

    @by_partition
    def __call__(
        self,
        X: Any,
        y: Any = None,
        interactions: bool = False,
        check_additivity: bool = True,
        approximate: bool = False,
        *,
        tree_limit: int | None = None,
        out: Floats | None = None,
        silent: bool = False,
    ) -> Explanation:
        """Explain the rows of `X`; `shap_values` describes the arguments.

        The features come in the order of the columns of `X`, without those that the model lacks.
        `silent` hides the progress bar of long work.
        """
        started = time.perf_counter()
        limited, setting = self._values.first_rounds(tree_limit), self._setting
        game, table = limited.game, as_table(X)
        quantity, threads = _quantity(interactions, approximate), thread_count(self.n_jobs)
        values, errors, rows, moved, labels = limited.explain(
            table, y, quantity, check_additivity, threads, out, bare=False, silent=silent
        )
        rows = rows if moved is None else rows.columns(moved.order)
        names = setting.player_names or (None if rows.names else self.feature_names)
        if names is not None and moved is not None:
            names = [names[player] for player in moved.order]
        names = _listed(names or rows.names)
        sampled = errors is not None and bool(errors.std.any())
        base = limited.base_values(labels, table.base_margin) + np.zeros((rows.n_rows, 1))
        explanation = Explanation(
            values,
            base if limited.n_outputs > 1 else base[:, 0],
            group_data(rows, setting.input_player) if setting.grouped else rows.data,
            instance_names=table.index,
            feature_names=names,
            output_names=self.output_names,
            error_std=errors.std.reshape(values.shape) if errors and sampled else None,
            compute_time=time.perf_counter() - started,
            categorical_features=None if setting.grouped else self._categorical(rows, moved, names),
            interactions=quantity == "interactions",
            game=game.name,
            output_scale=limited.scale.unit,
            method="saabas" if approximate else game.method,
            background_size=None if self.data is None else len(self.data),
            background_sample=game.background_sample if sampled else None,
            seed=setting.seed if sampled else None,
            converged=errors.converged if errors and sampled else None,
        )
        return explanation[0] if table.is_single_row else explanation

    @by_partition
    def shap_values(
        self,
        X: Any,
        y: Any = None,
        tree_limit: int | None = None,
        approximate: bool = False,
        check_additivity: bool = True,
        *,
        out: Floats | None = None,
    ) -> Floats:
        """Return the values: (rows, features), or (rows, features, outputs) for several outputs.

        The features are the columns of `X`, in its order; one that the model lacks gets zeros.

        Parameters
        ----------
        X : table or single row
            Frames are matched to the model by column name.
        y : array_like, (rows,), optional
            The true labels, for ``model_output="log_loss"``.
        tree_limit : int, optional
            Explain only this many boosting rounds.
        approximate : bool
            Return Saabas values, which are not Shapley values.
        check_additivity : bool
            On the raw scale, compare the sums of a few rows with the model's predictions.
        out : array, optional
            Where to write the result, such as a memory map.
        """
        quantity = _quantity(False, approximate)
        return self._array(X, y, tree_limit, quantity, check_additivity, out)

    @by_partition
    def shap_interaction_values(
        self, X: Any, y: Any = None, tree_limit: int | None = None, *, out: Floats | None = None
    ) -> Floats:
        """Return (rows, features, features) interactions, with a last axis for several outputs.

        Each matrix is symmetric, has the main effects on its diagonal, and its rows add up to the
        SHAP values. `shap_values` describes the arguments.
        """
        return self._array(X, y, tree_limit, "interactions", True, out)

    def _array(
        self, X: Any, y: Any, limit: int | None, quantity: Quantity, check: bool, out: Any
    ) -> Floats:
        limited, threads = self._values.first_rounds(limit), thread_count(self.n_jobs)
        served = limited.serve(X, check, threads) if quantity == "values" and out is None else None
        if served is not None:
            return served
        table = as_table(X)
        values = limited.explain(table, y, quantity, check, threads, out, bare=True).values
        return values[0] if table.is_single_row else values

    def _categorical(self, rows: Table, moved: UserOrder | None, names: Any) -> list[Any] | None:
        """Name the columns that the table or the model treats as categories."""
        if names is None:
            return None
        inputs = range(len(names)) if moved is None else moved.order
        return [
            name
            for name, kind, index in zip(names, rows.kinds, inputs, strict=True)
            if kind == "category" or index in self._setting.category_inputs
        ] or None

    def _expected_loss(self, y: Any) -> Any:
        losses = self._values.base_values(read_labels(y, np.size(y), self.model))[:, 0]
        return losses if np.ndim(y) else float(losses[0])

    def save(self, out_file: Any, model_saver: Any = ".save", masker_saver: Any = ".save") -> None:
        """Write the forest, background and options to a path or binary stream, without pickle."""
        from pyshap import _archive

        if (model_saver, masker_saver) != (".save", ".save"):
            raise UnsupportedError("A tree explainer has one file format, and takes no savers.")
        _archive.write(out_file, _FILE_KIND, _FILE_VERSION, self._setting.to_state())

    @classmethod
    def load(cls, in_file: Any, model_loader: Any = None, masker_loader: Any = None) -> Self:
        """Read an explainer that `save` wrote."""
        from pyshap import _archive

        if model_loader is not None or masker_loader is not None:
            raise UnsupportedError("A tree explainer has one file format, and takes no loaders.")
        _, state = _archive.read(in_file, _FILE_KIND, _FILE_VERSION)
        with _archive.interpreting(in_file):
            explainer = object.__new__(cls)
            explainer.__setstate__(Setting.from_state(state))
        return explainer


def _check_options(link: Any, method: str, seed: int, n_jobs: Any) -> None:
    if link not in (None, "identity", links.identity):
        raise UnsupportedError(
            "TreeExplainer takes no link. Choose the scale with model_output, or use "
            "KernelExplainer(model.predict_proba, data, link='logit')."
        )
    if method not in ("shapley", "rescale"):
        raise ValueError(f"method is {method!r}. Choose 'shapley' or 'rescale'.")
    if seed >= 2**64:
        raise ValueError(f"seed is {seed}. Give a whole number below 2**64.")
    thread_count(n_jobs)


def _is_marginal_game(feature_perturbation: str, data: Any) -> bool:
    if feature_perturbation not in ("auto", "interventional", "tree_path_dependent"):
        raise InvalidFeaturePerturbationError(
            f"feature_perturbation is {feature_perturbation!r}. Choose 'auto', 'interventional' "
            "or 'tree_path_dependent'."
        )
    if feature_perturbation == "interventional" and data is None:
        raise InvalidFeaturePerturbationError(
            "The interventional game needs background rows. Pass data=, or choose "
            "feature_perturbation='tree_path_dependent'."
        )
    return data is not None and feature_perturbation != "tree_path_dependent"


def _quantity(interactions: bool, approximate: bool) -> Quantity:
    if interactions and approximate:
        raise ValueError("Saabas values have no interactions. Drop approximate=True.")
    return "interactions" if interactions else "saabas" if approximate else "values"


def _listed(names: Sequence[Any] | None) -> list[Any] | None:
    return None if names is None else list(names)


def _plain(expected: Floats) -> float | list[float]:
    return float(expected[0]) if len(expected) == 1 else list(expected.tolist())
