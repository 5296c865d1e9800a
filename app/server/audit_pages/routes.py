"""Where the pages and their report are served. Each imports its code when it is first asked for."""

from fastapi import FastAPI, Request
from pydantic import ValidationError
from starlette.responses import HTMLResponse, Response
from starlette.types import ASGIApp

from app.server.audit_pages import BuiltOnDemand
from app.server.commands.registry import Caller
from app.server.site import Site
from core.access.accounts import Role
from core.errors import explain_invalid


def add_audit_pages(app: FastAPI, served: Site) -> None:
    def log_page() -> ASGIApp:
        from app.server.audit_pages.log_page import LogPage

        return LogPage(served).app()

    def monitoring_page() -> ASGIApp:
        from app.server.audit_pages.monitoring_page import MonitoringPage

        return MonitoringPage(served).app()

    @app.get("/hilum/governance")
    def governance(request: Request, selection: str, reader: str = "") -> Response:
        from app.monitoring.report import governance_report
        from core.monitoring.period import Selection

        caller = Caller.of(served, request.state).admit(reader, Role.AUDITOR, deliberate=True)
        try:
            chosen = Selection.model_validate_json(selection)
        except ValidationError as error:
            raise explain_invalid("That period is not valid", error) from error
        report = governance_report(caller.room.log, caller.name, chosen, caller.room.model.catalogue, caller.reads)
        name = f"hilum-monitoring-{chosen.since}-to-{chosen.until}.html"
        return HTMLResponse(report, headers={"Content-Disposition": f'attachment; filename="{name}"'})

    app.mount("/audit", BuiltOnDemand(log_page))
    app.mount("/monitoring", BuiltOnDemand(monitoring_page))
