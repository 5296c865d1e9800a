import re

from tests.support.needs import ROOT

PAGE = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")


def test_every_path_that_the_page_names_exists():
    paths = re.findall(r"`((?:app|assets|core|hilum|tests)/[\w./-]*)`", PAGE)
    assert len(paths) > 30
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_every_function_is_in_the_file_that_the_page_gives():
    named = re.findall(r"`(\w+)` in `([\w./-]+\.(?:py|js))`", PAGE)
    assert len(named) > 5
    source = {path: (ROOT / path).read_text(encoding="utf-8") for _, path in named}
    assert [name for name, path in named if not re.search(rf"(def|function|class) {name}\b", source[path])] == []
