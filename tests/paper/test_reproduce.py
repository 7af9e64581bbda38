import json
from dataclasses import replace
from itertools import combinations, groupby

import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from jaxga.assessment.permutation import shuffle_target
from jaxga.assessment.plan import plan_splits
from jaxga.core.setup import Connections, open_run
from jaxga.errors import JaxgaError
from jaxga.options import ModelOptions, ReproduceOptions, SplitOptions
from jaxga.paper import published, searches
from jaxga.paper import reproduce as paper
from jaxga.paper.fits import accuracies, all_columns
from jaxga.paper.projection import project
from jaxga.paper.protocol import PAPER
from jaxga.report.files import write_files
from jaxga.report.text import summary
from jaxga.resampling.seeds import stream
from jaxga.tables.read import Table
from jaxga.tables.roles import assign_roles
from jaxga.tables.synthetic import synthetic_table

NAMES = ["<script>", "=1+1", "温度"]
RNG = np.random.default_rng(0)
X = RNG.normal(size=(90, 3)) * [1, 30, 1]
Y = (X[:, 0] + 0.7 * RNG.normal(size=90) > 0).astype(int)
FRAME = pd.DataFrame(X, columns=NAMES).assign(
    subject=np.arange(90) // 10, label=np.array(["$a$", "冷"])[Y]
)
ROLES = assign_roles(Table(FRAME))
DATASET = ROLES.dataset
SUBSETS = [list(chosen) for size in (1, 2, 3) for chosen in combinations(range(3), size)]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    """Every experiment, with fewer repeats and generations."""
    options = ReproduceOptions(epochs=400, checkpoint=tmp_path_factory.mktemp("run") / "scores")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(published, "REPEATS", 3)
        patch.setattr(searches, "SHUFFLES", 2)
        patch.setattr(searches, "OUTER_FOLDS", 3)
        evolve = searches.evolve

        def short(opened, dataset, options, assessment):
            options = replace(
                options, generations=options.generations and options.generations // 25
            )
            return evolve(opened, dataset, options, assessment)

        patch.setattr(searches, "evolve", short)
        yield lambda *connections: paper.reproduce(DATASET, options, *connections)


@pytest.fixture(scope="module")
def progress():
    return []


@pytest.fixture(scope="module")
def result(run, progress):
    return run(Connections(progress.append))


@pytest.fixture(scope="module")
def opened():
    with open_run(DATASET, ModelOptions(epochs=400), PAPER) as opened:
        yield opened


def split_of(opened, dataset=DATASET):
    fold = all_columns(opened, dataset)[0]
    return fold.view.rows[fold.train.at], fold.view.rows[fold.test.at]


def svc_scores(train, test, columns=(0, 1, 2), y=Y, scale=True):
    x = X[:, columns]
    model = make_pipeline(*[StandardScaler()] * scale, SVC(gamma="auto")).fit(x[train], y[train])
    return model.score(x[train], y[train]), model.score(x[test], y[test])


def test_table_3_has_both_topologies_under_both_validations(result):
    assert [(fit.model, fit.validation, fit.paper.test) for fit in result.topologies] == [
        ("3-18-16-8-2", "70/30", 0.535),
        ("3-18-16-8-2", "5-fold", 0.521),
        ("3-10-6-2", "70/30", 0.512),
        ("3-10-6-2", "5-fold", 0.497),
    ]
    assert all(0.6 < fit.ours.test < fit.ours.training for fit in result.topologies)


def test_table_4_agrees_with_scikit_learn(result, opened):
    train, test = split_of(opened)
    assert (len(train), len(test)) == (63, 27)
    for fit, scale in zip(result.baselines, (True, False), strict=False):
        expected = svc_scores(train, test, scale=scale)
        assert (fit.ours.training, fit.ours.test) == pytest.approx(expected)
    assert result.baselines[2].ours.test == pytest.approx(result.genetic[0].baseline)


def test_both_accuracies_are_those_of_one_network(opened):
    fold, job = all_columns(opened, DATASET)
    right = (
        opened.model.refit(fold, np.arange(3), job.seed[0], 0)
        .outputs(fold.view.x[:3].T)[0]
        .argmax(axis=0)
        == Y
    )
    expected = [right[rows].mean() for rows in split_of(opened)]
    assert accuracies(opened, [fold], job)[0] == pytest.approx(expected)


def test_the_rankings_and_what_dropping_costs(result, opened):
    correlation = np.corrcoef(X.T, Y)[3, :3]
    order = np.argsort(abs(correlation))
    assert [entry.feature for entry in result.correlation.ranking] == [NAMES[i] for i in order]
    assert [e.score for e in result.correlation.ranking] == pytest.approx(correlation[order], 1e-4)
    assert [step.score for step in result.correlation.ablations["svm"]] == pytest.approx(
        [svc_scores(*split_of(opened), order[count:])[1] for count in range(3)]
    )
    assert sum(entry.score for entry in result.magnitude.ranking) == pytest.approx(18, 1e-5)
    assert sum(result.magnitude.paper.values()) == pytest.approx(18, abs=0.01)


