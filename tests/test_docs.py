"""The Python examples of the manual run, each page from top to bottom in one namespace."""

import re
import textwrap
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parents[1]
BLOCK = re.compile(
    r"(?P<spark><!-- needs: spark -->\n)?^ *```python\n(?P<code>.*?)^ *```$", re.M | re.S
)


def examples(text):
    """Return the blocks to run, padded so that a traceback gives the page's line numbers."""
    return [
        "\n" * text.count("\n", 0, block.start("code")) + textwrap.dedent(block["code"])
        for block in BLOCK.finditer(text)
        if not block["spark"]
    ]


PAGES = {
    page: blocks
    for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
    if (blocks := examples(page.read_text(encoding="utf-8")))
}


def test_only_python_that_needs_no_spark_is_found():
    page = (
        "```python\na\n```\n<!-- needs: spark -->\n```python\nb\n```\n"
        "```sh\nc\n```\n- In a list:\n  ```python\n  d\n  ```\n"
    )
    assert examples(page) == ["\na\n", "\n" * 12 + "d\n"]
    assert PAGES


@pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("Agg")
    namespace = {"__name__": "__main__"}
    try:
        for block in PAGES[page]:
            exec(compile(block, page, "exec"), namespace)
    finally:
        pyplot.close("all")
