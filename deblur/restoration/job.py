"""A restoration that is fully decided, as a list of pieces that can be restored anywhere and in any order."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..driver import Recipe, as_noise
from ..errors import DeblurError, amount
from ..io.limits import memory
from ..kernels import threads
from ..noise import Noise, Seed
from ..operators.convolution import Convolution, growth
from ..psf import Loaded
from . import psfs, tiles
from .choice import Decision, suited
from .layout import Box, Layout
from .plan import Plan
from .result import Restoration, describe
from .scene import Scene
from .survey import survey

_BYTES_PER_VALUE = 130  # the peak of the hungriest method, for each value of a piece and its unseen border


@dataclass(frozen=True)
class Options:
    """The arguments of `restore` that say how to restore. `extra` goes to the method."""

    method: Any = "auto"
    stop: Any = "auto"
    parameter: Any = None
    noise: Noise | float | None = None
    boundary: str = "unknown"
    saturation: float | None = None
    tile: Any = "auto"
    rng: Seed = 0
    region: Any = None
    extra: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, **keywords: Any) -> "Options":
        known = {name: keywords.pop(name) for name in cls.__dataclass_fields__.keys() & keywords.keys()}
        return cls(**known, extra=keywords)

    @property
    def automatic(self) -> bool:
        return isinstance(self.method, str) and self.method.strip().lower() == "auto"

    def check(self, channels: int, has_truth: bool) -> list[Recipe]:
        """Refuse what is wrong whatever the image. Until its content is known, `tv` stands in for `auto`."""
        if self.automatic and self.parameter is not None:
            raise DeblurError("a parameter means something different to each method: name the method too")
        growth(self.boundary)
        as_noise(0 if self.noise is None else self.noise)
        if self.automatic and (stray := [name for name, value in self.extra.items() if value is not None]):
            raise DeblurError(f"there is no option {stray[0]!r}: check its spelling, or name the method that takes it")
        if self.saturation is not None and not np.array_equal(self.saturation, math.inf):
            amount(self.saturation, "the saturation level", zero=False)
        return self.recipes("tv" if self.automatic else self.method, channels, has_truth)

    def recipes(self, method: Any, channels: int, has_truth: bool) -> list[Recipe]:
        values = list(self.parameter) if np.ndim(self.parameter) else [self.parameter] * channels
        if len(values) != channels:
            raise DeblurError(f"there are {len(values)} parameters for {channels} channels: give one, or one each")
        return [Recipe.of(method, self.stop, value, has_truth, rng=self.rng, **self.extra) for value in values]


class Piece(NamedTuple):
    """One unit of work. It holds no pixels, so it is cheap to send to another process."""

    plan: Plan
    layout: Layout
    dtype: np.dtype
    read: Box
    keep: Box
    write: Box

    def restore(self, planes: np.ndarray) -> np.ndarray:
        """The block to write, from the planes that were read."""
        return self.layout.block(self.plan.restore(planes, self.dtype)[:, *self.keep])

    def restore_alone(self, planes: np.ndarray) -> np.ndarray:
        """The same on one thread, for a scheduler that already runs a task on each core."""
        with threads.alone():
            return self.restore(planes)


@dataclass(frozen=True)
class Job:
    scene: Scene
    shape: tuple[int, ...]
    dtype: np.dtype
    pieces: list[Piece]
    result: Restoration  # complete but for its image

    def run(self) -> Iterator[tuple[Box, np.ndarray]]:
        """Restore the pieces on this machine's threads, and yield each with its place in the result."""
        layout, decision = self.scene.layout, self.result._decision
        if (
            len(self.pieces) == 1
            and decision
            and decision.survey.planes.shape[1:] == layout.size
            and not decision.survey.hot
        ):
            # The survey was the whole image, so one solve serves both the result and its verdict.
            planes = decision.survey.model.image(decision.problem, decision.point.x, self.dtype)
            return iter([(self.pieces[0].write, layout.block(planes))])
        return threads.stream(self._restore, self.pieces)

    def _restore(self, piece: Piece) -> tuple[Box, np.ndarray]:
        return piece.write, piece.restore(self.scene.read(piece.read))


