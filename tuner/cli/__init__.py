"""The command line: arguments and printing, nothing else."""

import gc
import logging
import signal
import sys
import warnings
from typing import Any

import typer

from tuner.cli import commands, terminal
from tuner.errors import InputError

app = typer.Typer(
    help="Hyperparameter search with an adaptive genetic algorithm and a fast kernel SVM.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
for command in (
    commands.search,
    commands.predict,
    commands.compare,
    commands.report,
    commands.spaces,
):
    app.command()(command)


def main() -> None:
    # Imports make many lasting objects, which the collector would go through again and again.
    gc.set_threshold(50_000, 10, 20)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    warnings.showwarning = _show_warning
    warnings.filterwarnings("ignore", "The number of unique classes")  # the readers judge that
    for name in ("client", "core", "comm", "comm.tcp", "batched"):  # we report a lost scheduler
        logging.getLogger(f"distributed.{name}").disabled = True
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    if not sys.stdout.isatty():  # a file gets what --out would, whatever the code page
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace", newline="")  # type: ignore[union-attr]
    status = run(sys.argv[1:] or ["--help"])
    gc.freeze()  # and once more as Python exits
    sys.exit(status)


def run(arguments: list[str]) -> int:
    """Carry out a command, and return its exit status."""
    try:
        return int(app(arguments, prog_name="tuner", standalone_mode=False) or 0)
    except InputError as error:
        message = str(error)
    except MemoryError:
        message = "out of memory: use fewer rows, features or jobs"
    except (KeyboardInterrupt, typer.Abort):
        return terminal.INTERRUPTED
    except Exception as error:
        if not hasattr(error, "format_message"):  # as Typer's usage errors have
            raise
        message = error.format_message()
    terminal.notice(f"error: {message}")
    return 2


def _show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    terminal.warn_once(" ".join(str(message).split()))
