"""The fonts of the PDF are the machine's own, behind which stand the few that Typst carries."""

from functools import cache, lru_cache

import typst

from core.failures import log_problem

# PDF/A forbids the box that stands for a missing letter, so Typst refuses exactly the text that would show one.
_PROBE = b"#sys.inputs.text"
_REFUSAL = "could not be displayed"


@cache
def fonts() -> typst.Fonts:
    return typst.Fonts()


@lru_cache(maxsize=1024)
def _can_print(letters: str) -> bool:
    try:
        typst.compile(_PROBE, font_paths=fonts(), sys_inputs={"text": letters}, pdf_standards="a-2b", timestamp=0)
    except typst.TypstError as error:
        return _REFUSAL not in error.diagnostic
    return True


def _prints_whole(text: str) -> bool:
    letters = sorted(letter for letter in set(text) if not letter.isascii())
    return not letters or _can_print(" ".join(letters))


def missing_font_notice(name: str, text: str) -> str:
    """What a report must say if some of its `text` would print as boxes, or nothing.

    If the patient's `name` is affected, the notice spells it with code points in place of those letters.
    """
    if _prints_whole(name + text):
        return ""
    log_problem("A PDF report has letters for which this machine has no font. Install the Noto fonts, and restart.")
    notice = "The server has no font for some letters of this report, so they print as boxes. The DICOM SR has them."
    if _prints_whole(name):
        return notice
    spelled = "".join(letter if _prints_whole(letter) else f"[U+{ord(letter):04X}]" for letter in name)
    return f"{notice} The patient's name, with the Unicode number of each such letter, is: {spelled}"
