"""The manual is run: each page's `sh`, `console` and `python` blocks, in order, in a folder of its own."""

import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import forked_kb
import pytest
from command_reference import reference
from support import EXAMPLES, KB, ROOT, slow_except

import kbstore

README = ROOT / "README.md"
PAGES = [README, *sorted((ROOT / "docs").glob("*.md"))]
NOT_RUN = re.compile(r"^(?:.*\b(?:pip|pytest|benchmarks)\b|git |cd |\.ci/).*$", re.MULTILINE)

# A transcript is run on a terminal. Times vary from run to run, and last digits from machine to machine.
RUNNER = r"""
import os, pty, re, subprocess
def sh(script):
    subprocess.run(["bash", "-ec", script], check=True, stdin=subprocess.DEVNULL)
def console(command, expected):
    ours, theirs = pty.openpty()
    subprocess.run(["bash", "-ec", command], check=True, stdout=theirs)
    os.write(theirs, b"\0")
    shown = b""
    while not shown.endswith(b"\0"):
        shown += os.read(ours, 65536)
    plain = lambda text: re.sub(r"\d{4}-[\d:\- ]{14}Z|(?<=\d\.)\d+", "", text).split()
    assert plain(shown[:-1].decode()) == plain(expected), shown.decode()
"""


def blocks(page):
    return re.findall(r"^```(sh|console|python)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


@pytest.fixture(scope="module")
def quick_kb():
    with forked_kb.installed() as folder:
        yield folder


@pytest.mark.parametrize(
    "page", slow_except(filter(blocks, PAGES), README, ROOT / "docs" / "api.md"), ids=lambda page: page.name
)
def test_the_commands_and_code_on_a_page_run(page, quick_kb):
    program = RUNNER
    for language, code in blocks(page):
        if language == "console":
            steps = (step.split("\n", 1) for step in re.split(r"^\$ ", code, flags=re.MULTILINE)[1:])
            program += "".join(f"console({command!r}, {shown!r})\n" for command, shown in steps)
        else:
            program += (
                code if language == "python" else f"sh({NOT_RUN.sub('', code).replace('uv run --no-dev ', '')!r})\n"
            )
    shutil.copytree(EXAMPLES, "examples")
    folders = [str(Path(KB).parent), os.environ["PATH"]]
    if page != README:  # The README is run with the installed program.
        folders.insert(0, quick_kb)
    environment = os.environ | {"PATH": os.pathsep.join(folders)}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True, check=False)
    if lacking := re.search(r"No module named '(fastapi|rapidfuzz)'", done.stderr):
        pytest.skip(f"This page needs {lacking[1]}")
    assert done.returncode == 0, done.stderr


def test_the_command_reference_is_what_help_prints():
    advice = "Run: python tests/command_reference.py"
    assert (ROOT / "docs" / "commands.md").read_text(encoding="utf-8") == reference(), advice


def test_the_api_page_names_every_public_method():
    page = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    names = [name for kind in (kbstore.Store, kbstore.Model) for name, _ in inspect.getmembers(kind) if name[0] != "_"]
    assert [name for name in names if f"`{name}" not in page] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_lead_somewhere_and_the_readme_lists_every_page():
    for page in [*PAGES, ROOT / "CHANGELOG.md"]:
        prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
        for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
            linked = page.parent / target if target else page
            assert linked.exists(), (page.name, target)
            assert not anchor or anchor in anchors(linked), (page.name, target, anchor)
    readme = README.read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_example_learner_is_under_fifty_lines():
    assert blocks(ROOT / "docs" / "extending.md")[0][1].count("\n") < 50