def prepare(scene: Scene, psf: Any, loaded: list[Loaded], options: Options) -> Job:
    """Check the request, then settle each channel's PSF, method and parameter."""
    layout, has_truth = scene.layout, scene.truth is not None
    if len(loaded) not in (0, 1, layout.channels):
        raise DeblurError(
            f"there are {len(loaded)} PSFs for {layout.channels} channels: give one, or name the channel_axis"
        )
    recipes = options.check(layout.channels, has_truth)
    for each in loaded:
        psfs.check_size(each.kernel, layout.size)
    noise = None if options.noise is None else as_noise(options.noise)
    shape, estimate = result_shape(layout, loaded, options.boundary), None
    if not loaded:
        estimate = psfs.estimated(scene, psf, options.region, options.saturation)
        loaded = [Loaded(estimate.psf, estimate.warnings, None, estimate.spec or "estimated")]
    elif options.region is not None:
        raise DeblurError("a region is where a PSF is estimated: leave it out, or leave the PSF to be estimated")
    kernels = [each.kernel for each in loaded] * (layout.channels // len(loaded))
    cuts = _tiles(scene, shape, kernels, recipes[0], options)

    whole = has_truth or options.boundary != "unknown" or not recipes[0].method.local
    surveys = [
        survey(scene, channel, kernel, options.boundary, noise, options.saturation, whole)
        for channel, kernel in enumerate(kernels)
    ]
    why = ""
    if options.automatic:
        name, why = suited(surveys)
        recipes = options.recipes(name, layout.channels, has_truth)
    sharp = estimate is not None and not estimate.blurred
    gently = estimate is not None and estimate.doubtful
    decisions = [] if sharp else [Decision.make(*pair, gently) for pair in zip(surveys, recipes, strict=True)]
    plans = [decision.plan for decision in decisions] or [Plan(surveys[0].model, None, 0)]

    dtype = np.result_type(scene.pixels.dtype, "f4")
    pieces = [
        Piece(
            plan,
            layout,
            dtype,
            layout.region(channel, frame, read),
            keep,
            layout.region(channel, frame, write),
        )
        for frame in range(layout.frames)
        for channel, plan in enumerate(plans)
        for read, keep, write in cuts
    ]
    return Job(scene, shape, dtype, pieces, describe(surveys, decisions, loaded, estimate, why))


def result_shape(layout: Layout, loaded: list[Loaded], boundary: str) -> tuple[int, ...]:
    """The image's own shape, unless the data are a full convolution and so larger than the result."""
    if growth(boundary) < 1:
        return layout.shape
    if len({each.kernel.shape for each in loaded}) != 1:
        raise DeblurError(
            "with boundary 'full' the PSF sets the result's size: give a PSF, of one shape for all channels"
        )
    return layout.resized(Convolution.explaining(layout.size, loaded[0].kernel, boundary).shape)


def _tiles(
    scene: Scene, shape: tuple[int, ...], kernels: list[np.ndarray], recipe: Recipe, options: Options
) -> list[tiles.Tile]:
    """Each frame's tiles, provided that they make sense and fit in memory."""
    layout = scene.layout
    widest = np.broadcast_to(1.0, np.max([kernel.shape for kernel in kernels], axis=0))
    if scene.truth is not None and scene.truth.shape != shape:
        raise DeblurError(f"the truth has shape {scene.truth.shape}: give one of the result's shape, {shape}")
    core = tiles.core(options.tile, layout.size, layout.colours, widest, recipe.method, options.boundary)
    cuts = list(tiles.cut(tiles.edges(layout.size, core), tiles.halo(widest)))
    if options.boundary == "full":
        frame = tuple(slice(0, shape[axis]) for axis in layout.spatial)
        cuts = [cuts[0]._replace(keep=frame, write=frame)]
    piece = [
        min(n, c + 2 * h) + k for n, c, h, k in zip(layout.size, core, tiles.halo(widest), widest.shape, strict=True)
    ]
    at_once = min(threads.count(), len(cuts) * layout.frames * layout.channels)
    cure = "use smaller tiles (with 'tv' or 'rl'), fewer workers, a smaller PSF or a crop"
    require_memory(at_once * layout.colours * math.prod(piece) * _BYTES_PER_VALUE, cure)
    return cuts


def require_memory(needed: int, cure: str) -> None:
    if needed > memory():
        raise DeblurError(
            f"this job needs about {needed / 2**30:.1f} GiB of memory, and there are {memory() / 2**30:.1f}: {cure}"
        )
