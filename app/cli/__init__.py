"""The `hilum` command."""

import sys

import typer

from app.cli import audit, backup, build, cases, findings, pacs, predict, serve, site_model, users
from app.cli.options import tell
from core.errors import HilumError

cli = typer.Typer(
    help="Read chest radiographs with a model whose reasoning you can correct. Without a command, runs `serve`.\n\n"
    "Research software, not a medical device.",
    add_completion=False,
    pretty_exceptions_enable=False,
)
_COMMANDS = (
    serve.serve,
    serve.demo,
    predict.predict,
    predict.model,
    findings.findings,
    site_model.adapt,
    site_model.switch_model,
    backup.backup,
    backup.restore,
    backup.recover,
    build.prepare,
    build.train,
    build.evaluate,
    build.concepts,
    build.download,
)
_GROUPS = {"audit": audit.cli, "cases": cases.cli, "pacs": pacs.cli, "user": users.cli}
_FIRST_WORDS = {"--help", *_GROUPS, *(command.__name__.replace("_", "-") for command in _COMMANDS)}
for _command in _COMMANDS:
    cli.command()(_command)
for _name, _group in _GROUPS.items():
    cli.add_typer(_group, name=_name)


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if not arguments or arguments[0] not in _FIRST_WORDS:
        arguments = ["serve", *arguments]
    try:
        cli(arguments, prog_name="hilum")
    except HilumError as error:
        tell(f"Error: {error}")
        sys.exit(1)
    except OSError as error:
        tell(f"Error: {error.strerror or error}{f': {error.filename}' if error.filename else ''}")
        sys.exit(1)
