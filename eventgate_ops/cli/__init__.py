"""The `eventgate` command. A command's module is imported only when it is used."""

import importlib
import os
import sys
from collections.abc import Sequence
from typing import Any

import click

from eventgate import __version__
from eventgate.support import interrupts, native
from eventgate.support.errors import InvalidInput
from eventgate_ops.cli.text_arguments import require_utf8
from eventgate_ops.render.text import one_line

# name: `module:function` in this package
COMMANDS = {
    "check": "check:check",
    "run": "run:run",
    "stream": "stream:stream",
    "generate": "generate:generate",
    "setup": "setup:setup",
    "doctor": "doctor:doctor",
    "status": "status:status",
    "health": "health:health",
    "rejections": "rejections:rejections",
    "evidence": "evidence:evidence",
    "report": "report:report",
    "console": "console:console",
    "replay": "replay:replay",
    "discard": "discard:discard",
    "erase": "erase:erase",
    "verify": "verify:verify",
    "audit": "audit:audit",
    "recover": "recover:recover",
    "settle": "settle:settle",
    "publish": "publish:publish",
    "runs": "runs:runs",
    "reconcile": "reconcile:reconcile",
    "drift": "drift:drift",
    "migrate": "migrate:migrate",
}
CONTRACT_COMMANDS = {
    "test": "contract_test:test",
    "infer": "contract_infer:infer",
    "import": "contract_import:import_",
    "export": "contract_export:export",
    "diff": "contract_diff:diff",
    "sql": "contract_sql:sql",
}


class LazyGroup(click.Group):
    def __init__(self, *args: Any, modules: dict[str, str], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.modules = modules

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self.modules, *self.commands]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.modules:
            return super().get_command(ctx, cmd_name)
        module, _, function = self.modules[cmd_name].partition(":")
        return require_utf8(getattr(importlib.import_module(f"{__name__}.{module}"), function))


@click.group(cls=LazyGroup, modules=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, message=f"eventgate, version %(version)s\nJSON reader: {native.description()}")
def cli() -> None:
    """A quality gate for business events: every record is accepted, a duplicate, or rejected with its reasons.

    Exit status: 0 done, 1 the answer is no, 2 bad input or usage, 3 the run failed.

    \b
    Example:
      eventgate run payments.jsonl && eventgate status
    """


@cli.group(cls=LazyGroup, modules=CONTRACT_COMMANDS)
def contract() -> None:
    """Write, test and compare contracts.

    \b
    Example:
      eventgate contract infer orders.csv
    """


def main(args: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status. EVENTGATE_DEBUG=1 shows the traceback of a failure."""
    try:
        with interrupts.watching():
            return cli.main(args, "eventgate", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message(), err=True)
        return 2
    except click.ClickException as error:
        return _fail(2, f"invalid input: {error.format_message()}")
    except InvalidInput as error:
        return _fail(2, f"invalid input: {error}")
    except (click.Abort, KeyboardInterrupt):
        return _fail(130, "interrupted")
    except Exception as error:
        if os.environ.get("EVENTGATE_DEBUG"):
            raise
        return _fail(3, f"run failed: {error or type(error).__name__}")


def _fail(status: int, message: str) -> int:
    print(one_line(message), file=sys.stderr)
    return status
