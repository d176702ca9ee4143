"""``pyshap explain``: rows stream from one file, through the explainer, into another."""

import argparse
import sys
from collections.abc import Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pyshap._archive import atomic_writer
from pyshap._forest import Forest
from pyshap._progress import Progress
from pyshap.cli import _output
from pyshap.cli._rows import Batch, Rows
from pyshap.explainers import TreeExplainer
from pyshap.explanation import Explanation
from pyshap.importers import import_model
from pyshap.tables._names import quote

_BATCH_VALUES = 2**22  # the memory in use is a small multiple of this many numbers
_BATCH_ROWS = 2**16
_PLOTTED_ROWS = 10_000


def run(options: argparse.Namespace) -> None:
    """Explain a file. Outputs take their place only once all of them are complete."""
    _check(options)
    delimiter = _output.delimiter_for(options.output)
    if options.plot:
        from pyshap.cli._figures import draw  # without matplotlib, fail before the work

    forest = import_model(options.model)
    rows = _open(options.data, forest, options, ids_needed=True)
    explainer = TreeExplainer(
        forest,
        _background(forest, rows.names, options),
        model_output=options.scale,
        feature_names=rows.names,
        n_jobs=options.jobs,
    )
    size = max(1, min(_BATCH_ROWS, _BATCH_VALUES // max(1, forest.n_columns * forest.n_outputs)))
    total = rows.count()
    sample = _Sample(total if options.plot else 0)
    with ExitStack() as outputs:
        stream = sys.stdout.buffer
        if options.output:
            stream = outputs.enter_context(atomic_writer(options.output))
        silent = not options.output and sys.stdout.isatty()
        with (
            closing(_output.TableWriter(stream, delimiter)) as writer,
            Progress(total, silent=silent) as progress,
        ):
            for batch, explanation in _explained(rows, size, explainer, options):
                if options.top:
                    writer.write(batch.ids, _output.reason_columns(explanation, batch, options.top))
                else:
                    writer.write(batch.ids, _output.value_columns(explanation))
                sample.add(explanation)
                progress.update(sample.seen)
        if options.plot:
            pictures = draw(sample.plots(options.data))
            options.plot.mkdir(parents=True, exist_ok=True)
            for name, content in pictures.items():
                outputs.enter_context(atomic_writer(options.plot / name)).write(content)
    rows.report_unseen_levels()


def _check(options: argparse.Namespace) -> None:
    output = options.output
    for given in (options.model, options.data, options.background):
        if output and given and output.exists() and given.exists() and output.samefile(given):
            raise ValueError(f"{output} is an input of this run. Choose another --output.")
    if options.plot and options.plot.exists() and not options.plot.is_dir():
        raise ValueError(f"{options.plot} is a file, but --plot takes a folder.")
    if options.scale == "probability" and not options.background:
        raise ValueError("--scale probability needs --background FILE, the rows to compare with.")


def _open(path: Path, forest: Forest, options: argparse.Namespace, *, ids_needed: bool) -> Rows:
    return Rows(
        path,
        forest.inputs,
        ids=options.id,
        ids_needed=ids_needed,
        categories=options.category,
        decimal=options.decimal,
        encoding=options.encoding,
    )


def _background(forest: Forest, names: list[str], options: argparse.Namespace) -> Any:
    if not options.background:
        return None
    rows = _open(options.background, forest, options, ids_needed=False)
    table = pa.concat_tables([batch.features for batch in rows.batches(_BATCH_ROWS)])
    if not len(table):
        raise ValueError(f"{options.background} has no rows, but a background needs some.")
    rows.report_unseen_levels()
    return table.rename_columns(names)


def _explained(
    rows: Rows, size: int, explainer: TreeExplainer, options: argparse.Namespace
) -> Iterator[tuple[Batch, Explanation]]:
    for batch in rows.batches(size):
        explanation = explainer(batch.features, silent=True)
        if options.only is not None:
            explanation = explanation[..., _position(options.only, explanation)]
        yield batch, explanation


def _position(name: str, explanation: Explanation) -> int:
    if explanation.values.ndim < 3:
        raise ValueError("The model has one output, so leave out --class.")
    names = _output.output_names(explanation)
    if name not in names:
        raise ValueError(f"--class is {name!r}, but the model's outputs are {quote(names)}.")
    return names.index(name)


class _Sample:
    """A fixed random sample of the explained rows, for the plots."""

    def __init__(self, total: int) -> None:
        rng = np.random.default_rng(0)
        self._chosen = np.sort(rng.choice(total, min(total, _PLOTTED_ROWS), replace=False))
        self._parts: list[Explanation] = []
        self.seen = 0

    def add(self, explanation: Explanation) -> None:
        """Keep the chosen rows of the next batch."""
        begin, end = self._chosen.searchsorted([self.seen, self.seen + len(explanation)])
        if end > begin:
            self._parts.append(explanation[self._chosen[begin:end] - self.seen])
        self.seen += len(explanation)

    def plots(self, path: Path) -> dict[str, tuple[str, Explanation]]:
        """Return the name of each picture, with its kind of plot and what that shows."""
        if not self._parts:
            raise ValueError(f"{path} has no rows to plot.")
        whole = Explanation.concatenate(self._parts)
        if whole.values.ndim == 2:
            outputs = {"": whole}
        else:
            outputs = {f"-{k}": whole[..., k] for k in range(whole.shape[2])}
        return {
            f"{kind}{suffix}.png": (kind, one[0] if kind == "waterfall" else one)
            for suffix, one in outputs.items()
            for kind in ["beeswarm", "bar", *["waterfall"] * (self.seen == 1)]
        }
