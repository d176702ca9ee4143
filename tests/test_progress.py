import sys

import pytest

from pyshap import _progress


@pytest.mark.parametrize(
    ("terminal", "quiet_seconds", "silent", "shown"),
    [
        (True, 0, False, True),
        (False, 0, False, False),
        (True, 60, False, False),
        (True, 0, True, False),
    ],
)
def test_bar_needs_long_work_and_a_terminal(
    monkeypatch, capsys, terminal, quiet_seconds, silent, shown
):
    tqdm = pytest.importorskip("tqdm")
    monkeypatch.setattr(tqdm.tqdm, "monitor_interval", 0)
    monkeypatch.setattr(_progress, "QUIET_SECONDS", quiet_seconds)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    with _progress.Progress(7, silent=silent) as progress:
        progress.update(3)
        progress.update(7)
    printed = capsys.readouterr().err
    assert "3/7" in printed if shown else printed == ""
