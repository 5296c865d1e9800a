"""Everything that one server does with a PACS, started and stopped together."""

from contextlib import ExitStack

from core.errors import HilumError
from core.pacs.arrivals import Arrivals
from core.pacs.fetching import Fetching
from core.pacs.outbox import Outbox, queue_report
from core.pacs.peer import Peer
from core.pacs.remote import Remote
from core.pacs.retention import Retention
from core.pacs.settings import PacsAddress, PacsSettings
from core.reading.room import ReadingRoom

_DAY_SECONDS = 86_400


def _peer(settings: PacsSettings, address: PacsAddress) -> Peer:
    """Each library is imported only by a site that uses it."""
    if address.title:
        from core.pacs.dimse import DimsePeer

        return DimsePeer(settings, address)
    from core.pacs.web import WebPeer

    return WebPeer(settings, address)


class PacsLink:
    def __init__(self, room: ReadingRoom, settings: PacsSettings) -> None:
        if room.demo:
            raise HilumError("A demo is never connected to a PACS.")
        settings.check()
        self.room, self.settings, self._running = room, settings, ExitStack()
        self.port: int | None = None
        self.fetching: Fetching | None = None
        self.outbox: Outbox | None = None
        self.retention: Retention | None = None
        self.wants_priors = bool(settings.pacs and settings.priors)
        self._arrivals = Arrivals(room, self.wants_priors)
        if settings.pacs:
            remote = Remote(_peer(settings, settings.pacs), settings.pacs.url, room.log, self._arrivals)
            self.fetching, self.retention = Fetching(room, remote, settings.priors), Retention(room.archive, remote)
            room.archive.recall = self.retention.recall
            if settings.send_reports:
                self.outbox = Outbox(room.archive, remote)
                room.when_signed.append(queue_report)

    def listen(self) -> None:
        if self.settings.port is not None:
            from core.pacs.receiver import Receiver

            receiver = Receiver(self.settings, self._arrivals)
            self._running.callback(receiver.close)
            self.port = receiver.port

    def start(self) -> None:
        self.listen()
        for name, service in {"priors": self.wants_priors and self.fetching, "outbox": self.outbox}.items():
            if service:
                service.jobs.resume()
                self._running.callback(self.room.workers.start(name, service.work).stop)
        if (retention := self.retention) and (days := self.settings.keep_days) is not None:
            rest = min(3600, max(1, days * _DAY_SECONDS / 4))
            worker = self.room.workers.start("retention", lambda: bool(retention.drop_idle(days)), rest)
            self._running.callback(worker.stop)

    def close(self) -> None:
        self._running.close()
