"""Writes docs/commands.md from the commands' own help."""

from pathlib import Path

from typer.testing import CliRunner

from kbstore.cli.main import MODULES, app

INTRODUCTION = """# Commands

This page is made from `--help` by `python tests/command_reference.py`.

Results go to standard output; progress and warnings go to standard error. The exit status is 0, 1 for a failure, and 2
for a wrong call. `--json` prints JSON Lines for rows, and otherwise one object. Without it, rows are a table on a
terminal and CSV in a pipe. There, control characters are written as escapes, and a cell that a spreadsheet would run as
a formula gets an apostrophe in front; JSON is verbatim.
"""


def help_of(*command):
    return CliRunner().invoke(app, [*command, "--help"], prog_name="kb", terminal_width=110).output


def reference():
    page = f"{INTRODUCTION}\n```text\n{help_of()}```\n"
    for name in [*(name for names in MODULES.values() for name in names), "token add", "token list", "token remove"]:
        page += f"\n## kb {name}\n\n```text\n{help_of(*name.split())}```\n"
    return page


if __name__ == "__main__":
    (Path(__file__).parent.parent / "docs" / "commands.md").write_text(reference(), encoding="utf-8")
