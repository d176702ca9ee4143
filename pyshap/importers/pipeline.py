"""scikit-learn pipelines in which each transformed column depends on one input column.

Taking an input column from another row then equals taking its transformed columns from that row.
So the final model can be explained on transformed rows, with those columns as one player.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pyshap._errors import InvalidModelError
from pyshap._inputs import Combination, Inputs
from pyshap.importers import _table
from pyshap.importers._columnwise import MixesColumnsError, active_steps
from pyshap.importers._source import Source, not_additive, not_fitted
from pyshap.importers._transform import Transform
from pyshap.tables import Table


def split_pipeline(pipeline: Any) -> tuple[Transform, Any] | None:
    """Return the transform and the final model of a fitted, column-wise Pipeline.

    Any other object gives None, as does a pipeline with a step that is not known to keep the
    input columns apart.
    """
    try:
        return _split(pipeline) if accepts(pipeline) else None
    except MixesColumnsError:
        return None


def _split(pipeline: Any) -> tuple[Transform, Any]:
    from sklearn.exceptions import NotFittedError
    from sklearn.utils.validation import check_is_fitted

    try:
        check_is_fitted(pipeline)
    except NotFittedError:
        raise not_fitted(pipeline) from None
    steps, model = _flatten(pipeline)
    return Transform(steps, model), model


def _flatten(model: Any) -> tuple[list[Any], Any]:
    steps = []
    while accepts(model):
        # The samplers of imbalanced-learn act in training only.
        skips = "imblearn" in type(model).__module__
        own = active_steps(model.steps[:-1])
        steps += [step for step in own if not (skips and hasattr(step, "fit_resample"))]
        model = model.steps[-1][1]
    return steps, model


class PipelineInputs(Inputs):
    """A transform, followed by the inputs of the model that it feeds."""

    def __init__(self, transform: Transform, inner: Inputs) -> None:
        super().__init__(transform.n_inputs, names=transform.names)
        if inner.n_inputs != len(transform.column_input):
            raise InvalidModelError(
                f"The pipeline's steps give {len(transform.column_input)} columns, but its model "
                f"takes {inner.n_inputs}. Fit the pipeline as a whole."
            )
        self.transform, self.inner, self.n_columns = transform, inner, inner.n_columns
        for column, (reads, credit) in inner.combinations.items():
            if len(self._behind(reads)) > 1:
                self.combinations[column] = Combination(self._behind(reads), self._behind(credit))

    def _behind(self, columns: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(np.unique(self.transform.column_input[list(columns)]).tolist())

    @property
    def column_input(self) -> NDArray[np.int32]:
        """The input that gets the credit for each forest column."""
        return self.transform.column_input[self.inner.column_input]

    @property
    def number_input(self) -> NDArray[np.int32]:
        """The input behind each column of `read`."""
        return self.transform.column_input[self.inner.number_input]

    def compute(self, numbers: NDArray[Any]) -> NDArray[Any]:
        """Return the forest's columns for rows of `read`."""
        return self.inner.compute(numbers)

    def _numbers(self, table: Table) -> NDArray[Any]:
        if not table.n_rows:
            return np.empty((0, len(self.inner.number_input)))
        transformed = self.inner.align(self.transform(table))
        if transformed.source_columns is not None:
            raise InvalidModelError(
                "The pipeline's steps give their columns in another order than its model was "
                "fitted on. Fit the pipeline as a whole."
            )
        return self.inner.read(transformed)

    def to_state(self) -> dict[str, Any]:
        """Refuse: the steps are scikit-learn's objects."""
        raise TypeError(
            "A pipeline's steps are Python objects, which only pickle can store. "
            "Use pickle.dump(explainer, file)."
        )


def accepts(model: object) -> bool:
    """Tell whether this is the Pipeline of scikit-learn or imbalanced-learn, not a subclass."""
    cls = type(model)
    return cls.__name__ == "Pipeline" and cls.__module__ in (
        "sklearn.pipeline",
        "imblearn.pipeline",
    )


def is_additive(model: Any) -> bool:
    """Tell whether the pipeline is a sum of trees over its input columns."""
    return _table.is_tree_model(_flatten(model)[1]) and split_pipeline(model) is not None


def read(model: Any) -> Source:
    """Read the final model, and put the steps in front of its inputs."""
    steps, final = _flatten(model)
    forest = _table.import_model(final)
    if not steps:
        return Source(forest)
    try:
        transform, _ = _split(model)
    except MixesColumnsError as step:
        reason = f"its step {step} is not known to keep the input columns apart"
        raise not_additive("This Pipeline", reason) from None
    return Source(forest.with_inputs(PipelineInputs(transform, forest.inputs)))
