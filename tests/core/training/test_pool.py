from collections import Counter

import torch

from core.training.pool.llm import local_llm
from core.training.pool.selection import PoolSettings, ask_all, parse_phrases, report_prompt, select_pool
from tests.support.needs import hub_model


def test_a_rerun_asks_only_for_what_is_missing(tmp_path):
    prompts, journal, asked = [report_prompt(text) for text in "abc"], tmp_path / "journal", []

    def llm(prompt):
        asked.append(prompt[-1]["content"][-1])
        return asked[-1].upper()

    assert list(ask_all(llm, "m", prompts[:2], journal)) == ["A", "B"]
    journal.write_text(journal.read_text()[:-2])
    assert (list(ask_all(llm, "m", prompts, journal)), asked) == (["A", "B", "C"], ["a", "b", "b", "c"])


def test_invented_and_denied_phrases_are_dropped():
    reply = "1. Pleural effusion\n- XXXX nodules, no edema; lung mass, "
    assert parse_phrases(reply, "Pleural effusion and a nodule. No edema.") == ["pleural effusion", "nodules"]


def test_merging_and_equation_1():
    vectors = {
        "A": [1, 0, 0], "B": [0, 1, 0],
        "tells": [0.8, 0, 0.6], "twin": [0.75, 0, 0.66], "both": [0.6, 0.8, 0], "off topic": [0.2, -0.2, -0.96],
    }  # fmt: skip
    candidates = Counter({"off topic": 9, "both": 5, "tells": 3, "twin": 1})
    pool = select_pool(
        candidates,
        "AB",
        lambda texts: torch.tensor([vectors[text] for text in texts]).float(),
        PoolSettings(9, 0.9, 0.1),
    )
    assert pool == [("tells", ["twin"], 0), ("both", [], 1)]


def test_a_local_model_finds_a_sign():
    report = "Mild cardiomegaly. There is a nodule in the left lung."
    reply = local_llm(hub_model("HuggingFaceTB/SmolLM2-135M-Instruct"))(report_prompt(report))
    assert any("cardiomegaly" in phrase or "nodule" in phrase for phrase in parse_phrases(reply, report))
