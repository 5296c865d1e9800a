import subprocess

import pytest
import typst

from core.reports import fonts
from core.reports.pdf import render_pdf
from core.reports.report import export_report
from tests.support.needs import program
from tests.support.rooms import add_study, open_study, sign


@pytest.fixture
def bare_machine(monkeypatch):
    """One with no font of its own."""
    carried = typst.Fonts(include_system_fonts=False)
    monkeypatch.setattr(typst, "Fonts", lambda: carried)
    for cached in (fonts.fonts, fonts._can_print):
        cached.cache_clear()
    yield
    for cached in (fonts.fonts, fonts._can_print):
        cached.cache_clear()


def printed(room, path, name, impression):
    editor = sign(open_study(room, add_study(room, path, PatientName=name)), impression)
    pdf = render_pdf(export_report(room.archive, "ann", editor.study.id, editor.reading.id, "pdf"))
    text = subprocess.run([program("pdftotext"), "-", "-"], input=pdf, capture_output=True, check=True).stdout
    return " ".join(text.decode().split())


def test_a_name_that_has_no_font_is_spelled_out_and_the_report_says_so(bare_machine, toy_room, tmp_path, caplog):
    text = printed(toy_room, tmp_path / "a.dcm", "山田^Zoë", "Clear.")
    assert "print as boxes" in text
    assert "[U+5C71][U+7530] Zoë" in text
    assert "has no font" in caplog.text


def test_other_text_that_has_no_font_is_owned_up_to(bare_machine, toy_room, tmp_path):
    text = printed(toy_room, tmp_path / "a.dcm", "Doe^Jo", "右")
    assert "print as boxes" in text
    assert "U+" not in text


def test_european_names_need_no_font_of_the_machine(bare_machine, toy_room, tmp_path):
    text = printed(toy_room, tmp_path / "a.dcm", "Nguyễn^Παπάς^Жуков", "≥ 2 cm")
    assert "Nguyễn Παπάς Жуков" in text
    assert "boxes" not in text
