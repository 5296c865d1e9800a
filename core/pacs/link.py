"""Everything that one server does with a PACS, started and stopped together."""

from contextlib import ExitStack, suppress

from core.errors import HilumError
from core.pacs import reconciling
from core.pacs.arrivals import Arrivals
from core.pacs.catch_up import CatchUp
from core.pacs.fetching import Fetching
from core.pacs.outbox import queue_report
from core.pacs.peer import Peer, Unreachable
from core.pacs.reconciling import Reconciler
from core.pacs.remote import Remote
from core.pacs.retention import Retention
from core.pacs.sending import Sender
from core.pacs.settings import PacsAddress, PacsSettings
from core.reading.room import ReadingRoom
from core.workers import Step

_DAY_SECONDS = 86_400


def open_peer(settings: PacsSettings, address: PacsAddress) -> Peer:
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
        self.reconciler: Reconciler | None = None
        self.catch_up: CatchUp | None = None
        self.outbox: Sender | None = None
        self.retention: Retention | None = None
        queries = bool(settings.pacs) and settings.queries
        self.wants_priors = queries and bool(settings.priors)
        self._arrivals = Arrivals(room, self.wants_priors, wants_checks=queries)
        if not settings.pacs:
            return
        peer = open_peer(settings, settings.pacs)
        remote = Remote(peer, settings.pacs.url, room.log, self._arrivals, settings.timeout)
        if queries:
            self.reconciler = Reconciler(room, remote)
            self.fetching = Fetching(room, remote, self.reconciler, settings.priors)
            self.retention = Retention(room.archive, remote)
            room.archive.recall = self.retention.recall
        if settings.catch_up_days is not None:
            self.catch_up = CatchUp(room, remote, settings.catch_up_days)
        if settings.send_reports:
            self.outbox = Sender(room.archive, remote, self.reconciler)
            room.when_signed.append(queue_report)

    def listen(self) -> None:
        if self.settings.port is not None:
            from core.pacs.receiver import Receiver

            receiver = Receiver(self.settings, self._arrivals)
            self._running.callback(receiver.close)
            self.port = receiver.port

    def start(self) -> None:
        self.listen()
        services = {
            "priors": self.fetching if self.wants_priors else None,
            reconciling.WORKER: self.reconciler,
            "outbox": self.outbox,
        }
        for name, service in services.items():
            if service:
                service.jobs.resume()
                self._start_worker(name, service.work)
        if self.catch_up:
            self._start_worker("catch-up", self.catch_up.work)
        if (days := self.settings.keep_days) is not None:
            self._start_worker("retention", lambda: self._drop_idle(days), min(3600, max(1, days * _DAY_SECONDS / 4)))

    def _start_worker(self, name: str, step: Step, rest_seconds: float = 1) -> None:
        self._running.callback(self.room.workers.start(name, step, rest_seconds).stop)

    def _drop_idle(self, days: float) -> bool:
        with suppress(Unreachable):  # the PACS's outage is no fault of this server's
            return bool(self.retention and self.retention.drop_idle(days))
        return False

    def close(self) -> None:
        self._running.close()
