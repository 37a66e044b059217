"""A contact sheet: a few crops under several looks and, where the PSF is in doubt, under each candidate."""

import shlex
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..backend import threads
from ..errors import DeblurError
from ..io import Outputs, Picture, put_image
from ..io.outputs import PathLike
from ..observation import Box, as_box, centred
from ..pipeline import Restoration
from ..pipeline.look import Look
from ..pipeline.restorer import Restorer
from ..pipeline.verdict import OUTCOMES
from ..settings import Settings
from ..text import spelt
from . import mosaic
from .display import tones
from .source import Source

SUFFIXES = ".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff"

_PLANE, _VOLUME = (256, 256), (32, 112, 112)
_MOST_SIDE = 1500  # of a crop that is asked for
_ROWS, _CHANNELS = 3, 4
_LOOKS = Look(0), Look(0.5), Look(), Look(1.5), Look(grain=0.5)
_GAP, _LINE, _PAPER, _INK = 8, 18, (32, 32, 32), (235, 235, 235)


class Place(NamedTuple):
    box: Box
    channel: int
    frame: int


class _Row(NamedTuple):
    title: str
    labels: list[str]
    panels: list[Image.Image]


def draw(outputs: Outputs, path: PathLike, opened: Source, settings: Settings, restorer: Restorer, crop: Any) -> None:
    """Write the sheet, whose name has been claimed. `crop` is rows and columns, or None to have some chosen."""
    places, result = _places(restorer, mosaic.region_of_planes(crop) if opened.is_mosaic else crop), restorer.result()
    looks = list(dict.fromkeys([*_LOOKS, restorer.look])) if restorer.tunings else [Look(0)]
    jobs = [(opened, restorer, place, "", looks) for place in places]
    for spec in _rivals(result):
        with suppress(DeblurError):  # A guess may not suit so small an image.
            other = opened.with_psf(spec, settings)
            if (rival := other.restorer(settings.for_psf(spec))).tunings:
                jobs.append((other, rival, places[0], f"--psf {shlex.quote(spec)}", list(_LOOKS)))
    heading = f"{OUTCOMES[result.verdict.outcome]} To get a panel, give its flags and -o in place of --preview."
    sheet = _sheet(heading, list(threads.stream(lambda job: _row(*job), jobs)))
    picture = opened.light.picture
    keys = ("icc", "transfer", "chromaticities") if picture.samples - picture.has_alpha == 3 and picture.curve else ()
    colours = {key: picture.metadata[key] for key in keys if key in picture.metadata}
    put_image(outputs, path, Picture(np.asarray(sheet), "YXS", colours), reserved=True)


def _rivals(result: Restoration) -> tuple[str, ...]:
    if result.verdict.outcome == "improved":
        return ()
    return result._estimate._rivals if result._estimate else ("auto",) * (result.verdict.advice == "auto")


def _places(restorer: Restorer, crop: Any) -> list[Place]:
    """The crops that the parameter was chosen on are those with most to show."""
    layout, places = restorer.scene.axes, []
    size = tuple(restorer.shape[axis] for axis in layout.spatial)
    sides = _PLANE if len(size) == 2 else _VOLUME
    asked = () if crop is None else as_box(crop, size, "crop")[-2:]
    if any(side.stop - side.start > _MOST_SIDE for side in asked):
        raise DeblurError(f"the crop is over {_MOST_SIDE} pixels a side: give a smaller one, or restore the whole")
    for channel, survey in enumerate(restorer.surveys[:_CHANNELS]):
        for box in survey.boxes[: None if layout.channels == 1 and len(size) == 2 and not asked else 1]:
            near = tuple(map(centred, box, sides, size))
            places.append(Place((*near[: len(near) - len(asked)], *asked), channel, survey.frame))
    apart = [place for k, place in enumerate(places) if not any(_repeats(place, other) for other in places[:k])]
    return apart[: max(_ROWS, layout.channels)]


def _repeats(place: Place, other: Place) -> bool:
    near = (abs(a.start - b.start) < 0.6 * (a.stop - a.start) for a, b in zip(place.box, other.box, strict=True))
    return place.channel == other.channel and all(near)


def _row(opened: Source, restorer: Restorer, place: Place, flags: str, looks: list[Look]) -> _Row:
    layout, draft, picture = restorer.scene.axes, restorer.draft(*place), opened.light.picture
    views = [_flat(opened.light.encode(layout.planes(draft.block(look).values)), picture) for look in looks]
    shown = tones(picture, np.concatenate([view.ravel() for view in views]))
    panels = [Image.fromarray(np.rint(255 * shown(view)).astype("u1")).convert("RGB") for view in views]
    zoom = max(1, _PLANE[1] // panels[0].width)
    panels = [each.resize((zoom * each.width, zoom * each.height), Image.Resampling.NEAREST) for each in panels]
    *_, rows, columns = place.box
    numbers = columns.start, rows.start, columns.stop - columns.start, rows.stop - rows.start
    title = "--crop " + ",".join(str(n * (1 + opened.is_mosaic)) for n in numbers)
    title += f", channel {place.channel + 1}" * (layout.channels > 1)
    title += f", frame {place.frame + 1}" * (layout.frames > 1)
    title += ", from above and from the side" * (len(place.box) > 2) + ", with another PSF" * bool(flags)
    return _Row(title, [" ".join(_flags(flags, look, restorer.look)) for look in looks], panels)


def _flags(psf: str, look: Look, asked: Look) -> Iterator[str]:
    if not look.amount:
        yield "the input"
        return
    yield from filter(None, [psf, f"--amount {look.amount:g}"])
    if look.grain or asked.grain:
        yield f"--grain {look.grain:g}"


def _flat(planes: np.ndarray, picture: Picture) -> np.ndarray:
    """As grey or RGB. A volume is the brightest value along z, over the brightest along y."""
    if planes.ndim > 3:
        stretch = picture.spacing.get("Z", 2) / picture.spacing.get("X", 1) if "Z" in picture.spacing else 2
        side = planes.max(2).repeat(int(np.clip(round(stretch), 1, 4)), 1)
        planes = np.concatenate([planes.max(1), np.full_like(side[:, :2], np.nan), side], 1)
    if picture.metadata.get("cmyk"):
        white = picture.white or 1
        planes = (white - planes[:3]) * (1 - planes[3] / white)
    return np.moveaxis(planes, 0, -1) if len(planes) == 3 else planes.mean(0)


def _sheet(heading: str, rows: list[_Row]) -> Image.Image:
    font, step = ImageFont.load_default(14), max(_PLANE[1], *(row.panels[0].width for row in rows)) + _GAP
    width = _GAP + step * max(3, *(len(row.panels) for row in rows))
    heights = [row.panels[0].height + 3 * _LINE + 2 * _GAP for row in rows]
    sheet = Image.new("RGB", (width, 2 * _LINE + 2 * _GAP + sum(heights)), _PAPER)
    pen, top = ImageDraw.Draw(sheet), 2 * _LINE + 2 * _GAP

    def write(text: str, x: int, y: int, room: int) -> None:
        lines = textwrap.fill(spelt(text, str.isascii), room // 7, break_on_hyphens=False)
        pen.multiline_text((x, y), lines, _INK, font)

    write(heading, _GAP, _GAP, width)
    for row, height in zip(rows, heights, strict=True):
        write(row.title, _GAP, top, width)
        for column, (label, panel) in enumerate(zip(row.labels, row.panels, strict=True)):
            sheet.paste(panel, (_GAP + column * step, top + _LINE + 2))
            write(label, _GAP + column * step, top + _LINE + panel.height + 4, step)
        top += height
    return sheet
