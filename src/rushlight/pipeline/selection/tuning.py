"""A search for a model's settings, on Optuna. It is given no test rows."""

from __future__ import annotations

import os
import zlib
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ...data.errors import DataError, first_line
from ...random import fork_rng
from ...training import alone, world
from ...training.fitting import History
from .. import folders
from ..job import Job
from ..predictor import Predictor
from ..recipes.base import Arrays
from ..settings import Settings, flag
from ..study import Prepared, Study
from ..voice import Tell, Voice

try:
    import optuna
    from optuna.storages.journal import JournalFileBackend
except ModuleNotFoundError:
    raise ModuleNotFoundError("tuning needs Optuna: pip install optuna", name="optuna") from None

ENOUGH_TUNING_ROWS, FOLDS = 300, 3  # with fewer rows, a trial is scored by cross-validation
SPREADS = {"lr": 4, "weight_decay": 10, "l2": 10, "input_l2": 10}  # how many times above or below its default
DROPOUTS = 0.02, 0.5  # never zero, which would be another graph to compile
WIDTHS, DEPTHS = (8, 16, 32, 64, 128, 256), (1, 2, 3)
FINISHED = optuna.trial.TrialState.COMPLETE, optuna.trial.TrialState.PRUNED


def tune(
    data: Any, target: str | int | None = None, *, trials: int = 20, max_parameters: int | None = None,
    storage: str | os.PathLike[str] | None = None, out: str | os.PathLike[str] | None = None, force: bool = False,
    progress: bool = False, **options: Any,
) -> Predictor:  # fmt: skip
    """Try settings until `storage` holds that many `trials`, and then `train` with the best.

    The `options` are `train`'s; a setting that one of them gives is not searched. `storage` is a file or a database's
    URL, and by default a file in `out`. Processes that share it share the work, as the ranks of `mpiexec` do.
    """
    if trials < 1:
        raise DataError(f"--trials is a whole number from 1 up, not {trials}")
    settings, ranks = Settings.of(target=target, **options), world()
    if settings.cv:
        raise DataError("cv scores on every row, and a search must leave some unseen; tune first, then train with cv")
    folder = None if out is None else Path(out)
    job = Job(folder, force, resume=False, report=True, voice=Voice(progress), is_searching=True)
    study = Study.of(data, settings, job.voice.note)
    with alone():
        search = Search.of(study, max_parameters)
        storage = folder / folders.TRIALS if folder and storage is None else storage
        results = search.run(trials, storage, settings.seed + (ranks.rank << 16), job.voice.say)
    ranks.gather(None)  # wait for the other ranks' last trials
    finished = results.get_trials(states=FINISHED)
    if not (complete := [trial for trial in finished if trial.state == FINISHED[0]]):
        raise DataError(f"the loss diverged in all {len(finished)} trials; give a lower --lr")
    best = ranks.broadcast(min(complete, key=lambda trial: trial.value or 0.0))
    job.voice.say(f"Best of {len(finished)} trials: {_words(best.params)}")
    found = {"trials": len(finished), "pruned": len(finished) - len(complete), "best": best.params, "loss": best.value}
    return job.run(replace(study, settings=Settings.of(**settings.given | best.params)), search=found)


