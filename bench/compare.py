"""Build two git revisions, time the working tree's benchmark cases on both, and compare.

The exit status is 1 if a case is slower, takes more memory or fails in the new revision, and 2 if
nothing could be compared. docs/regressions.md has the method.
"""

import argparse
import shutil
import site
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import venv
from collections import Counter, defaultdict
from pathlib import Path

from lockstep import Worker, run_case
from peak_memory import mebibytes
from verdicts import FAILURES, verdict

ROOT = Path(__file__).resolve().parents[1]
BUILDS = ROOT / "build" / "compare" / sys.implementation.cache_tag


class ComparisonError(Exception):
    """The comparison cannot be made."""


def resolve(revision):
    command = ["git", "rev-parse", "-q", "--verify", "--end-of-options", f"{revision}^{{commit}}"]
    found = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    if found.returncode:
        raise ComparisonError(f"{revision!r} is no commit here. Name a branch, tag or hash.")
    return found.stdout.strip()


def build(commit):
    """Return the Python of an environment with that commit's pyshap and our other packages."""
    home = BUILDS / commit[:12]
    python = home / "bin" / "python"
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": home}))
    # Written last, so it marks a whole build. Python does not run the .pth files of the folders
    # that it lists, which keeps out an editable pyshap.
    borrowed = packages / "borrowed.pth"
    if not borrowed.exists():
        print(f"Building {commit[:12]} in {home}", file=sys.stderr)
        venv.create(home, clear=True, symlinks=True)
        install = [sys.executable, "-m", "pip", "--python", python, "install"]
        if shutil.which("uv"):  # its environments have no pip
            install = ["uv", "pip", "install", "--compile-bytecode", "--python", python]
        with tempfile.TemporaryDirectory() as source:
            archive = subprocess.check_output(["git", "archive", commit], cwd=ROOT)
            subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
            if subprocess.run([*install, "--quiet", "--no-deps", source]).returncode:
                raise ComparisonError(f"{commit[:12]} does not build; the reason is above.")
    borrowed.write_text("\n".join(site.getsitepackages()))
    return python


class Comparison:
    """The runs and the verdict of each case."""

    def __init__(self, pythons, logs):
        self.pythons, self.logs = pythons, logs
        self.runs, self.verdicts = defaultdict(list), {}

    def settle(self, paths, keywords):
        """Run every case once, and then those in doubt until each has a verdict."""
        self._run([*paths, "-k", keywords], first=True)
        while pending := self._pending():
            self._run(sorted({ROOT / case.partition("::")[0] for case in pending}), first=False)

    def _pending(self):
        return [case for case, found in self.verdicts.items() if found is None]

    def _run(self, arguments, first):
        old, new = (
            Worker(python, arguments, log)
            for python, log in zip(self.pythons, self.logs, strict=True)
        )
        with old, new:
            if "crashed" in (old.listen(), new.listen()):
                raise ComparisonError(f"pytest did not start. See the logs in {BUILDS}.")
            (old_cases, _), (new_cases, broken_files) = old.state, new.state
            if first:
                self.verdicts = dict.fromkeys(new_cases) | dict.fromkeys(broken_files, "FAILS")
            for case in self._pending():
                if case not in new_cases or case not in old_cases:
                    self.verdicts[case] = "new only" if case in new_cases else "FAILS"
            cases = self._pending()
            print(f"Timing {len(cases)} of {len(self.verdicts)} cases", file=sys.stderr)
            old.tell(cases)
            new.tell(cases)
            for case in cases:
                self.verdicts[case] = self._judge(case, *run_case(old, new))
                if "crashed" in (old.state, new.state):
                    break  # the next pair of processes takes the rest

    def _judge(self, case, run, old_outcome, new_outcome):
        if new_outcome in ("failed", "crashed"):
            return "FAILS"
        if run is None:
            return "new only" if new_outcome == "passed" != old_outcome else "skipped"
        self.runs[case].append(run)
        return verdict(self.runs[case])

    def table(self):
        """Return a row for each case, with the medians of its runs; the failures come last."""
        rows = [["case", "old", "new", "change", "old MiB", "new MiB", "runs", "verdict"]]
        for case, found in sorted(self.verdicts.items(), key=lambda item: item[1] in FAILURES):
            rows.append([case.removeprefix("bench/"), *_figures(self.runs[case]), found])
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join(
            "  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:]), found])
            for name, *figures, found in rows
        )


def _figures(runs):
    if not runs:
        return ["-"] * 6
    ratio, old, new, *peaks = (
        None if None in column else statistics.median(column) for column in zip(*runs, strict=True)
    )
    times = [_duration(old), _duration(new), f"{ratio - 1:+.1%}"]
    return [*times, *map(mebibytes, peaks), str(len(runs))]


def _duration(seconds):
    return f"{seconds * 1e6:.1f} us" if seconds < 1e-3 else f"{seconds * 1e3:.2f} ms"


def compare(options):
    commits = [resolve(options.old), resolve(options.new)]
    logs = [BUILDS / "old.log", BUILDS / "new.log"]
    comparison = Comparison([build(commit) for commit in commits], logs)
    if options.build_only:
        return 0
    for log in logs:
        log.write_text("")
    comparison.settle([path.resolve() for path in options.files], options.k)
    counts = Counter(comparison.verdicts.values())
    if counts:
        print(comparison.table(), end="\n\n")
        print(", ".join(f"{count} {found}" for found, count in counts.items()))
    if counts["FAILS"]:
        print(f"The errors are in {logs[1]}.")
    if any(counts[found] for found in FAILURES):
        return 1
    if not any(comparison.runs.values()):
        raise ComparisonError(f"No case ran on both revisions. Check -k, and the logs in {BUILDS}.")
    return 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", help="the revision to compare with")
    parser.add_argument("new", help="the revision to judge")
    parser.add_argument(
        "files", nargs="*", type=Path, default=[ROOT / "bench"], help="benchmark files (all)"
    )
    parser.add_argument("-k", default="", help="choose cases by name, as in pytest")
    parser.add_argument("--build-only", action="store_true", help="build now, and time later")
    try:
        return compare(parser.parse_intermixed_args())
    except ComparisonError as error:
        parser.exit(2, f"{error}\n")


if __name__ == "__main__":
    sys.exit(main())
