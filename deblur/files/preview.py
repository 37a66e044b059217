"""A contact sheet: a few crops at several amounts and, where the PSF is in doubt, under each candidate."""

import shlex
import textwrap
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..backend import threads
from ..errors import DeblurError
from ..io import Outputs, Picture, put_image, records, tags
from ..io.outputs import PathLike
from ..observation import Box, as_box, centred, sides
from ..pipeline import Plan, Restoration, psfs
from ..pipeline.execute import window
from ..text import spelt
from . import mosaic, overview, record
from .display import tones
from .source import Source

SUFFIXES = ".png", ".jpg", ".jpeg", ".webp", ".tif", ".tiff"

_PLANE, _VOLUME = (256, 256), (32, 112, 112)
_MOST_SIDE = 1500  # of a crop that is asked for
_ROWS, _CHANNELS = 3, 4
_MIXES = (0, 0), (0.5, 0), (1, 0), (1.5, 0), (1, 0.5)  # of amount and grain
_GAP, _LINE, _PAPER, _INK = 8, 18, (32, 32, 32), (235, 235, 235)
_MARK = 255, 140, 0


class Place(NamedTuple):
    box: Box
    channel: int
    frame: int


class _Row(NamedTuple):
    title: str
    labels: list[str]
    panels: list[Image.Image]


def sheet(outputs: Outputs, path: PathLike, source: Source, crop: Any) -> Callable[[Source, Restoration], None]:
    """A function that draws the sheet, of the rows and columns in `crop` or else of some that it chooses.

    The sheet holds the record of the run, so the run that follows need not search again.
    """
    outputs.claim(path, SUFFIXES)
    picture, size = source.light.picture, source.observation.axes.size[-2:]
    if crop is not None:
        crop = as_box(
            mosaic.part_of_planes(crop, picture.pixels.shape[-2:]) if source.is_mosaic else crop, size, "crop"
        )
        if max(sides(crop)) > _MOST_SIDE:
            raise DeblurError(f"the crop is over {_MOST_SIDE} pixels a side: give a smaller one, or restore the whole")

    def draw(opened: Source, result: Restoration) -> None:
        places, settings = _places(result, crop or ()), opened.plan.settings
        mixes = list(dict.fromkeys([*_MIXES, (settings.amount, settings.grain)]))
        mixes = mixes[: 1 if result.parameter is None else None]
        rows = list(threads.stream(lambda place: _row(opened, result, place, "", mixes), places))
        rows += filter(None, threads.stream(lambda spec: _rival_row(opened, spec, places[0]), _rivals(result)))
        heading = f"{result.verdict.summary} To get a panel, give its flags, -o, and --like in place of --preview."
        image = _sheet(heading, rows)
        if opened.plan.channels[0].judge:
            image = _beside(_overview(opened, result, [place.box for place in places]), image)
        is_colour = picture.samples - picture.has_alpha == 3 and picture.curve
        keys = {"icc", "transfer", "chromaticities"} & picture.metadata.keys() if is_colour else ()
        colours = {key: picture.metadata[key] for key in keys}
        colours = tags.with_srgb_curve(colours) if picture.curve and picture.curve.headroom > 1 else colours
        metadata = colours | {records.KEY: record.stored(result, opened.light) | {"preview": True}}
        put_image(outputs, path, Picture(np.asarray(image), "YXS", metadata), reserved=True)

    return draw


def _rivals(result: Restoration) -> tuple[str, ...]:
    if result.verdict.outcome == "improved":
        return ()
    return result._blur.rivals or ("auto",) * (result.verdict.advice == "auto")


def _rival_row(opened: Source, spec: str, place: Place) -> _Row | None:
    """None if the guess changes nothing, or does not suit so small an image."""
    asked = opened.plan.settings.updated(psf=spec, **{} if psfs.is_auto(spec) else {"region": None, "trail": None})
    with suppress(DeblurError):
        other, rival = Source.of(opened.light.picture, Plan(asked)).completed()
        if rival.parameter is not None:
            return _row(other, rival, place, f"--psf {shlex.quote(spec)}", list(_MIXES))
    return None


def _places(result: Restoration, crop: Box) -> list[Place]:
    """The crops that the parameter was chosen on are those with most to show."""
    plan, places = result._plan, []
    size = tuple(span.stop for span in plan.tiles[-1].write)
    for channel, sample in enumerate(result._samples[:_CHANNELS]):
        for box in sample.boxes[: None if plan.axes.channels == 1 and len(size) == 2 and not crop else 1]:
            box = tuple(slice(span.start * sample.channel.zoom, span.stop * sample.channel.zoom) for span in box)
            near = tuple(map(centred, box, _PLANE if len(size) == 2 else _VOLUME, size))
            asked = as_box(crop, size[-2:], "crop") if crop else ()
            places.append(Place((*near[: len(near) - len(asked)], *asked), channel, sample.frame))
    apart = [place for k, place in enumerate(places) if not any(_repeats(place, other) for other in places[:k])]
    return apart[: max(_ROWS, plan.axes.channels)]


