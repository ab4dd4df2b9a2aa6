"""Fitting a method and scoring it, on a test file or on held-out parts of the survey."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hearabouts.errors import HearaboutsError, naming
from hearabouts.evaluation.metrics import Errors, score
from hearabouts.fleet import Fleet
from hearabouts.locator import Locator, Progress, Settings
from hearabouts.locator.holdout import folds
from hearabouts.locator.plans import assign_plans
from hearabouts.scans import FloorKey, Scans

if TYPE_CHECKING:
    from hearabouts.locator.plans import Plans
    from hearabouts.plan import Plan

__all__ = ["Result", "check_scorable", "evaluate", "evaluate_sites"]


@dataclass(frozen=True, eq=False)
class Result:
    """One method's errors on ``scans``. Times and sparsity are those of one fit: the mean over any folds."""

    method: str
    scans: Scans
    errors: Errors
    held_out: bool
    train_s: float
    locate_ms: float
    sparsity: float | None

    def to_dict(self) -> dict[str, Any]:
        return {
            "method": self.method,
            "scans": len(self.scans),
            "held_out": self.held_out,
            **self.errors.figures(),
            "train_s": self.train_s,
            "locate_ms": self.locate_ms,
            "sparsity": self.sparsity,
        }


def evaluate(train: Scans, test: Scans | None = None, method: str = "auto", **options: Any) -> Result:
    """Score a method on ``test``. The options are those of `evaluate_sites`.

    With no test scans, each labelled scan of ``train`` is scored once, by a model that saw nothing from its
    spatial block or its track.
    """
    return evaluate_sites({"": (train, test)}, [method], **options)[""][0]


def evaluate_sites(
    sites: Mapping[str, tuple[Scans, Scans | None]],
    methods: Sequence[str] = ("auto",),
    *,
    plan: "Plans | None" = None,
    progress: Progress | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    **options: Any,
) -> dict[str, list[Result]]:
    """Score `Locator(method, **options)` for each method on each named pair of training and test scans.

    A run is one site, method and fold. If there are enough runs to fill the ``jobs`` processes or the cluster
    at ``scheduler``, each goes whole to a worker. Otherwise they take turns, and their floors are spread.
    """
    fleet, settings = Fleet(jobs, scheduler), [Settings(method, **options) for method in methods]
    if plan is not None and len(sites) > 1:
        raise HearaboutsError("a plan belongs to one site; evaluate the sites that have plans one at a time")
    pairs = [
        (_Site(name, *scans, plan, each.seed), each) for name, scans in sites.items() for each in settings
    ]
    runs = (_Run(site.name, each, *split, site.plans) for site, each in pairs for split in site.splits())
    owners = [(site, number) for number, (site, _) in enumerate(pairs) for _ in range(site.fits)]
    done, total = 0, sum(site.work for site, _ in owners)

    def advance(scans: int, _: int) -> None:
        if progress:
            progress(done + scans, total)

    if fleet.alone or len(owners) < fleet.size():
        outcomes: Iterator[_Outcome] = (_perform(run, fleet, advance) for run in runs)
    else:
        outcomes = fleet.map(_perform, runs, len(owners))
    gathered: list[list[_Outcome]] = [[] for _ in pairs]
    for (site, number), outcome in zip(owners, outcomes, strict=True):
        gathered[number].append(outcome)
        done += site.work
        advance(0, 0)
    results: dict[str, list[Result]] = {name: [] for name in sites}
    for (site, each), parts in zip(pairs, gathered, strict=True):
        results[site.name].append(site.result(each.method, parts))
    return results


class _Run(NamedTuple):
    site: str
    settings: Settings
    known: Scans
    unseen: Scans
    plans: "dict[FloorKey, Plan] | None"


class _Outcome(NamedTuple):
    errors: Errors
    train_s: float
    locate_s: float
    sparsity: float | None


class _Site:
    """A site's scans, checked and dealt into ``fits`` splits, each of which holds ``work`` scans in all."""

    def __init__(self, name: str, train: Scans, test: Scans | None, plan: "Plans | None", seed: int) -> None:
        self.name, self._train, self._held_out = name, train, test is None
        with _naming(name):
            self.plans = None if plan is None else assign_plans(plan, list(train.floors()))
            if test is None:
                self._scored = train if train.labelled.all() else train[train.labelled]
                self._fold = folds(self._scored, seed)
                self.fits, self.work = len(np.unique(self._fold)), len(self._scored)
                if self.fits < 2:
                    raise HearaboutsError(
                        "too few labelled places to hold some out; survey more, or give a test file"
                    )
            else:
                check_scorable(test)
                self._scored, self._fold = test, np.zeros(len(test), dtype=np.intp)
                self.fits, self.work = 1, len(train) + len(test)

    def splits(self) -> Iterator[tuple[Scans, Scans]]:
        if not self._held_out:
            yield self._train, self._scored
            return
        for number in np.unique(self._fold):
            yield self._scored[self._fold != number], self._scored[self._fold == number]

    def result(self, method: str, outcomes: Sequence[_Outcome]) -> Result:
        errors, train_s, locate_s, sparsities = zip(*outcomes, strict=True)
        sparse = [each for each in sparsities if each]
        return Result(
            method,
            self._scored,
            Errors.merge(errors, np.argsort(np.argsort(self._fold, kind="stable")).tolist()),
            held_out=self._held_out,
            train_s=float(np.mean(train_s)),
            locate_ms=1000 * sum(locate_s) / len(self._scored),
            sparsity=float(np.mean(sparse)) if sparse else None,
        )


def _perform(run: _Run, fleet: Fleet | None = None, progress: Progress | None = None) -> _Outcome:
    def located(scans: int, total: int) -> None:
        if progress:
            progress(len(run.known) + scans, total)

    with _naming(run.site):
        locator, start = Locator(**vars(run.settings)), time.perf_counter()
        locator.fit(run.known, plan=run.plans, progress=progress, **vars(fleet or Fleet()))
        fitted = time.perf_counter()
        fixes = locator.locate(run.unseen, force=True, progress=located)
        locate_s = time.perf_counter() - fitted
    inducing = sum(floor.get("inducing", 0) for floor in locator.floors.values())
    sparsity = inducing / sum(floor["scans"] for floor in locator.floors.values()) if inducing else None
    return _Outcome(score(fixes, run.unseen, run.known), fitted - start, locate_s, sparsity)


def _naming(site: str) -> AbstractContextManager[None]:
    return naming(site) if site else nullcontext()


def check_scorable(test: Scans) -> None:
    if not len(test):
        raise HearaboutsError("there are no test scans")
    if len(missing := np.flatnonzero(~test.labelled)):
        raise HearaboutsError(
            f"{len(missing):,} of the test scans have no position or room to score against, the first being "
            f"scan {missing[0] + 1}; label or remove them, or use locate"
        )
