"""The Python examples of the manual run, each page in one namespace, and its links hold."""

import re
import textwrap
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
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


PAGES = {page: blocks for page in MANUAL if (blocks := examples(page.read_text(encoding="utf-8")))}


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


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
