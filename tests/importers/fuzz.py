"""A fuzzer for the readers of saved models and for the validation of forests.

A damaged model must be refused with InvalidModelError, or else predict and be explained without
a fault. The tests run a few thousand cases. For a long run, from the folder tests:

    python -m importers.fuzz corpus --seconds 0     # trains and saves the models to damage
    python -m importers.fuzz corpus --seconds 600

The second command needs only numpy, so it can run on a build with sanitizers: compile with
``-fsanitize=address,undefined -fno-sanitize-recover=all``, and put libasan and libstdc++ in
LD_PRELOAD and ``detect_leaks=0`` in ASAN_OPTIONS.
"""

import argparse
import collections
import contextlib
import copy
import itertools
import json
import random
import re
import time
import warnings
from pathlib import Path

import numpy as np

import pyshap
from pyshap._errors import InvalidModelError
from pyshap._forest import Forest
from pyshap.importers import import_model

INTEGERS = [-(2**63), -(2**31), -2, -1, 0, 1, 2, 3, 7, 31, 64, 255, 4097, 2**16, 2**24]
INTEGERS += [2**31 - 1, 2**31, 2**32 - 1, 2**63 - 1]
FLOATS = [0.5, -0.5, 1e-320, 1e39, 1e308, -1e308, float("inf"), float("nan")]
ODD = [*INTEGERS, *FLOATS, 2**64, None, True, "", "x", "-1", "1e9", "9" * 12, [], [[]], [1], {}]
NUMBER = re.compile(rb"-?\d[\d.e+-]*")
MAX_CELLS = 10**6  # a damaged size can be valid, and then the rows to try it on would be huge


def save_corpus(folder, names=None, seeds=(0, 1)):
    from importers import zoo

    folder.mkdir(parents=True, exist_ok=True)
    for (index, name), seed in itertools.product(enumerate(names or zoo.BUILDERS), seeds):
        if name.split()[0] in zoo.SUFFIXES:
            model = zoo.build(name, seed).model
            for suffix in zoo.SUFFIXES[zoo.library_of(model)]:
                zoo.save(model, folder / f"{index}-{seed}.{suffix}")


def damage_bytes(data, rng):
    at, size = rng.randrange(len(data)), rng.choice([1, 2, 4, 8])
    how = rng.randrange(8)
    if how == 0:
        return data[: at + 1]
    if how == 1:
        source = rng.randrange(len(data))
        return data[: at + 1] + data[source : source + rng.randrange(64)] + data[at + size :]
    if how < 5:
        return data[:at] + bytes([data[at] ^ 1 << rng.randrange(8)]) + data[at + 1 :]
    at -= at % size
    number = (rng.choice(INTEGERS) % 256**size).to_bytes(size, rng.choice(["little", "big"]))
    return data[:at] + number + data[at + size :]


def damage_text(data, rng):
    """Change one number, or move, repeat or drop one line, above LightGBM's parameters."""
    end = max(data.find(b"end of trees"), 1)
    if rng.random() < 0.8 and (found := NUMBER.search(data, rng.randrange(end))):
        number = str(rng.choice([*INTEGERS, *FLOATS, *range(-8, 8), ""])).encode()
        return data[: found.start()] + number + data[found.end() :]
    lines = data.split(b"\n")
    count = data.count(b"\n", 0, end) + 1
    lines[rng.randrange(count)] = rng.choice([b"", lines[rng.randrange(count)]])
    return b"\n".join(lines) or b"\n"


def damage_tree(node, rng):
    """Return nested dicts, lists and arrays with one part changed; the rest is shared."""
    if isinstance(node, np.ndarray) and node.size and rng.random() < 0.95:
        if rng.random() < 0.1:
            return rng.choice([node[1:], node[:0], np.repeat(node, 2, axis=0), node[::-1]])
        number = rng.choice([*INTEGERS, *FLOATS, *range(16)])
        changed = node.astype(float) if isinstance(number, float) else node.copy()
        with np.errstate(all="ignore"):
            changed.flat[rng.randrange(node.size)] = np.array(number).astype(changed.dtype)
        return changed
    if not isinstance(node, dict | list) or not node or rng.random() < 0.03:
        return rng.choice(ODD) if rng.random() < 0.6 else rng.randrange(-1, 16)
    changed = copy.copy(node)
    key = rng.choice(list(node)) if isinstance(node, dict) else rng.randrange(len(node))
    if rng.random() < 0.04:
        del changed[key]
    else:
        changed[key] = damage_tree(node[key], rng)
    return changed


def repeat(damage, subject, rng):
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        subject = damage(subject, rng)
    return subject


def damaged_forest(path, rng, originals):
    if path not in originals:
        data = path.read_bytes()
        document = json.loads(data) if path.suffix == ".json" else None
        try:
            state = import_model(data).to_state()
        except InvalidModelError:
            state = None
        originals[path] = data, document, state
    data, document, state = originals[path]
    if state and rng.random() < 0.3:
        return Forest.from_state(repeat(damage_tree, state, rng))
    if document and rng.random() < 0.9:
        return import_model(json.dumps(repeat(damage_tree, document, rng)).encode())
    is_text = path.suffix == ".txt" and rng.random() < 0.8
    return import_model(repeat(damage_text if is_text else damage_bytes, data, rng))


def use(forest, rng):
    """Predict and explain on odd rows: all that validation lets through must be safe."""
    if forest.n_columns * forest.n_outputs > MAX_CELLS:
        return
    cells = np.random.default_rng(rng.getrandbits(32))
    rows = cells.choice([*FLOATS, *range(-2, 40)], (9, forest.n_columns))
    forest.predict(rows, link=forest.link is not None, n_jobs=1)
    with contextlib.suppress(InvalidModelError):  # a mean of huge values, scaled up
        forest.first_rounds(1).predict(rows, n_jobs=1)
    forest.inputs.encode(cells.integers(0, 3, (3, forest.inputs.n_inputs)))
    if forest.n_columns and rng.random() < 0.5:
        plain = forest.replace(inputs=None)
        explainer = pyshap.TreeExplainer(plain, rng.choice([None, rows[:4]]), n_jobs=1)
        explainer.shap_values(rows, check_additivity=False)


def run(paths, seed, *, seconds=float("inf"), cases=None):
    """Return how many cases were refused and accepted, and the time of the slowest."""
    outcomes, originals, end = collections.Counter(), {}, time.process_time() + seconds
    for case in itertools.islice(itertools.count(), cases):
        if (start := time.process_time()) > end:
            break
        rng = random.Random(f"{seed} {case}")
        path = rng.choice(paths)
        try:
            try:
                forest = damaged_forest(path, rng, originals)
            except InvalidModelError:
                outcomes["refused"] += 1
            else:
                use(forest, rng)
                outcomes["accepted"] += 1
        except Exception as error:
            error.add_note(f"seed {seed}, case {case}, made from {path.name}")
            raise
        outcomes["slowest ms"] = max(
            outcomes["slowest ms"], int(1e3 * (time.process_time() - start))
        )
    return outcomes


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Fuzz the readers of saved models.")
    parser.add_argument("corpus", type=Path, help="a folder of saved models; made if absent")
    parser.add_argument("--seconds", type=float, default=600, help="of CPU time")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if not options.corpus.exists():
        save_corpus(options.corpus)
    warnings.simplefilter("error")
    print(dict(run(sorted(options.corpus.iterdir()), options.seed, seconds=options.seconds)))