@dataclass
class Search:
    settings: Settings
    splits: list[tuple[Prepared, Arrays]]  # each with the rows that score a trial
    space: dict[str, Any]  # Optuna's distribution for each setting
    defaults: dict[str, Any]  # the first trial

    @classmethod
    def of(cls, study: Study, max_parameters: int | None) -> Search:
        examples, _ = study.set_test_rows_aside()
        prepared, settings = study.prepare(examples), study.settings
        splits = [(prepared, prepared.tuning)]
        if len(prepared.tuning[0]) < ENOUGH_TUNING_ROWS and study.own("tune") is None:
            folds = examples.folds(FOLDS, np.random.default_rng([settings.seed, 2]))
            parts = [(study.prepare(examples.take(kept)), examples.take(held)) for kept, held in folds]
            splits = [(part, (part.inputs.encode(held.source), held.y)) for part, held in parts]
        return cls(settings, splits, *_space(prepared, settings, max_parameters))

    def run(self, trials: int, storage: Any, seed: int, say: Tell) -> optuna.Study:
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        try:
            # One cycle makes a high rate look bad half-way, so only the worst quarter is cut short.
            pruner = optuna.pruners.PercentilePruner(75, n_startup_trials=4, n_warmup_steps=3)
            results = optuna.create_study(
                storage=_opened(storage), pruner=pruner, study_name=self.name, load_if_exists=True
            )
            results.sampler = optuna.samplers.TPESampler(seed=(seed + len(results.trials)) % 2**32, n_startup_trials=6)
            results.enqueue_trial(self.defaults, skip_if_exists=True)
            while len(results.get_trials(deepcopy=False, states=FINISHED)) < trials:
                trial = results.ask(self.space)
                try:
                    results.tell(trial, loss := self.loss(trial))
                    say(f"Trial {trial.number + 1}: loss {loss:.4g} with {_words(trial.params)}")
                except (optuna.TrialPruned, FloatingPointError):
                    results.tell(trial, state=optuna.trial.TrialState.PRUNED)
                    say(f"Trial {trial.number + 1}: cut short, with {_words(trial.params)}")
        finally:
            optuna.logging.set_verbosity(verbosity)
        return results

    @property
    def name(self) -> str:
        """Trials count towards a search only if it has the same rows, options and space."""
        prepared = self.splits[0][0]
        checksum = zlib.crc32(repr((self.settings.model, self.settings.chosen, prepared.target, self.space)).encode())
        for array in *prepared.training, *prepared.tuning:
            checksum = zlib.crc32(np.ascontiguousarray(array).data, checksum)
        return f"rushlight-{checksum:08x}"

    def loss(self, trial: optuna.Trial) -> float:
        """The log loss or the RMSE on rows that were not trained on."""
        chosen = self.settings.chosen | Settings.of(**trial.params).chosen
        losses: list[float] = []
        for prepared, (x, y) in self.splits:
            kind, recipe = prepared.recipe(self.settings.model, chosen)
            watch = None if losses else _Watch(trial, recipe.epochs)
            predictor = prepared.learn(kind, recipe, self.settings.seed, on_epoch=watch)
            losses.append(
                predictor.target.measures(predictor.answers(x), y)["log_loss" if predictor.labels else "rmse"]
            )
        return float(np.mean(losses))


@dataclass
class _Watch:
    """Shows Optuna the tuning loss after each tenth of the epochs, and ends a trial that is falling behind."""

    trial: optuna.Trial
    epochs: int

    def __call__(self, history: History) -> None:
        losses = history["validation_loss"]
        tenth, before = (10 * done // self.epochs for done in (len(losses), len(losses) - 1))
        if before < tenth < 10:
            self.trial.report(min(losses), tenth)
            if self.trial.should_prune():
                raise optuna.TrialPruned


def _space(prepared: Prepared, settings: Settings, most: int | None) -> tuple[dict[str, Any], dict[str, Any]]:
    """Around the recipe's own settings: each one's distribution, and its default."""
    kind, recipe = prepared.recipe(settings.model, settings.chosen)
    free = {name: value for name, value in vars(recipe).items() if name not in settings.chosen}
    real = optuna.distributions.FloatDistribution
    space: dict[str, Any] = {
        name: real(free[name] / spread, free[name] * spread, log=True)
        for name, spread in SPREADS.items()
        if free.get(name)
    }
    defaults = {name: free[name] for name in space}
    if "dropout" in free:
        space["dropout"], defaults["dropout"] = real(*DROPOUTS), float(np.clip(free["dropout"], *DROPOUTS))

    candidates = [recipe]
    if free.get("hidden"):
        candidates += [replace(recipe, hidden=[width] * depth) for width in WIDTHS for depth in DEPTHS]  # type: ignore[call-arg]
    if most is not None:
        with fork_rng():
            sizes = [settings.bag * sum(p.numel() for p in x.build(prepared.problem).parameters()) for x in candidates]
        if min(sizes) > most:
            raise DataError(f"the smallest {kind} for this data has {min(sizes):,} parameters, over --max-parameters")
        candidates = [x for x, size in zip(candidates, sizes) if size <= most]
    if free.get("hidden"):
        shapes = list(dict.fromkeys(",".join(map(str, vars(x)["hidden"])) for x in candidates))
        space["hidden"] = optuna.distributions.CategoricalDistribution(shapes)
        defaults["hidden"] = shapes[0 if candidates[0] is recipe else -1]
    if not space:
        raise DataError(f"the options leave no setting of --model {kind} to search; use `rushlight train`")
    return space, defaults


def _opened(storage: str | os.PathLike[str] | None) -> Any:
    """A file is Optuna's journal, which hosts can share over NFS."""
    if storage is None:
        return None
    try:
        if "://" in str(storage):
            return optuna.storages.RDBStorage(str(storage))
        Path(storage).parent.mkdir(parents=True, exist_ok=True)
        return optuna.storages.JournalStorage(JournalFileBackend(os.fspath(storage)))
    except Exception as error:  # each database's driver has errors of its own
        raise DataError(f"--storage cannot be opened as a store of trials: {first_line(error)}") from None


def _words(chosen: dict[str, Any]) -> str:
    return " ".join(
        f"{flag(name)} {value if isinstance(value, str) else f'{value:.3g}'}" for name, value in chosen.items()
    )
