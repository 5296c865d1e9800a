"""The words of a signed report, in the order in which the page, the PDF and the SR give them."""

from collections.abc import Mapping
from datetime import datetime
from enum import StrEnum

from core.audit.details import Addendum, Signature
from core.audit.events import Event


class Section(StrEnum):
    INDICATION = "indication"
    TECHNIQUE = "technique"
    COMPARISON = "comparison"
    FINDINGS = "findings"
    IMPRESSION = "impression"
    RECOMMENDATION = "recommendation"


def overruled_notice(refusals: Mapping[str, str]) -> str:
    """What stands beside every result that rests on a refused film."""
    if not refusals:
        return ""
    causes = "; ".join(dict.fromkeys(refusals.values()))
    return f"The reader had the model read a film that it had refused ({causes}). Its result is not validated."


def _critical_result(event: Event[Signature] | Event[Addendum]) -> str:
    signed = event.detail
    if not signed.critical:
        return ""
    found = "; ".join(signed.critical)
    if signed.told_at is None:
        return f"{found}. Nobody had been told when this report was signed."
    # The name goes last, because digits after a right-to-left name are laid out in the wrong order.
    return f"{found}. Told on {datetime.fromisoformat(signed.told_at):%Y-%m-%d %H:%M %Z} to {event.text['told']}."


def addendum_text(event: Event[Addendum]) -> str:
    critical = _critical_result(event)
    return event.text["addendum"] + (f"\nCritical result: {critical}" if critical else "")


def signed_sections(signature: Event[Signature]) -> list[tuple[str, str]]:
    """Headings with their text. Empty sections are left out, and an older reading has an impression alone."""
    parts = {section.capitalize(): signature.text.get(section, "") for section in Section}
    parts["Critical result"] = _critical_result(signature)
    if earlier := signature.detail.follows:
        readers = " and ".join(f"{each.reader} ({each.time[:16].replace('T', ' ')} UTC)" for each in earlier)
        parts["Second report"] = f"This study was already reported by {readers}."
    return [(heading, text) for heading, text in parts.items() if text]