def test_every_setting_runs_and_finds_the_best_of_seven_subsets(result, opened):
    assert [run.paper for run in result.genetic] == list(published.TABLES_7_AND_8)
    assert [len(run.best_scores) for run in result.genetic] == [3, 4, 4, 4, 3, 4, 4, 4]
    scores = [svc_scores(*split_of(opened), subset)[1] for subset in SUBSETS]
    for run in result.genetic[5:]:
        assert (run.search_score, run.baseline) == pytest.approx((max(scores), scores[-1]))
    timed = [timing for timing in result.timings if timing.method.startswith("GA, ")]
    assert [(timing.jobs_trained, timing.jobs_reused >= 7) for timing in timed] == [(0, True)] * 8


def test_the_shuffled_search_agrees_with_scikit_learn(result, opened):
    shuffled = shuffle_target(DATASET, stream(opened.seed, "shuffle", 1))[0]
    split = split_of(opened, shuffled)
    scores = [svc_scores(*split, subset, shuffled.target)[1] for subset in SUBSETS]
    control = result.controls.runs[-1]
    assert control.shuffled_search_scores[1] == pytest.approx(max(scores))
    assert control.shuffled_baselines[1] == pytest.approx(scores[-1])


def test_winners_are_judged_on_groups_that_their_search_never_saw(result, opened):
    splits = plan_splits(
        opened.resampler, opened.model.metric, DATASET, SplitOptions(outer_folds=3)
    ).splits
    for fold, (train, test) in zip(result.controls.runs[-1].held_out.folds, splits, strict=True):
        assert not set(train // 10) & set(test // 10)
        columns = [NAMES.index(name) for name in fold.columns]
        assert fold.selected == pytest.approx(svc_scores(train, test, columns)[1])


def test_the_projection_is_of_standardised_rows(result):
    expected = PCA(2).fit_transform(StandardScaler().fit_transform(X))
    np.testing.assert_allclose(np.abs(result.projection.pca), abs(expected), atol=1e-4)
    assert np.shape(result.projection.tsne) == (90, 2)
    assert result.projection.labels == Y.tolist()


def test_a_table_of_one_column_can_be_projected():
    single = assign_roles(Table(FRAME.iloc[:12, [0, -1]])).dataset
    assert np.isfinite(project(single, 0).tsne).all()


def test_a_second_run_trains_nothing(run, result):
    again = run()
    assert again.provenance.jobs_trained == 0 < result.provenance.jobs_trained
    assert replace(again, timings=result.timings, provenance=result.provenance) == result


def test_progress_names_each_experiment_and_only_advances(result, progress):
    progress = [news for news in progress if news.stage != "compiling"]
    stages = [(stage, [p.share for p in ps]) for stage, ps in groupby(progress, lambda p: p.stage)]
    assert [stage for stage, _ in stages] == [timing.method for timing in result.timings]
    assert all(shares == sorted(shares) and shares[-1] <= 1 for _, shares in stages)


def test_page_and_terminal_say_how_the_run_differs_from_the_paper(result, tmp_path):
    write_files(tmp_path, result, ROLES, "mine.csv")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    for text in (page.replace("&#39;", "'"), " ".join(summary(result))):
        assert "This is not the paper's table" in text
        assert "trained for 400 epochs, not the paper's 10,000" in text
        assert "the ANN trains for 250 epochs at rate 0.00128" in text
        assert all(figure in text for figure in ("0.928", "0101001101", "1.887", "温度"))
    document = json.loads((tmp_path / "result.json").read_text())
    assert document["genetic"][0]["paper"]["search_score"] == 0.56
    assert pd.read_csv(tmp_path / "ranking.csv").feature.tolist() == ["<script>", "'=1+1", "温度"]


def test_the_papers_table_is_known_by_its_correlations():
    table = synthetic_table()
    synthetic = table.iloc[:, 1:-1].corrwith(table.label == "calm").tolist()
    printed = [-value * 1.01 for value in published.TABLE_5.values()]
    assert published.is_papers_table(620, printed[::-1])
    assert not published.is_papers_table(600, printed)
    assert not published.is_papers_table(620, synthetic)


def test_a_tall_table_is_sampled_with_its_class_shares(monkeypatch):
    monkeypatch.setattr(paper, "MOST_ROWS", 40)
    sample = paper._sampled(DATASET)
    assert len(sample.usable_rows) == 40
    assert np.average(sample.target, weights=sample.weights) == pytest.approx(Y.mean())


@pytest.mark.parametrize(
    ("change", "message"),
    [({"classes": None}, "need classes"), ({"groups": np.arange(90) % 2}, "only 2 groups")],
)
def test_an_unfit_table_is_refused_before_any_work(change, message):
    with pytest.raises(JaxgaError, match=message):
        paper.reproduce(replace(DATASET, **change), ReproduceOptions())
