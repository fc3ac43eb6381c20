"""The manual against the product. `python -m tests.test_docs` writes the command reference."""

import re
import shlex
from pathlib import Path

import click
import pytest

from eventgate.loading import parse_contract
from eventgate_ops.cli import cli

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = ROOT / "docs/commands.md"


def contexts(context=None):
    context = context or click.Context(cli, info_name="eventgate", terminal_width=110, **cli.context_settings)
    yield context
    if isinstance(context.command, click.Group):
        for name in context.command.list_commands(context):
            yield from contexts(click.Context(context.command.get_command(context, name), context, name))


def reference():
    sections = [f"## {one.command_path}\n\n```text\n{one.get_help()}\n```\n" for one in contexts()]
    return "\n".join(["# Commands\n\nThis is each command's `--help`.\n", *sections])


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def test_the_reference_is_current():
    assert REFERENCE.read_text() == reference(), "run `python -m tests.test_docs`"


def test_each_command_has_an_example_and_json_and_is_in_the_manual():
    manual = "".join(page.read_text() for page in PAGES if page != REFERENCE)
    for context in contexts():
        assert "Example:" in context.get_help(), context.command_path
        if not isinstance(context.command, click.Group):
            assert "--json" in context.get_help() and context.command_path.removeprefix("eventgate ") in manual


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_shown_have_the_flags_shown_and_links_lead_somewhere(page):
    known = {one.command_path: one.command for one in contexts()}
    shown = "".join(blocks(page, "sh")).replace("\\\n", " ")
    for line in re.findall(r"(?:^|\| )(eventgate [^|>#\n]*)", shown, re.MULTILINE):
        words = shlex.split(line)
        command = known.get(" ".join(words[:3])) or known[" ".join(words[:2])]
        flags = {name for parameter in command.params for name in parameter.opts}
        assert {word for word in words if word.startswith("--")} <= flags, line
    for target, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]+))?\)", page.read_text()):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", ["README.md", "docs/beam.md", "docs/python.md"])
def test_the_example_tests_pass(page):
    (source,) = (block for block in blocks(ROOT / page, "python") if "def test_" in block)
    names = {}
    exec(source, names)
    (example,) = (value for name, value in names.items() if name.startswith("test_"))
    example()


@pytest.mark.parametrize("page", ["variants.md", "change-feeds.md", "personal-data.md"])
def test_a_guides_contract_loads(page):
    assert parse_contract(blocks(ROOT / "docs" / page, "yaml")[0]).version == 1


def test_the_readmes_own_file_walk_works(eventgate, tmp_path):
    (tmp_path / "orders.csv").write_text("order_id,amount,placed\nO-1,12.50,2026-01-30\nO-2,7.00,2026-01-31\n")
    lines = re.findall(r"^eventgate (?!console)([^#\n]*)", "".join(blocks(PAGES[0], "sh")), re.MULTILINE)
    assert [eventgate(*shlex.split(line)).status for line in lines] == [0] * 4
    assert eventgate("status", "--store", "orders.duckdb", "--json").json["acceptedEvents"] == 2


if __name__ == "__main__":
    REFERENCE.write_text(reference())
