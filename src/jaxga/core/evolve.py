"""Search for a subset on every row, and measure the procedure on rows that it never saw."""

from dataclasses import replace

from jaxga.checks import check
from jaxga.core.describe import described
from jaxga.core.results import Evolution, provenance
from jaxga.core.selection import Selection
from jaxga.core.setup import Run
from jaxga.core.study import Study
from jaxga.options import AssessmentOptions, SearchOptions
from jaxga.search.choice import by_top_score
from jaxga.stopwatch import timed
from jaxga.tables.dataset import Dataset


class Interrupted(KeyboardInterrupt):
    """Ctrl-C, with the best that the search had found by then."""

    def __init__(self, result: Evolution) -> None:
        super().__init__(f"best so far: {', '.join(result.selected)}")
        self.result = result


def evolve(
    run: Run,
    dataset: Dataset,
    options: SearchOptions,
    assessment: AssessmentOptions,
    *,
    refitted: bool = False,
    with_dropped: Dataset | None = None,
) -> Evolution:
    """With `refitted`, the result holds a model of the selected columns, fitted on every row.

    `with_dropped` is the dataset with further columns, which only a baseline may use.
    """
    check(assessment)
    with timed("preparing") as seconds:
        study = Study(run, dataset, options, assessment, with_dropped or dataset)
        predictor, effects, interrupted = None, None, False
        try:
            study.select()
            study.assess()
            study.permute()
            study.repeat_on_halves()
            predictor = study.refit() if refitted else None
            effects = study.explain(predictor) if predictor else None
        except KeyboardInterrupt:
            archive, interrupted = study.monitor.archive, True
            if not archive or not (so_far := archive.so_far(0)).leader:
                raise
            leading = by_top_score(so_far, study.procedure.space)
            study.selections = study.selections or [Selection(leading, so_far.top_score, so_far)]
    origin = provenance(run, seconds, options, assessment, search_settings=study.procedure.strategy)
    origin.settings["keep"] = list(study.constraints.keep) or None
    origin.settings["baselines"] = study.baselines.columns if assessment.baselines else None
    result = replace(
        described(study.selections[0], study.problems[0], study.procedure, origin),
        model=study.final_model,
        held_out=study.held_out,
        predictions=study.predictions,
        columns=study.columns,
        permutation=study.permutation,
        stability=study.stability,
        predictor=predictor,
        effects=effects,
        search_training=study.search_training,
        held_out_training=study.held_out_training,
        interrupted=interrupted,
    )
    if result.interrupted:
        raise Interrupted(result)
    return result
