"""What has been learnt of one image, from which any window of it can be restored, anywhere and in any order."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..backend import threads
from ..calibrate.blind import EstimatedPSF
from ..driver import Solver
from ..errors import DeblurError
from ..io.limits import memory
from ..operators import explaining
from ..operators.convolution import growth
from ..path import Method
from ..progress import Progress
from ..psf import Loaded
from ..psf.field import Kernel
from . import findings, psfs, tiles
from .content import is_picture, suited
from .findings import Finding
from .layout import Box, Layout
from .model import Model, Window
from .part import Part, relative
from .result import Restoration, describe
from .scene import Scene
from .settings import Settings
from .survey import Survey
from .tuning import Tuning
from .verdict import misfit

_BYTES_PER_VALUE = 130  # the peak of the hungriest method, for each value of a piece and its unseen border


class Block(NamedTuple):
    place: Box  # in the result
    values: np.ndarray
    set_aside: Counter[str]


class Piece(NamedTuple):
    """One unit of work. It holds no pixels, so it is cheap to send to another process."""

    model: Model
    method: Method | None  # None leaves the values as they are
    parameter: float
    layout: Layout
    dtype: np.dtype
    tile: tiles.Tile
    read: Box
    write: Box
    part: Part | None

    def restore(self, planes: np.ndarray) -> Block:
        """From the planes that were read."""
        if self.part and self.method:
            return self._restore_part(planes, self.part, self.method)
        window = self.model.pose(planes, self.tile.read)
        return self.block(window, self.method.reach(window.problem, self.parameter).x if self.method else None)

    def _restore_part(self, planes: np.ndarray, part: Part, method: Method) -> Block:
        """What lies outside has another blur, so it is no data, and is blended back in afterwards."""
        whole = np.isfinite(planes).all()
        image = planes.astype(self.dtype) if whole else self.model.pose(planes, self.tile.read).unchanged(self.dtype)
        counts = Counter[str]()
        if part.overlap(self.tile.write) and (box := part.overlap(self.tile.read)):
            place = (slice(None), *relative(box, self.tile.read))
            window = self.model.pose(np.where(part.inside(box), planes[place], np.nan), box)
            restored = window.image(method.reach(window.problem, self.parameter).x, self.dtype)
            image[place] += part.weights(box, self.model.blur.reach) * (restored - image[place])
            counts = window.faults.counts(relative(part.overlap(self.tile.write) or box, box))
        return Block(self.write, self.layout.block(image[:, *self.tile.keep]), counts)

    def restore_alone(self, planes: np.ndarray) -> Block:
        """The same on one thread, for a scheduler that already runs a task on each core."""
        with threads.alone():
            return self.restore(planes)

    def block(self, window: Window, x: np.ndarray | None) -> Block:
        planes = window.unchanged(self.dtype) if x is None else window.image(x, self.dtype)
        counts = Counter() if x is None else window.faults.counts(self.tile.keep)
        return Block(self.write, self.layout.block(planes[:, *self.tile.keep]), counts)


class Restorer:
    """Checks a request, then settles each channel's noise, PSF, method and parameter."""

    def __init__(self, scene: Scene, psf: Any, loaded: list[Loaded], settings: Settings) -> None:
        """`psf` is as the user gave it, or an estimate that was made for this scene. `loaded` holds a given one."""
        layout, has_truth = scene.layout, scene.truth is not None
        if len(loaded) not in (0, 1, layout.channels):
            raise DeblurError(
                f"there are {len(loaded)} PSFs for {layout.channels} channels: give one, or name the channel_axis"
            )
        solvers = settings.check(layout.channels, has_truth)
        for each in loaded:
            psfs.check_size(each.kernel, layout.size)
        self.scene, self.dtype = scene, np.result_type(scene.pixels.dtype, "f4")
        self.shape, estimate = result_shape(layout, loaded, settings.boundary), None
        if not loaded:
            estimate = psf if isinstance(psf, EstimatedPSF) else psfs.estimated(scene, psf, settings)
            loaded = psfs.of_estimate(estimate)
        elif settings.region is not None or settings.trail is not None:
            name = "trail" if settings.region is None else "region"
            raise DeblurError(f"a {name} is where a PSF is estimated: leave it out, or leave the PSF to be estimated")
        self.only = settings.only if settings.only is not None else getattr(estimate or psf, "only", None)
        self.part = None if self.only is None else Part.of(self.only, layout.size)
        scene = replace(scene, part=self.part)
        kernels = [each.kernel for each in loaded] * (layout.channels // len(loaded))
        cuts = self._tiles(kernels, solvers[0], settings)
        whole = has_truth or settings.boundary != "unknown" or not solvers[0].method.local
        self.surveys = [Survey.of(scene, channel, kernel, settings, whole) for channel, kernel in enumerate(kernels)]
        self.psfs, self.estimate, self.reasons = loaded, estimate, [estimate.reason] if estimate else []
        self.tunings: list[Tuning] = []
        self.findings: tuple[Finding, ...] = ()
        if not settings.passive and (estimate is None or estimate.blurred):
            wary = settings.automatic and estimate is None and layout.channels == 1 and is_picture(self.surveys[0])
            if settings.automatic:
                name, why = suited(self.surveys, scene, getattr(estimate or psf, "_of_stars", False))
                solvers = settings.solvers(name, layout.channels, has_truth)
                self.reasons.append(why)
                wary &= not solvers[0].method.layered and scene.kind != "microscope"
            if wary and self.surveys[0].model.blur.uniform:
                self._review(scene, settings, whole)
            self.tunings = list(map(Tuning.make, self.surveys, solvers))
            if wary and solvers[0].stop == "auto" and (doubt := misfit(self.tunings[0])):
                self.tunings = [self.tunings[0].gentler(doubt)]
        if estimate and estimate.doubtful:
            self.tunings = [tuning.gentler() for tuning in self.tunings]
        places = ((channel, frame) for frame in range(layout.frames) for channel in range(layout.channels))
        self.pieces = [self.piece(*place, tile) for place in places for tile in cuts]
        self._set_aside: Counter[str] | None = None

    def piece(self, channel: int, frame: int, tile: tiles.Tile) -> Piece:
        """The work for any window of a frame."""
        layout, tuning = self.scene.layout, self.tunings[channel] if self.tunings else None
        method, parameter = (tuning.solver.method, tuning.choice.parameter) if tuning else (None, 0)
        read, write = (layout.region(channel, frame, box) for box in (tile.read, tile.write))
        model = (tuning.survey if tuning else self.surveys[channel]).model
        return Piece(model, method, parameter, layout, self.dtype, tile, read, write, self.part)

    def run(
        self, advance: Progress, elsewhere: Callable[["Restorer"], Iterable[Block]] | None = None
    ) -> Iterator[tuple[Box, np.ndarray]]:
        """Each restored piece with its place in the result, from this machine's threads or from `elsewhere`."""
        counts: Counter[str] = Counter()
        for done, block in enumerate(elsewhere(self) if elsewhere else self._blocks(), 1):
            counts += block.set_aside
            yield block.place, block.values
            advance(done / len(self.pieces))
        self._set_aside = counts

    def restore(self, advance: Progress = lambda share: None) -> Restoration:
        """The whole image, in memory."""
        image = np.empty(self.shape, self.dtype)
        for place, values in self.run(advance):
            image[place] = values
        return self.result(image)

    def result(self, image: Any = None) -> Restoration:
        """Until the pieces have been run, what was set aside is known only of the surveys."""
        seen = sum((tuning.survey.set_aside for tuning in self.tunings), Counter[str]())
        found = findings.set_aside(seen if self._set_aside is None else self._set_aside, self._set_aside is not None)
        result = describe(image, self.surveys, self.tunings, self.psfs, self.reasons, (*self.findings, *found))
        return replace(result, only=self.only, _estimate=self.estimate)

    def _review(self, scene: Scene, settings: Settings, whole: bool) -> None:
        """Correct a given PSF that is a little wrong."""
        kernel, self.findings = psfs.reviewed(scene, self.surveys[0])
        if kernel is not self.psfs[0].kernel:
            self.psfs = [replace(self.psfs[0], kernel=kernel)]
            self.surveys = [Survey.of(scene, 0, kernel, settings, whole)]

    def _blocks(self) -> Iterable[Block]:
        is_surveyed = self.surveys[0].planes.shape[1:] == self.scene.layout.size
        if len(self.pieces) == 1 and self.tunings and is_surveyed and not self.part:
            # The survey was the whole image, so one solve serves both the result and its verdict.
            return [self.pieces[0].block(self.tunings[0].window, self.tunings[0].point.x)]
        return threads.stream(lambda piece: piece.restore(self.scene.read(piece.read)), self.pieces)

    def _tiles(self, kernels: list[Kernel], solver: Solver, settings: Settings) -> list[tiles.Tile]:
        """Each frame's tiles, provided that they make sense and fit in memory."""
        layout, truth = self.scene.layout, self.scene.truth
        if truth is not None and truth.shape != self.shape:
            raise DeblurError(f"the truth has shape {truth.shape}: give one of the result's shape, {self.shape}")
        reach = tuple(np.max([kernel.shape for kernel in kernels], axis=0).tolist())
        core = tiles.core(settings.tile, layout.size, layout.colours, reach, solver.method, settings.boundary)
        cuts = list(tiles.cut(tiles.edges(layout.size, core), tiles.halo(reach)))
        if settings.boundary == "full":
            frame = tuple(slice(0, self.shape[axis]) for axis in layout.spatial)
            cuts = [cuts[0]._replace(keep=frame, write=frame)]
        piece = [min(n, c + 2 * h) + k for n, c, h, k in zip(layout.size, core, tiles.halo(reach), reach, strict=True)]
        at_once = min(threads.count(), len(cuts) * layout.frames * layout.channels)
        cure = "use smaller tiles (with 'tv' or 'rl'), fewer workers, a smaller PSF or a crop"
        require_memory(at_once * layout.colours * math.prod(piece) * _BYTES_PER_VALUE, cure)
        return cuts


def result_shape(layout: Layout, loaded: list[Loaded], boundary: str) -> tuple[int, ...]:
    """The image's own shape, unless the data are a full convolution and so larger than the result."""
    if growth(boundary) < 1:
        return layout.shape
    if len({each.kernel.shape for each in loaded}) != 1:
        raise DeblurError(
            "with boundary 'full' the PSF sets the result's size: give a PSF, of one shape for all channels"
        )
    return layout.resized(explaining(layout.size, loaded[0].kernel, boundary).shape)


def require_memory(needed: int, cure: str) -> None:
    if needed > memory():
        raise DeblurError(
            f"this job needs about {needed / 2**30:.1f} GiB of memory, and there are {memory() / 2**30:.1f}: {cure}"
        )
