"""From a model's name, or the user's own model, to what scores subsets and encodes its rows."""

from dataclasses import replace
from typing import Any

import numpy as np

from jaxga.core.preset import Preset, overridden
from jaxga.engine.engine import Engine
from jaxga.engine.jobs import STRONGEST
from jaxga.models.network.family import Networks, networks_on
from jaxga.models.network.settings import NetworkSettings
from jaxga.options import COMPILED_MODELS, TREE_MODELS, ModelOptions, is_module
from jaxga.resampling.resampler import Resampler, splitter_of
from jaxga.scoring.candidates import Candidate
from jaxga.scoring.evaluator import ScoringModel
from jaxga.scoring.linear import LinearModel
from jaxga.scoring.metrics import Metric
from jaxga.scoring.networks import NetworkModel


def networks_for(options: ModelOptions, preset: Preset, metric: Metric, engine: Engine) -> Networks:
    """The network that the options describe. It ranks the columns, whatever the model is."""
    settings = overridden(preset.network, options, balanced=metric.balanced)
    return networks_on(engine.devices, replace(settings, hidden=tuple(map(int, settings.hidden))))


def resampler_for(options: ModelOptions, preset: Preset, metric: Metric, seed: int) -> Resampler:
    compiled, module = options.estimator in COMPILED_MODELS, is_module(options.estimator)
    cv = preset.cv if options.cv is None else splitter_of(options.cv)
    return Resampler(
        seed=seed,
        scale=options.scale,
        dtype=np.float32 if compiled or module else np.float64,
        cv=cv,
        gaps=preset.examines and (compiled or options.estimator in TREE_MODELS),
        reshape=preset.examines and (compiled or options.estimator in TREE_MODELS),
        every_level=module,
        extrapolates=options.estimator == "linear",
        # A sample needs weights, which the user's own estimator or scorer may not take.
        may_thin=isinstance(cv, int)
        and (module or isinstance(options.estimator, str))
        and not metric.custom,
    )


def model_for(
    options: ModelOptions,
    metric: Metric,
    engine: Engine,
    networks: Networks,
    *,
    final: bool = False,
) -> ScoringModel:
    """With `final`, it is to be tested and saved, and not fitted thousands of times.

    flax and scikit-learn are imported on demand: each takes as long as a small search.
    """
    if options.estimator == "linear":
        return LinearModel(metric, options.weight_decay)
    if options.estimator == "ann":
        return NetworkModel(engine, networks, metric)
    if is_module(options.estimator):
        from jaxga.models.adapters import adapted
        from jaxga.models.modules import Modules
        from jaxga.scoring.modules import ModuleModel

        module = adapted(options.estimator, brief=networks.settings.epochs is None)
        modules = Modules(module, options.optimizer, options.loss, networks.settings)
        return ModuleModel(engine, modules, metric)
    from jaxga.scoring.estimators import EstimatorModel

    return EstimatorModel(_recipe(options.estimator, metric, final), metric, options.n_jobs or -1)


def candidates_for(options: ModelOptions, preset: Preset, model: ScoringModel) -> list[Candidate]:
    """The model at each level of weight decay that it heeds. The default network shares its work
    with two exact models; one that the user has shaped does not."""
    levels = range(STRONGEST + 1 if model.tunes_decay else 1)
    candidates = [Candidate("model", model, level) for level in levels]
    shaped = options.hidden, options.epochs, options.learning_rate, options.weight_decay
    default = options.estimator == "ann" and options.scale and all(each is None for each in shaped)
    if default and preset.network == NetworkSettings():
        linear = LinearModel(model.metric, counted=False)
        candidates.append(Candidate("linear", linear))
        candidates.append(Candidate("additive", replace(linear, additive=True)))
    return candidates


def _recipe(estimator: Any, metric: Metric, final: bool) -> Any:
    regression = metric.needs == "values"
    if estimator == "svm":
        from jaxga.models.svm import svm_recipe

        return svm_recipe(regression, metric.balanced)
    if estimator in TREE_MODELS:
        from jaxga.models.trees import tree_recipe

        return tree_recipe(estimator, regression, metric.balanced, final)
    from sklearn import get_config

    from jaxga.models.estimators import Recipe

    return Recipe(estimator, routing=get_config()["enable_metadata_routing"])
