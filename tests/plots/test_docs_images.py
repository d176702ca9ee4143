import runpy
from pathlib import Path

DOCS = Path(__file__).parents[2] / "docs"


def test_the_script_draws_every_picture_of_the_docs(tmp_path):
    runpy.run_path(str(DOCS / "draw_images.py"))["main"](tmp_path)  # it checks its own numbers
    drawn = {path.name for path in tmp_path.iterdir()}
    drawn.add("race.png")  # by bench/race.py
    assert drawn == {path.name for path in (DOCS / "images").iterdir()}
