"""The tree explainer: options in, `Explanation` out."""

import dataclasses
import operator
import time
from collections.abc import Sequence
from functools import partial
from numbers import Real
from typing import Any, Literal, NamedTuple, Self

import numpy as np

from pyshap import links
from pyshap._errors import DimensionError, InvalidFeaturePerturbationError, UnsupportedError
from pyshap._forest import Forest
from pyshap._partitioned import by_partition
from pyshap._threads import thread_count
from pyshap._trees.choice import make_game
from pyshap._trees.games import Errors, Floats, Quantity, Request
from pyshap._trees.output import allocate, fill
from pyshap._trees.scales import read_labels, resolve_scale
from pyshap._trees.setting import Setting
from pyshap.explainers._base import Explainer
from pyshap.explainers._columns import UserOrder, group_data
from pyshap.explanation import Explanation
from pyshap.importers import import_model, is_tree_model
from pyshap.maskers import as_background, is_marginal
from pyshap.tables import Groups, Table, as_table, column_labels, resolve_groups

_FILE_KIND, _FILE_VERSION = "tree explainer", 1


class _Result(NamedTuple):
    rows: Table  # in the order of the values, unless they are grouped
    moved: UserOrder | None
    values: Floats
    base_values: Floats
    errors: Errors | None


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
        _check_options(link, method, tol, seed, n_jobs)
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
            tol=float(tol),
            seed=int(seed or 0),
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
        self._setting, self._scale = setting, resolve_scale(setting.model_output, forest)
        if self._scale.response is not None and not setting.marginal:
            raise ValueError(
                f"model_output={setting.model_output!r} needs a background: this scale is not a "
                "sum of trees, so the path-dependent game has no value for it. Pass data=."
            )
        self._game = make_game(setting, self._scale, Explainer)
        self._limited: TreeExplainer | None = None
        self._n_outputs = len(self._game.expected) + self._scale.both_classes

        self.model: Forest = forest
        self.data = setting.background
        self.model_output = setting.model_output
        self.feature_perturbation = "interventional" if setting.marginal else "tree_path_dependent"
        self.n_jobs = setting.n_jobs
        self.feature_names = setting.player_names or _listed(setting.input_names)
        own_names = forest.classes if self._scale.both_classes else forest.output_names
        self.output_names = setting.output_names or (None if self._scale.is_loss else own_names)
        if setting.output_names and len(setting.output_names) != self._n_outputs:
            raise DimensionError(
                f"There are {len(setting.output_names)} output_names for {self._n_outputs} outputs."
            )
        expected = self._with_both_classes(self._game.expected.copy())
        self.expected_value: Any = expected if forest.base_is_array else _plain(expected)
        if self._scale.is_loss:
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
        explainer, setting = self._first_rounds(tree_limit), self._setting
        game, table = explainer._game, as_table(X)
        quantity = _quantity(interactions, approximate)
        rows, moved, values, base, errors = explainer._explain(
            table, y, quantity, check_additivity, out, bare=False, silent=silent
        )
        names = setting.player_names or (None if rows.names else self.feature_names)
        if names is not None and moved is not None:
            names = [names[player] for player in moved.order]
        names = _listed(names or rows.names)
        sampled = errors is not None and bool(errors.std.any())
        base = base + np.zeros((rows.n_rows, 1))
        explanation = Explanation(
            values,
            base if self._n_outputs > 1 else base[:, 0],
            group_data(rows, setting.input_player) if setting.grouped else rows.data,
            instance_names=table.index,
            feature_names=names,
            output_names=self.output_names,
            error_std=errors.std.reshape(values.shape) if errors and sampled else None,
            compute_time=time.perf_counter() - started,
            categorical_features=None if setting.grouped else self._categorical(rows, moved, names),
            interactions=quantity == "interactions",
            game=game.name,
            output_scale=self._scale.unit,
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
        table = as_table(X)
        values = (
            self._first_rounds(limit)._explain(table, y, quantity, check, out, bare=True).values
        )
        return values[0] if table.is_single_row else values

    def _explain(
        self,
        table: Table,
        y: Any,
        quantity: Quantity,
        check: bool,
        out: Any,
        *,
        bare: bool,
        silent: bool = False,
    ) -> _Result:
        """Run the game. A `bare` array has no errors, and has the columns that the model lacks."""
        setting, scale, game = self._setting, self._scale, self._game
        if scale.response is not None and (quantity != "values" or table.base_margin is not None):
            raise ValueError(
                f"model_output={setting.model_output!r} is not a sum of trees, so it has no "
                "interactions, Saabas values or base margins here. Use model_output='raw'."
            )
        rows = table.align(setting.input_names, len(setting.input_player))
        labels = read_labels(y, rows.n_rows, setting.forest) if scale.is_loss else None
        moved = None if setting.grouped else UserOrder.of(table, rows, pad=bare)
        width = setting.n_players if moved is None else moved.width
        shape = (rows.n_rows, width, width) if quantity == "interactions" else (rows.n_rows, width)
        if isinstance(out, np.ndarray):
            if table.container == "array" and np.may_share_memory(out, table.native):
                raise ValueError("out shares memory with X. Give it an array of its own.")
            out = out[None] if table.is_single_row else out
        values = allocate((*shape, self._n_outputs) if self._n_outputs > 1 else shape, out)
        arrange = None
        if moved is not None or scale.both_classes:
            arrange = partial(_arrange, moved, scale.both_classes)
        request = Request(rows, labels, quantity, check, thread_count(self.n_jobs))
        errors = fill(
            game,
            request,
            values.reshape(*shape, self._n_outputs),
            arrange,
            keep_errors=not bare,
            silent=silent,
        )

        base = self._with_both_classes(game.base_values(labels))
        if table.base_margin is not None:
            base = base + setting.forest.base_shift(table.base_margin)
        if moved is not None and not bare:
            rows = rows.columns(moved.order)
        return _Result(rows, moved, values, base, errors)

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

    def _with_both_classes(self, base: Floats) -> Floats:
        return np.concatenate([1 - base, base]) if self._scale.both_classes else base

    def _expected_loss(self, y: Any) -> Any:
        losses = self._game.base_values(read_labels(y, np.size(y), self.model))[:, 0]
        return losses if np.ndim(y) else float(losses[0])

    def _first_rounds(self, limit: int | None) -> "TreeExplainer":
        if limit is None or operator.index(limit) < 0 or limit >= self.model.n_rounds:
            return self
        limited = self._limited
        if limited is None or limited.model.n_rounds != limit:
            forest = self.model.first_rounds(limit)
            limited = self._limited = self._from(dataclasses.replace(self._setting, forest=forest))
        limited.n_jobs = self.n_jobs
        return limited

    @classmethod
    def _from(cls, setting: Setting) -> Self:
        explainer = object.__new__(cls)
        explainer.__setstate__(setting)
        return explainer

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
            return cls._from(Setting.from_state(state))


def _check_options(link: Any, method: str, tol: float, seed: int | None, n_jobs: Any) -> None:
    if link not in (None, "identity", links.identity):
        raise UnsupportedError(
            "TreeExplainer takes no link. Choose the scale with model_output, or use "
            "KernelExplainer(model.predict_proba, data, link='logit')."
        )
    if method not in ("shapley", "rescale"):
        raise ValueError(f"method is {method!r}. Choose 'shapley' or 'rescale'.")
    if not (isinstance(tol, Real) and tol >= 0):
        raise ValueError(f"tol is {tol!r}. Give a positive number, or 0 for exact values.")
    if seed is not None and not 0 <= operator.index(seed) < 2**64:
        raise ValueError(f"seed is {seed}. Give a whole number from 0 to 2**64 - 1.")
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


def _arrange(moved: UserOrder | None, both_classes: bool, values: Floats, sign: float) -> Floats:
    if both_classes:
        values = np.concatenate([sign * values, values], axis=-1)
    return values if moved is None else moved.arrange(values, values.ndim - 2)


def _listed(names: Sequence[Any] | None) -> list[Any] | None:
    return None if names is None else list(names)


def _plain(expected: Floats) -> float | list[float]:
    return float(expected[0]) if len(expected) == 1 else list(expected.tolist())
