"""Which explainer ``Explainer(model, masker)`` returns."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from typing import Any

from pyshap import links
from pyshap._errors import InvalidFeaturePerturbationError
from pyshap.explainers._base import Explainer
from pyshap.maskers import Empirical, Gaussian, Independent, is_marginal
from pyshap.tables import resolve_groups

# Imported on use, since they all derive from Explainer.
_CLASSES = {
    "linear": ("_linear", "LinearExplainer"),
    "tree": ("_tree", "TreeExplainer"),
    "exact": ("_exact", "ExactExplainer"),
    "kernel": ("_kernel", "KernelExplainer"),
    "permutation": ("_permutation", "PermutationExplainer"),
    "sampling": ("_permutation", "SamplingExplainer"),
    "additive": ("_skipped", "AdditiveExplainer"),
    "deep": ("_skipped", "DeepExplainer"),
    "partition": ("_skipped", "PartitionExplainer"),
}


def explainer_class(algorithm: str) -> Any:
    """Return the class that implements an algorithm."""
    if algorithm not in _CLASSES:
        raise ValueError(
            f"algorithm must be 'auto' or one of {list(_CLASSES)[:6]}, not {algorithm!r}."
        )
    module, name = _CLASSES[algorithm]
    return getattr(import_module(f"pyshap.explainers.{module}"), name)


def choose(
    model: Any,
    masker: Any = None,
    link: Any = links.identity,
    algorithm: str = "auto",
    output_names: Sequence[Any] | None = None,
    feature_names: Sequence[str] | None = None,
    linearize_link: bool = True,
    seed: int | None = None,
    **options: Any,
) -> Explainer:
    """Build the explainer that `Explainer` documents."""
    link, automatic = links.as_link(link), algorithm == "auto"
    if automatic:
        algorithm = _closed_form(model, masker, link, options) or _by_cost(masker, options)
    given = {"output_names": output_names, "feature_names": feature_names, "seed": seed}
    options |= {name: value for name, value in given.items() if value is not None}
    if link is not links.identity:
        options["link"] = link
    if algorithm not in ("tree", "linear"):
        _drop_marginal_request(masker, options)
        options["linearize_link"] = linearize_link
    # The user cannot know the class, so limits that it meets anyway are no error.
    if automatic and algorithm != "tree":
        options.pop("n_jobs", None)
        if algorithm != "kernel":
            options.pop("tol", None)
    explainer = explainer_class(algorithm)(model, masker, **options)
    if algorithm in ("exact", "kernel"):
        explainer._drops_single_output = True
    if algorithm == "exact":
        explainer._samples_if_needed = automatic
    chosen: Explainer = explainer
    return chosen


def _closed_form(model: Any, masker: Any, link: links.Link, options: dict[str, Any]) -> str | None:
    if link is not links.identity:
        return None
    raw = options.get("model_output", "raw") == "raw"
    if raw and explainer_class("linear").supports_model_with_masker(model, masker):
        return "linear"
    return "tree" if explainer_class("tree").supports_model_with_masker(model, masker) else None


def _by_cost(masker: Any, options: dict[str, Any]) -> str:
    """Enumerate if all coalitions, on every background row, fit Kernel's default budget."""
    from pyshap.agnostic.estimate import default_model_rows
    from pyshap.explainers._exact import DEFAULT_MAX_EVALS

    masker = Independent(masker) if is_marginal(masker) else masker
    if not isinstance(masker, (Independent, Gaussian, Empirical)) or "max_evals" in options:
        return "permutation" if "max_evals" in options else "kernel"
    table = masker.table
    count = len(resolve_groups(options.get("groups"), table.names, table.n_columns)[1])
    rows = masker.n_draws if isinstance(masker, Gaussian) else table.n_rows
    fits = 2**count <= DEFAULT_MAX_EVALS and rows * (2**count - 2) <= default_model_rows(count)
    return "exact" if fits else "kernel"


def _drop_marginal_request(masker: Any, options: dict[str, Any]) -> None:
    asked = options.pop("feature_perturbation", None)
    if asked not in (None, "auto") and not (asked == "interventional" and is_marginal(masker)):
        raise InvalidFeaturePerturbationError(
            f"feature_perturbation={asked!r} does not apply to this model and masker. The masker "
            "chooses the game: see maskers.Independent, Gaussian and Empirical."
        )
