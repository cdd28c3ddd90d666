"""The command line. One module a command: parse, wire, print. Each imports what it needs only when it runs."""

import gc
import os
import sys
import threading
import traceback
from typing import Annotated, NoReturn

import typer

from auditor import __version__
from auditor.cli import demo, lint, recycle, run, snapshot, state, verify
from auditor.cli.terminal import complain
from auditor.model.errors import AuditorError

app = typer.Typer(
    name="auditor",
    no_args_is_help=True,
    pretty_exceptions_enable=False,  # they would show local variables, and so Secrets
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (
    *(verify.verify, run.run, snapshot.snapshot),
    *(state.events, state.status, state.acknowledge, state.rebaseline),
    *(lint.lint, lint.schema, recycle.recycle, demo.demo),
):
    app.command()(command)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"auditor {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Audits a Kubernetes cluster against git, and tells remediation from shortcuts.

    \b
    Exit status: 0 pass; 1 something was seen to be wrong;
    2 something could not be read, or the call was wrong.

    \b
    Examples:
      auditor verify --repo .
      auditor run --repo . --state ./state
      auditor demo
    """


def main() -> None:
    gc.disable()  # a short run frees little, and collecting would take a third of its time
    # A process that has lost a thread would look alive, and see nothing.
    threading.excepthook = lambda failure: _crash(failure.exc_value or Exception())
    try:
        app()
    except AuditorError as error:
        for line in error.args:
            complain(line)
        sys.exit(2)
    except Exception as error:
        _crash(error)
    finally:
        gc.freeze()  # spares the collection at exit


def _crash(error: BaseException) -> NoReturn:
    """Python's status 1 would be a verdict, and the exception's text could hold a Secret."""
    places = [f"{frame.filename}:{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__)]
    complain(f"internal error: {type(error).__name__} at {' < '.join(places[:-4:-1])}; please report it")
    if os.environ.get("AUDITOR_DEBUG"):
        traceback.print_exception(error)
    os._exit(2)
