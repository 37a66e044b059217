"""Running every method with every rule."""

import math
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .. import methods as known_methods
from .. import rules
from ..backend import threads
from ..driver import Solver
from ..errors import DeblurError
from ..io.limits import memory
from ..noise import Noise, Seed
from ..observation import Observation
from ..pipeline import Plan
from ..pipeline.arrays import in_memory, observe
from ..pipeline.planning import complete
from ..progress import Progress, bar
from ..settings import Settings
from .row import Row
from .scores import Scores
from .table import Comparison

_GENERAL = [name for name, method in known_methods.METHODS.items() if not method.layered]


def compare(
    image: Any,
    psf: Any,
    *,
    methods: Any = None,
    stops: Any = "auto",
    truth: Any = None,
    peak: float | None = None,
    noise: Noise | float | None = None,
    boundary: str = "unknown",
    channel_axis: int | None = None,
    mask: Any = None,
    saturation: float | None = None,
    outliers: bool = True,
    offset: float | str = "auto",
    rng: Seed = 0,
    progress: bool | Progress = False,
    workers: int | None = None,
) -> Comparison:
    """Restore an image by each method under each rule, and measure the results.

    Parameters
    ----------
    image : array_like
        The blurred image.
    psf : array_like, Field, str or path
        As in `restore`. One that is estimated is found once, for all the runs.
    methods : list, optional
        Each is a name, your own generator or `Method`, or a dict of `restore`'s keywords such as
        `{"method": "sgd", "order": "cyclic"}`. By default they are all but "stars".
    stops : str, callable or list
        The rules, as names or your own functions.
    truth : array_like, optional
        The sharp image, which adds PSNR, SSIM and the loss against each method's best point.
    peak : float, optional
        Full scale for PSNR and SSIM; by default the truth's range.
    noise, boundary, channel_axis, mask, saturation, outliers, offset, rng, progress, workers
        As in `restore`.

    Returns
    -------
    Comparison
        A row for each run. One that fails becomes a row that says why.

    Examples
    --------
    >>> from skimage.data import camera
    >>> from deblur import simulate
    >>> blurred, truth, psf = simulate(camera()[90:154, 200:264] / 255, "disk:2", sigma=0.01)
    >>> table = compare(blurred, psf, methods=["cgls", "tikhonov"], truth=truth)
    >>> [(row.method, row.loss < 0.5) for row in table.rows]
    [('cgls', True), ('tikhonov', True)]
    """
    settings = Settings(psf, noise=noise, boundary=boundary, mask=mask, saturation=saturation, outliers=outliers)
    with threads.limit(workers):
        plan, observation = observe(image, replace(settings, offset=offset, rng=rng), channel_axis, truth)
        return run(plan, observation, methods, stops, peak, np.asarray, progress)


def run(
    plan: Plan,
    observation: Observation,
    methods: Any,
    stops: Any,
    peak: float | None,
    encode: Callable[[np.ndarray], np.ndarray],
    progress: bool | Progress,
) -> Comparison:
    """`encode` turns light into the values that are shown."""
    entries = [_entry(each) for each in _listed(_GENERAL if methods is None else methods)]
    named = [(_rule_name(stop, observation.truth is not None), stop) for stop in _listed(stops)]
    needed = 8 * math.prod(observation.axes.shape) * (len(entries) * (len(named) + 1) + 4)
    if needed > memory():
        raise DeblurError(f"the results would fill {needed / 2**30:.1f} GiB: compare on a crop, or fewer methods")
    # A run of no steps refuses bad input once, rather than in every row, and settles an estimated PSF.
    blur = complete(replace(plan, settings=plan.settings.updated(method="gd", parameter=0)), observation)[0].blur
    assert blur is not None
    blur = replace(blur, chance=None, reason="")
    scores = Scores(observation, [each.kernel for each in blur.psfs], plan.settings.boundary, peak, encode)

    def attempt(label: str, rule: str, keywords: dict[str, Any]) -> Row:
        began = time.perf_counter()
        try:
            result = in_memory(Plan(plan.settings.updated(**keywords), blur=blur), observation)
            seconds = time.perf_counter() - began
            _ = result.warnings  # the verdict runs the method again, which may also fail
            return Row(label, rule, result.parameter, seconds, *scores.of(result.image), None, result.reason, result)
        except Exception as error:  # a user's own method may raise anything
            cause = str(error) if isinstance(error, DeblurError) else f"{type(error).__name__}: {error}"
            return Row(label, rule, seconds=time.perf_counter() - began, reason=f"Failed: {cause}")

    columns = []
    with bar(progress) as advance:
        for done, (label, keywords) in enumerate(entries, 1):
            asked = [("fixed", "auto")] if "parameter" in keywords else named
            rows = [attempt(label, rule, keywords | {"stop": stop}) for rule, stop in asked]
            best = next((row for row in rows if row.rule == "oracle"), None)
            if observation.truth is not None and best is None:
                best = attempt(label, "oracle", keywords | {"stop": "oracle", "parameter": None})
            columns.append((tuple(_beside(row, best) for row in rows), best))
            advance(done / len(entries))
    return Comparison(tuple(columns), scores)


def _listed(given: Any) -> Sequence[Any]:
    items = given if isinstance(given, list | tuple) else [given]
    if not items:
        raise DeblurError("there is nothing to compare: give at least one method and one rule")
    return items


def _entry(given: Any) -> tuple[str, dict[str, Any]]:
    """A method's label and its keywords for `restore`. A misspelt name is refused here, before any work."""
    options = dict(given) if isinstance(given, Mapping) else {"method": given}
    if "stop" in options:
        raise DeblurError("a rule is not one of a method's options: give it among the stops")
    method = options.pop("method", "auto")
    name = "auto" if Settings(method=method).automatic else known_methods.find(method).name
    return " ".join([name, *(f"{key}={value}" for key, value in options.items())]), {
        "method": method,
        **options,
    }


def _rule_name(stop: Any, has_truth: bool) -> str:
    """A rule's label. One that no method could use is refused here, before any work."""
    Solver.of("gd", stop, None, has_truth)
    return stop.strip().lower() if isinstance(stop, str) else rules.find(stop)[0]


def _beside(row: Row, best: Row | None) -> Row:
    if best is None or best.psnr is None or row.psnr is None:
        return row
    return replace(row, loss=best.psnr - row.psnr)