def _repeats(place: Place, other: Place) -> bool:
    near = (abs(a.start - b.start) < 0.6 * (a.stop - a.start) for a, b in zip(place.box, other.box, strict=True))
    return place.channel == other.channel and all(near)


def _row(opened: Source, result: Restoration, place: Place, flags: str, mixes: list[tuple[float, float]]) -> _Row:
    axes, picture = opened.plan.axes, opened.light.picture
    _, mix = window(opened.plan, opened.observation, result._samples, *place)
    views = [_flat(opened.light.encode(axes.planes(mix(*each))), picture) for each in mixes]
    shown = tones(picture, np.concatenate([view.ravel() for view in views]))
    panels = [Image.fromarray(np.rint(255 * shown(view)).astype("u1")).convert("RGB") for view in views]
    zoom = max(1, min(_PLANE[1] // panels[0].width, 2 * _PLANE[0] // panels[0].height))
    panels = [each.resize((zoom * each.width, zoom * each.height), Image.Resampling.NEAREST) for each in panels]
    *_, rows, columns = place.box
    numbers = columns.start, rows.start, *sides((columns, rows))
    title = "--crop " + ",".join(str(n * (1 + opened.is_mosaic)) for n in numbers)
    title += f", channel {place.channel + 1}" * (axes.channels > 1)
    title += f", frame {place.frame + 1}" * (axes.frames > 1)
    title += ", from above and from the side" * (len(place.box) > 2) + ", with another PSF" * bool(flags)
    return _Row(title, [" ".join(_flags(flags, *each, opened.plan.settings.grain)) for each in mixes], panels)


def _overview(opened: Source, result: Restoration, boxes: list[Box]) -> Image.Image:
    """The frame with the crops' outlines, over the same in grey with the changes in orange."""
    picture, planes = opened.light.picture, overview.frame(opened)
    view, (change, count) = (
        _flat(opened.light.encode(planes), picture),
        overview.changes(opened, result, planes.shape[1:]),
    )
    frame = Image.fromarray(np.rint(255 * tones(picture, view)(view)).astype("u1")).convert("RGB")
    tint = Image.fromarray(np.rint(200 * _flat(change[None], picture)).astype("u1"))
    changed = Image.composite(Image.new("RGB", frame.size, _MARK), frame.convert("L").convert("RGB"), tint)
    height, scale = opened.plan.axes.size[0], frame.width / opened.plan.axes.size[1]
    for rows, columns in boxes:
        top, bottom = (
            (height - rows.stop, height - rows.start) if picture.metadata.get("bottom_up") else rows.indices(height)[:2]
        )
        ImageDraw.Draw(frame).rectangle(
            [scale * at for at in (columns.start, top, columns.stop, bottom)], None, _MARK, 2
        )
    title = "Where it is changed" + f", from {count} places that were tried" * bool(count)
    return _sheet("", [_Row("The whole frame, and the crops", [""], [frame]), _Row(title, [""], [changed])], 1)


def _beside(*sheets: Image.Image) -> Image.Image:
    both = Image.new("RGB", (sum(each.width for each in sheets), max(each.height for each in sheets)), _PAPER)
    both.paste(sheets[0])
    both.paste(sheets[1], (sheets[0].width, 0))
    return both


def _flags(psf: str, amount: float, grain: float, asked_grain: float) -> Iterator[str]:
    if not amount:
        yield "the input"
        return
    yield from filter(None, [psf, f"--amount {amount:g}"])
    if grain or asked_grain:
        yield f"--grain {grain:g}"


def _flat(planes: np.ndarray, picture: Picture) -> np.ndarray:
    """As grey or RGB. A volume is the brightest value along z, over the brightest along y."""
    planes = planes[..., ::-1, :] if picture.metadata.get("bottom_up") else planes
    if planes.ndim > 3:
        stretch = picture.spacing.get("Z", 2) / picture.spacing.get("X", 1) if "Z" in picture.spacing else 2
        side = planes.max(2).repeat(int(np.clip(round(stretch), 1, 4)), 1)
        planes = np.concatenate([planes.max(1), np.full_like(side[:, :2], np.nan), side], 1)
    if picture.metadata.get("cmyk"):
        white = picture.white or 1
        planes = (white - planes[:3]) * (1 - planes[3] / white)
    return np.moveaxis(planes, 0, -1) if len(planes) == 3 else planes.mean(0)


def _sheet(heading: str, rows: list[_Row], columns: int = 3) -> Image.Image:
    font, step = ImageFont.load_default(14), max(_PLANE[1], *(row.panels[0].width for row in rows)) + _GAP
    width = _GAP + step * max(columns, *(len(row.panels) for row in rows))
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
