"""The manual's examples run, its links lead somewhere, and every option is documented."""

import inspect
import re
import shlex
import shutil
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import pandas as pd
import pytest
from typer.main import get_command
from typer.testing import CliRunner

import jaxga
from jaxga.cli.app import app
from jaxga.core.predictor import Predictor
from jaxga.options import AssessmentOptions
from jaxga.selectors.assessment import Assessment
from jaxga.selectors.trained import Trained

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "data" / "README.md", *sorted(ROOT.glob("docs/*.md"))]
PUBLIC = [getattr(jaxga, name) for name in jaxga.__all__]
RESULTS = [Assessment, Predictor, Trained]
METHODS = ("fit", "transform", "train", "predict", "predict_proba", "score", "save", "plot")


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


def test_every_flag_is_documented():
    flags = (ROOT / "docs" / "command-line.md").read_text("utf-8")
    for command in get_command(app).commands.values():
        for option in (p for p in command.params if p.param_type_name == "option"):
            assert any(flag in flags for flag in option.opts + option.secondary_opts), option.name


def entries(documented, section):
    """The names that a section of a numpydoc docstring gives both a type and a description."""
    text = inspect.cleandoc(documented.__doc__)
    body = re.search(rf"^{section}\n-+\n(.*?)(?=^[\w ]+\n---|\Z)", text, re.M | re.S)
    headings = re.findall(r"^(\w[\w, ]*) : .+\n    \S", body[1] if body else "", re.M)
    return [name for heading in headings for name in heading.split(", ")]


@pytest.mark.parametrize("public", PUBLIC + RESULTS, ids=lambda public: public.__name__)
def test_a_docstring_has_every_parameter_and_an_example(public):
    assert re.search(r"Examples\n *-+\n.*>>> ", public.__doc__, re.S)
    callables = [getattr(public, name) for name in METHODS if hasattr(public, name)]
    if public not in (*RESULTS, jaxga.JaxgaError, jaxga.UnusualRowsWarning):
        callables.append(public)
    for each in callables:
        parameters = [name for name in inspect.signature(each).parameters if name != "self"]
        assert entries(each, "Parameters") == parameters, each


@pytest.mark.parametrize("result", [Assessment, Trained])
def test_a_result_describes_its_attributes(result):
    properties = inspect.getmembers(result, lambda member: isinstance(member, property))
    names = {field.name for field in fields(result)} | dict(properties).keys()
    assert set(entries(result, "Attributes")) == {n for n in names if not n.startswith("_")}


@pytest.mark.parametrize(
    "selector",
    [
        jaxga.GeneticSelector("linear", refit=True),
        jaxga.CorrelationSelector(),
        jaxga.MagnitudeSelector(),
    ],
    ids=lambda selector: type(selector).__name__,
)
def test_a_selector_describes_its_fitted_attributes(selector, planted):
    X, y = planted()
    selector.fit(pd.DataFrame(X, columns=list("abcde")), y)
    fitted = {name for name in dir(selector) if re.fullmatch(r"[a-z]\w*_", name)}
    assert set(entries(selector, "Attributes")) == fitted


def test_assess_names_every_option_with_its_default():
    parameters = inspect.signature(jaxga.assess).parameters
    defaults = vars(AssessmentOptions())
    assert {name: parameters[name].default for name in defaults} == defaults


def test_python_may_strip_the_docstrings():
    script = "from jaxga.docstrings import documented; documented()(lambda X: X)"
    subprocess.run([sys.executable, "-OO", "-c", script], check=True)
