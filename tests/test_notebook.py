"""The Colab notebook, on the CPU and in a small setting."""

import json
import os
import subprocess
from importlib import metadata
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

NOTEBOOK = Path(__file__).parents[1] / "notebooks" / "colab.ipynb"
SMALL = "\nEPOCHS, POPULATION, GENERATIONS, OUTER_FOLDS = 5, 8, 2, 2"


def test_the_notebook_runs_from_top_to_bottom(tmp_path):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    cells = {cell.id: cell for cell in notebook.cells}
    cells["settings"].source += SMALL
    # Colab's way to show figures, whatever the tests around this one have chosen.
    environment = {name: value for name, value in os.environ.items() if name != "MPLBACKEND"}
    environment |= {"JAX_PLATFORMS": "cpu", "IPYTHONDIR": str(tmp_path)}
    nbclient.NotebookClient(notebook, timeout=600).execute(env=environment, cwd=tmp_path)

    def printed(name):
        return "".join(output.get("text", "") for output in cells[name].outputs)

    assert "x cpu" in printed("device")
    assert "1,023 networks x 5 epochs" in printed("job")
    assert "times as long" in printed("sequential")
    assert "held" in printed("assess").lower()
    assert "RGB_2, RGB_4" in printed("module")
    assert printed("population").count("Without") == 11
    for name in ("plot", "search"):
        assert sum("image/png" in output.get("data", ()) for output in cells[name].outputs) == 1


def test_it_installs_from_the_given_source_and_keeps_the_runtimes_jax(monkeypatch):
    def version(name):
        if name == "jaxga-select":
            raise metadata.PackageNotFoundError(name)
        return "0.7"

    def pip(command, **how):
        commands.append(command)
        return subprocess.CompletedProcess(command, "./newer" in command, "", "a conflict")

    commands = []
    monkeypatch.setattr(metadata, "version", version)
    monkeypatch.setattr(subprocess, "run", pip)
    cells = json.loads(NOTEBOOK.read_text())["cells"]
    (install,) = ("".join(cell["source"]) for cell in cells if cell["id"] == "install")
    for source in ("", "jaxga"):
        with pytest.raises(ValueError, match="Set SOURCE"):
            exec(install, {"SOURCE": source})
    exec(install, {"SOURCE": "./checkout"})
    expected = ["pip", "install", "--quiet", "./checkout", "jax==0.7", "jaxlib==0.7"]
    assert [command[2:] for command in commands] == [expected]
    with pytest.raises(RuntimeError, match=r"(?s)this runtime's jax==0\.7.*a conflict"):
        exec(install, {"SOURCE": "./newer"})
