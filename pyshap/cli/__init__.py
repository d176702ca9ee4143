"""The ``pyshap`` command: arguments, messages and exit codes."""

import argparse
import importlib
import os
import signal
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from pyshap._errors import ExplainerError

__all__ = ["main"]

_MODEL_HELP = "a saved model: XGBoost JSON or UBJSON, LightGBM text, or CatBoost cbm or JSON"
_OPTIONAL_PACKAGES = ("duckdb", "matplotlib", "pyarrow")


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status."""
    options = _parser().parse_args(arguments)
    try:
        with _signals_as_exceptions():
            # A command's libraries are imported only if it runs: the demo needs numpy alone.
            importlib.import_module(f"pyshap.cli._{options.command}").run(options)
            sys.stdout.flush()
    except KeyboardInterrupt:
        return _fail("Interrupted.", 128 + signal.SIGINT)
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would complain again in its last flush.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package not in _OPTIONAL_PACKAGES:
            raise
        needed = package if package == "matplotlib" else "duckdb pyarrow tqdm"
        return _fail(f"This needs {package}. Run: pip install {needed}")
    except OSError as error:
        return _fail(f"{error.filename}: {error.strerror}." if error.filename else str(error))
    except (ExplainerError, MemoryError, NotImplementedError, ValueError) as error:
        return _fail(str(error))
    return 0


def _fail(message: str, status: int = 1) -> int:
    print(f"pyshap: {message}", file=sys.stderr)
    return status


@contextmanager
def _signals_as_exceptions() -> Iterator[None]:
    """Let `kill` and a closed terminal unwind the stack, so that unfinished files are removed."""

    def leave(number: int, _: object) -> NoReturn:
        raise SystemExit(128 + number)

    names = ("SIGTERM", "SIGHUP") if threading.current_thread() is threading.main_thread() else ()
    numbers = [getattr(signal, name) for name in names if hasattr(signal, name)]
    # A signal that is ignored, as under nohup, stays so.
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, leave)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    import pyshap

    parser = argparse.ArgumentParser(prog="pyshap", description="SHAP values of tree models.")
    parser.add_argument("--version", action="version", version=f"pyshap {pyshap.__version__}")
    commands = parser.add_subparsers(dest="command", required=True)

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)

    command("demo", "Explain a small model of heart disease that ships with pyshap.")
    inspect = command("inspect", "Describe a saved model and the columns that it needs.")
    inspect.add_argument("model", metavar="MODEL", type=Path, help=_MODEL_HELP)
    _add_explain_options(command("explain", "Write the SHAP values of each row of a file."))
    return parser


def _add_explain_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", type=Path, help=_MODEL_HELP)
    add("data", metavar="DATA", type=Path, help="the rows to explain, as CSV or Parquet")
    add(
        "--background",
        metavar="FILE",
        type=Path,
        help="rows to compare with (default: the training rows, as the trees counted them)",
    )
    add(
        "-o",
        "--output",
        metavar="FILE",
        type=Path,
        help="a .csv, .tsv or .parquet file to write (default: CSV on standard output)",
    )
    add("--top", metavar="K", type=_positive, help="write each row's K strongest reasons only")
    add("--plot", metavar="DIR", type=Path, help="draw summary plots into this folder")
    add(
        "--id",
        metavar="COLUMN",
        action="append",
        help="copy this column to the output; may be repeated (default: 'id', or row numbers)",
    )
    add(
        "--scale",
        choices=["raw", "probability"],
        default="raw",
        help="explain the model's raw output (default), or probabilities, given --background",
    )
    add("--class", dest="only", metavar="NAME", help="explain one of several outputs only")
    add(
        "--category",
        metavar="COLUMN",
        action="append",
        help="a column whose numbers are levels, if a LightGBM model does not say; may be repeated",
    )
    add("--decimal", choices=[".", ","], metavar="MARK", help="'.' or ',' (default: detected)")
    add(
        "--encoding",
        choices=["utf-8", "utf-16", "latin-1"],
        default="utf-8",
        help="of CSV input (default: utf-8)",
    )
    add("--jobs", metavar="N", type=_positive, help="threads (default: all usable CPUs)")
