"""The manual's examples run, its links lead somewhere, and it names every option."""

import re
import shlex
import shutil
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from jaxga import GeneticSelector
from jaxga.cli.app import app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "data" / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


@pytest.mark.parametrize(
    "page", [p for p in PAGES if blocks(p, "(?:python|console)")], ids=lambda page: page.name
)
@pytest.mark.usefixtures("rank_promotion")
@pytest.mark.slow
def test_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    names = {"__name__": "__main__"}
    for language, block in re.findall(
        r"^```(python|console)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S
    ):
        if language == "python":
            exec(block, names)
        for line, shown in re.findall(r"^\$ jaxga (.*)\n((?:[^$].*\n|\n)*)", block, re.M):
            done = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
            assert done.exit_code == 0, done.output
            # Scores differ a little between machines. The columns must not.
            for claim in re.findall(r"^Selected.*", shown, re.M):
                assert claim in done.stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: f"{page.parent.name}/{page.name}")
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings]


def test_every_option_is_documented():
    flags = (ROOT / "docs" / "command-line.md").read_text("utf-8")
    for command in get_command(app).commands.values():
        for option in (p for p in command.params if p.param_type_name == "option"):
            assert any(flag in flags for flag in option.opts + option.secondary_opts), option.name
    parameters = (ROOT / "docs" / "python.md").read_text("utf-8")
    assert [name for name in GeneticSelector().get_params() if f"`{name}`" not in parameters] == []
