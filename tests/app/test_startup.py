"""A start has a budget of 1.4 times `import torch, gradio`. Time is the benchmark's to measure; imports are counted."""

from contextlib import closing

from tests.support.servers import Client, launched

SLOW_AND_NOT_YET_NEEDED = {"transformers", "open_clip", "torchvision", "sklearn", "highdicom", "pynetdicom", "plotly"}


def test_the_page_answers_and_a_chest_is_read_without_the_slow_libraries(tmp_path):
    with (
        (tmp_path / "imports").open("w") as imports,
        launched("--data-dir", tmp_path / "data", stderr=imports, PYTHONPROFILEIMPORTTIME="1") as url,
        closing(Client(url)) as client,
    ):
        client.get("/").raise_for_status()
        assert client.command("open", study=client.command("add_example")["open"])["reading"]["result"]
    imported = {line.rsplit("|", 1)[-1].strip() for line in (tmp_path / "imports").read_text().splitlines()}
    assert ({"torch", "gradio"} - imported, imported & SLOW_AND_NOT_YET_NEEDED) == (set(), set())
