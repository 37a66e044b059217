"""What has been learnt of one image, from which any window of it can be restored, anywhere and in any order."""

import copy
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from ..backend import threads
from ..calibrate.blind import EstimatedPSF
from ..driver import Solver
from ..errors import DeblurError
from ..io.limits import memory
from ..operators import explaining
from ..operators.convolution import growth
from ..progress import Progress
from ..psf import Loaded
from ..psf.field import Kernel
from . import findings, psfs, tiles
from .content import is_picture, suited
from .findings import Finding
from .layout import Box, Layout
from .look import Look
from .model import suits_devices
from .part import Part
from .piece import Block, Draft, Piece
from .result import Restoration, describe
from .scene import Scene
from .settings import Settings
from .survey import Survey
from .tuning import Tuning
from .verdict import misfit

# The peak of the hungriest method, for each value of a piece and its unseen border, and for each pixel of a plane.
_BYTES_PER_VALUE, _BYTES_PER_PIXEL = 130, 200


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
        self._cuts, self.look = self._tiles(kernels, solvers[0], settings), settings.look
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
        self._set_aside: Counter[str] | None = None

    @property
    def pieces(self) -> list[Piece]:
        """All the work."""
        layout = self.scene.layout
        places = ((channel, frame) for frame in range(layout.frames) for channel in range(layout.channels))
        return [self.piece(*place, tile) for place in places for tile in self._cuts]

    @property
    def changes(self) -> bool:
        """Whether the result differs from the input, apart from values for the pixels that had none."""
        return bool(self.tunings and self.look.amount) or self.shape != self.scene.layout.shape

    def steered(self, look: Look) -> "Restorer":
        """The same choices under another look."""
        other = copy.copy(self)
        other.look = look
        return other

    def draft(self, box: Box, channel: int = 0, frame: int = 0) -> Draft:
        """Any box of the result, solved now with no more of its surroundings than it needs."""
        blur, size = self.surveys[channel].model.blur, self.scene.layout.size
        is_local = blur.boundary == "unknown" and all(each.solver.method.local for each in self.tunings)
        piece = self.piece(channel, frame, tiles.around(box, size, tiles.halo(blur.reach) if is_local else size))
        return self._draft(piece)

    def piece(self, channel: int, frame: int, tile: tiles.Tile) -> Piece:
        """The work for any window of a frame."""
        layout, tuning = self.scene.layout, self.tunings[channel] if self.tunings else None
        method, parameter = (tuning.solver.method, tuning.choice.parameter) if tuning else (None, 0)
        read, write = (layout.region(channel, frame, box) for box in (tile.read, tile.write))
        model = (tuning.survey if tuning else self.surveys[channel]).model
        return Piece(model, method, parameter, self.look, layout, self.dtype, tile, read, write, self.part)

    def run(
        self, advance: Progress, elsewhere: Callable[["Restorer"], Iterable[Block]] | None = None
    ) -> Iterator[tuple[Box, np.ndarray]]:
        """Each restored piece with its place in the result, from this machine's threads or from `elsewhere`."""
        counts, total = Counter[str](), len(self.pieces)
        for done, block in enumerate(elsewhere(self) if elsewhere else self._blocks(), 1):
            counts += block.set_aside
            yield block.place, block.values
            advance(done / total)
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
        found = (*self.findings, *found, *self._of_the_method())
        result = describe(image, self.surveys, self.tunings, self.psfs, self.reasons, found)
        return replace(result, only=self.only, _estimate=self.estimate)

    def _of_the_method(self) -> Iterator[Finding]:
        if not self.tunings:
            return
        method, model = self.tunings[0].solver.method, self.tunings[0].survey.model
        if method.caveat:
            yield Finding("caveat", None, method.caveat, False)
        yield from self.look.findings
        if model.device is not None and not suits_devices(method, model.blur):
            cause = "A blur that varies" if method.portable else f"Method {method.name}"
            yield Finding("device", None, f"{cause} cannot use device {model.device}, so NumPy did it on the CPU.")

    def _review(self, scene: Scene, settings: Settings, whole: bool) -> None:
        """Correct a given PSF that is a little wrong."""
        kernel, self.findings = psfs.reviewed(scene, self.surveys[0])
        if kernel is not self.psfs[0].kernel:
            self.psfs = [replace(self.psfs[0], kernel=kernel)]
            self.surveys = [Survey.of(scene, 0, kernel, settings, whole)]

    def _blocks(self) -> Iterable[Block]:
        return threads.stream(lambda piece: self._draft(piece).block(self.look), self.pieces)

    def _draft(self, piece: Piece) -> Draft:
        """Where the survey was the whole image, one solve serves both the result and its verdict."""
        layout = self.scene.layout
        if self.tunings and layout.frames == 1 and not self.part:
            tuning = self.tunings[0 if layout.channel is None else piece.read[layout.channel].start]
            if tuning.survey.boxes == [piece.tile.read]:
                return piece.solved(tuning.window, tuning.point)
        return piece.draft(self.scene.read(piece.read))

    def _tiles(self, kernels: list[Kernel], solver: Solver, settings: Settings) -> list[tiles.Tile]:
        """Each frame's tiles, provided that they make sense and fit in memory."""
        layout, truth = self.scene.layout, self.scene.truth
        if truth is not None and truth.shape != self.shape:
            raise DeblurError(f"the truth has shape {truth.shape}: give one of the result's shape, {self.shape}")
        reach = tuple(np.max([kernel.shape for kernel in kernels], axis=0).tolist())
        core = tiles.core(settings.tile, layout.size, layout.colours, reach, solver.method, settings.boundary)
        halo = tiles.halo(reach, core)
        cuts = list(tiles.cut(tiles.edges(layout.size, core), halo))
        if settings.boundary == "full":
            frame = tuple(slice(0, self.shape[axis]) for axis in layout.spatial)
            cuts = [cuts[0]._replace(keep=frame, write=frame)]
        piece = [min(n, c + 2 * h) + k for n, c, h, k in zip(layout.size, core, halo, reach, strict=True)]
        at_once = min(threads.count(), len(cuts) * layout.frames * layout.channels)
        cure = "use smaller tiles (with 'tv' or 'rl'), fewer workers, a smaller PSF or a crop"
        each = layout.colours * _BYTES_PER_VALUE + _BYTES_PER_PIXEL * (len(piece) == 2)
        require_memory(at_once * math.prod(piece) * each, cure)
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
