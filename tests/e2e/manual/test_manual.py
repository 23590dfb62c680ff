"""Runs the examples in docs/, each page on a scratch machine of its own.

A page starts with a master and the minions web1 and db1: see start_fleet in setup/common.sh. A page that assumes
anything else, such as a web server or further masters, has a script setup/PAGE.sh instead.
"""

import re
from pathlib import Path

import pytest
from keys import private_key, private_pem, public_pem
from lab import BUILD, PROJECT, TIMEOUT
from pages import Command, Shell, line_at, matches, read_examples

pytestmark = pytest.mark.once

SETUP = Path(__file__).parent / "setup"
WITHOUT_EXAMPLES = {"architecture", "differences", "performance"}
PAGES = sorted((PROJECT / "docs").glob("*.md"))
TOPICS = [page for page in PAGES if page.stem not in WITHOUT_EXAMPLES]
ENVIRONMENT = {
    "PATH": "/run/brine/bin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
    "HOME": "/root",
    "LANG": "C.UTF-8",
    "BUILD": str(BUILD),
    "PROJECT": str(PROJECT),
    "TIMEOUT": str(TIMEOUT),
}


def set_up(shell, page):
    for name in "master", "web1", "db1":
        shell.write(f"/run/keys/{name}.pem", private_pem(private_key(name)).decode())
        shell.write(f"/run/keys/{name}.pub", public_pem(private_key(name)))
    own = SETUP / f"{page.stem}.sh"
    shell.check((SETUP / "common.sh").read_text())
    shell.check(f"(set -e\ninstall_brine\n{own.read_text() if own.exists() else 'start_fleet'}\n)")
    if page.stem == "tutorial":  # It promises to need no root.
        shell.become("ann")
    if page.stem == "developing":  # Otherwise make would take the real build for its own.
        shell.check("unset BUILD; cd /run/tree")


@pytest.mark.parametrize("page", TOPICS, ids=lambda page: page.stem)
def test_the_examples_print_what_the_page_shows(machine, page):
    with Shell(machine, ENVIRONMENT) as shell:
        set_up(shell, page)
        for step in read_examples(page):
            shell.perform(page, step)


@pytest.mark.parametrize("page", TOPICS, ids=lambda page: page.stem)
def test_an_example_with_output_comes_before_the_first_table(page):
    text = page.read_text()
    shown = [step.line for step in read_examples(page) if isinstance(step, Command) and step.output]
    table = re.search(r"^\|", text, re.MULTILINE)
    assert shown and (not table or shown[0] < line_at(text, table.start()))


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, *sorted(PROJECT.glob("*.md"))], ids=lambda page: page.stem)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_the_security_page_names_tests_that_exist():
    rows = (PROJECT / "docs/security.md").read_text().partition("## The guards")[2]
    words = [word for cell in re.findall(r"\| (`[^|]*`) \|$", rows, re.MULTILINE) for word in re.findall(r"\w+", cell)]
    files = list((PROJECT / "tests/e2e").rglob("test_*.py"))
    names = " ".join(name for file in files for name in [file.stem, *re.findall(r"def (test_\w+)", file.read_text())])
    assert words and [word for word in words if word not in names] == []


@pytest.mark.parametrize(("shown", "printed", "expected"), [
    ("a\nb\n", "a  \nb", True),
    ("a\n", "a\nb\n", False),
    ("", "a\n", False),
    ("a.c\n", "abc\n", False),
    ("took ... ms\n", "took 1.5 ms\n", True),
    ("took ... ms\n", "took 1\n2 ms\n", False),
    ("a\n  ...\nd\n", "a\nb\nc\nd\n", True),
    ("a\n...\nd\n", "a\nb\nc\n", False),
])
def test_only_an_ellipsis_stands_for_other_text(shown, printed, expected):
    assert matches(shown, printed) == expected
