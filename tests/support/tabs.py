"""A reader's tab without the network: the page's commands, straight to the server's one entry point."""

import json
import time

from app.server.commands import answer
from app.server.commands.registry import COMMANDS, Caller
from core.access.accounts import Role
from core.access.logins import Login, Logins


class Served:
    """A server with no PACS, and nothing to open at its start."""

    pacs = first_study = None
    start_problems = ()


class Tab:
    """Fills in the open study and the revision that the tab last saw."""

    def __init__(self, room, study=None, reader="ann", roles=Role):
        self.caller = Caller(
            Served(), room, Login("", reader, frozenset(roles), time.time()), Logins(room.log, "", 10**6)
        )
        self.reading, self.turn = {}, 0
        if study:
            self.do("open", study=study)

    def ask(self, name, /, **arguments):
        shown = {key: self.reading[key] for key in ("study", "revision") if key in self.reading}
        arguments = {key: shown[key] for key in shown if key in COMMANDS[name].request.model_fields} | arguments
        return json.loads(answer(self.caller, {"command": name, "reader": self.caller.name, "arguments": arguments}))

    def do(self, name, /, **arguments):
        reply = self.ask(name, **arguments)
        assert "error" not in reply, reply
        self.reading = reply["result"].get("reading") or self.reading
        return reply["result"]

    def refusal(self, name, /, **arguments):
        return self.ask(name, **arguments)["error"]["message"]

    @property
    def films(self):
        return [film["sha256"] for film in self.reading["films"]]

    @property
    def texts(self):
        return {name: section["text"] for name, section in self.reading["sections"].items()}

    @property
    def found(self):
        """The findings that are not denials."""
        return [each["label"] for each in self.reading["findings"] if each["finding"]["state"] != "absent"]

    def finding(self, label):
        return next(each["finding"] for each in self.reading["findings"] if each["label"] == label)

    @property
    def report(self):
        return {line["name"]: line["value"] for line in self.reading["report"]}

    def type(self, section, text):
        box, self.turn = self.reading["sections"][section], self.turn + 1
        typed = {"text": text, "revision": box["revision"], "lines": box["lines"]}
        self.do("save_draft", section=section, tab=f"tab{id(self)}", turn=self.turn, **typed)

    def append(self, section, words):
        self.type(section, f"{self.texts[section]}\n{words}".lstrip("\n"))

    def signing(self, **changed):
        """What is in the boxes."""
        boxes = {
            name: {key: box[key] for key in ("text", "revision")} for name, box in self.reading["sections"].items()
        }
        impression = boxes.pop("impression")
        asked = {"text": impression["text"], "draft_revision": impression["revision"], "sections": boxes}
        return asked | {"films": self.films} | changed

    def rows(self, **listing):
        return {row["label"]: row for row in self.do("worklist", **listing)["rows"]}
