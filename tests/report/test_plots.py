import io
from dataclasses import replace

import matplotlib

from jaxga.report.plots import search_figure


def points(axes):
    return {line.get_label(): line.get_xydata().tolist() for line in axes.lines}


def test_the_search_figure_plots_the_result(evolution):
    style = dict(matplotlib.rcParams.copy().find_all("axes|font|figure|legend|lines|svg|text"))
    figure = search_figure(evolution)
    convergence, diversity, sizes = figure.axes
    assert points(convergence) == {
        "leader so far": [[1, 0.55], [2, 0.912]],
        "population mean": [[1, 0.5], [2, 0.7]],
    }
    assert points(diversity) == {"diversity": [[1, 2.5], [2, 1.5]]}
    assert points(sizes)["subsets"] == points(sizes)["best of its size"] == [[1, 0.55], [3, 0.912]]
    assert points(sizes)["selected"] == [[3, 0.912]]
    assert convergence.get_ylabel() == sizes.get_ylabel() == "search score (balanced accuracy)"
    figure.savefig(io.BytesIO(), format="png")  # A missing glyph would warn here.
    assert figure.canvas.manager is None
    assert all(matplotlib.rcParams[key] == value for key, value in style.items())


def test_an_exhaustive_search_has_one_panel(evolution):
    (axes,) = search_figure(replace(evolution, history=[])).axes
    assert axes.get_xlabel() == "columns in the subset"
