"""`hilum findings`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit

from app.cli.options import AsJson, ModelDir, out, printable, tell
from core.errors import HilumError
from core.folders import SHIPPED_MODEL

if TYPE_CHECKING:
    from core.findings import Finding
    from core.language.vocabulary import Vocabulary

_MOST_BYTES = 200_000
_MARKS = ((b"\xff\xfe", "utf-16"), (b"\xfe\xff", "utf-16"))


def _text_of(path: Path) -> str:
    """UTF-8, UTF-16 with its mark, or Windows-1252, as editors save them."""
    try:
        with path.open("rb") as file:
            raw = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise HilumError(f"{error.strerror}.") from error
    if len(raw) > _MOST_BYTES:
        raise HilumError(f"It is over {_MOST_BYTES:,} bytes, which is too long for one report.")
    try:
        text = raw.decode(next((name for mark, name in _MARKS if raw.startswith(mark)), "utf-8-sig"))
    except UnicodeDecodeError:
        text = raw.decode("cp1252", errors="replace")
    if "\0" in text or text.startswith(("%PDF", "{\\rtf")):
        raise HilumError("It is not plain text.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _record(vocabulary: "Vocabulary", finding: "Finding") -> dict[str, Any]:
    return {"id": finding.id, "state": finding.state, "critical": vocabulary.is_critical(finding), **finding.attributes}


def findings(
    paths: Annotated[list[Path], Argument(metavar="FILE...", help="Reports as plain text, one to a file.")],
    as_json: AsJson = False,
    model: ModelDir = SHIPPED_MODEL,
) -> None:
    """List the findings that reports state, and the sentences that were not understood."""
    from core.language.drafting import label
    from core.language.parsing import parse_report
    from core.language.vocabulary import Vocabulary
    from core.model.bundle import read_description

    vocabulary, failed = Vocabulary(read_description(model).catalogue), False
    for path in paths:
        error = {}
        try:
            text = _text_of(path)
        except HilumError as problem:
            tell(f"Error: {path}: {problem}")
            text, error, failed = "", {"error": str(problem)}, True
        report = parse_report(vocabulary, text)
        found = vocabulary.findings(report.findings)
        unread = [report.words(sentence) for sentence in report.sentences if sentence.doubts]
        if as_json:
            records = [_record(vocabulary, each) for each in vocabulary.with_implied(found)]
            print(json.dumps({"file": str(path), "findings": records, "not_understood": unread, **error}), flush=True)
        elif not error:
            lines = [
                label(vocabulary, each) + (" (critical)" if vocabulary.is_critical(each) else "") for each in found
            ]
            lines += [f"Not understood: {words}" for words in unread]
            out.print(printable("\n  ".join([str(path), *(lines or ["Nothing is stated."])])), soft_wrap=True)
    raise Exit(1 if failed else 0)
