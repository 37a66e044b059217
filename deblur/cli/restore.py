"""deblur restore"""

import os
from pathlib import Path
from typing import Any

import click

from . import shared
from .account import Account, tell
from .shared import PATH


def _parameter(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    values = [click.FLOAT(part, option, context) for part in text.split(",")] if text else [None]
    return values if len(values) > 1 else values[0]


def _part(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    is_file = text is not None and (os.path.exists(text) or any(letter.isalpha() for letter in text))  # noqa: PTH110
    return Path(text or "") if is_file else shared.region(context, option, text)


def _focus(context: click.Context, option: click.Parameter, text: str) -> Any:
    """A word, or a row and a column from X,Y."""
    parts = text.lower().replace(",", " ").split()
    if len(parts) != 2 and parts not in (["auto"], ["all"]):
        raise click.BadParameter("give auto, all, or a pixel as X,Y.")
    return parts[0] if len(parts) == 1 else tuple(click.INT(part, option, context) for part in parts[::-1])


def _offset(context: click.Context, option: click.Parameter, text: str) -> Any:
    return "auto" if text.strip().lower() == "auto" else click.FLOAT(text, option, context)


def _tile(context: click.Context, option: click.Parameter, text: str) -> Any:
    return (
        {"auto": "auto", "none": None}[text.lower()]
        if text.lower() in ("auto", "none")
        else click.INT(text, option, context)
    )


_EVERYDAY = (
    "output",
    "amount",
    "grain",
    "focus",
    "kind",
    "axes",
    "preview",
    "crop",
    "like",
    "only",
    "psf",
    "report",
    "overwrite",
    "verbose",
)
_BATCHES = "suffix", "skip_existing", "recursive", "hold"


def _words(option: click.Option, value: Any) -> list[str]:
    if option.is_flag:
        return (option.opts if value else option.secondary_opts)[-1:]
    return [word for each in (value if option.multiple else [value]) for word in (option.opts[-1], each)]


class _Grouped(click.Command):
    """Lists the few options that most people want before all the others."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """Keep the options as they were typed, for the commands that are advised."""
        values, _, order = self.make_parser(ctx).parse_args(list(args))
        ctx.obj = {each.name: _words(each, values[each.name]) for each in order if isinstance(each, click.Option)}
        return super().parse_args(ctx, args)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        options = (each for each in self.get_params(ctx) if isinstance(each, click.Option))
        rows = {each.name: row for each in options if (row := each.get_help_record(ctx))}
        expert = [name for name in rows if name not in _EVERYDAY + _BATCHES]
        for title, names in ("Everyday options", _EVERYDAY), ("For folders", _BATCHES), ("Expert options", expert):
            with formatter.section(title):
                formatter.write_dl([rows[name] for name in names], col_max=24)


@click.command(cls=_Grouped)
@click.argument("sources", nargs=-1, required=True, type=PATH)
@click.option("-o", "--output", metavar="PATH", help="The file to write, or a folder for several.")
@click.option(
    "--amount",
    type=float,
    default=1.0,
    metavar="0-2",
    help="How much to sharpen: 0 is the input, 1 the automatic result (default), and more is bolder.",
)
@click.option(
    "--grain",
    type=float,
    default=0.0,
    metavar="0-1",
    help="How much of the input's noise to put back, for a less smooth look. By default none.",
)
@click.option(
    "--focus",
    default="auto",
    callback=_focus,
    metavar="all|X,Y",
    help="Mend every depth, or what is as soft as this pixel. By default the subject, and a soft background stays.",
)
@shared.kind
@click.option(
    "--axes", metavar="LETTERS", help="What each axis is, as in TYX or ZCYX, if the file does not say or is wrong."
)
@click.option("--preview", type=PATH, metavar="SHEET", help="Draw a few crops at several amounts. It needs no -o.")
@click.option("--crop", callback=shared.region, metavar="X,Y,W,H", help="The part that the preview shows.")
@click.option(
    "--like",
    type=PATH,
    metavar="OUTPUT",
    help="Repeat the run that made this output or preview. Other options overrule it.",
)
@click.option(
    "--psf",
    multiple=True,
    metavar="SPEC",
    help="The blur, if you know it: a file, or a spec such as disk:4 (out of focus), motion:15,30 or gaussian:2. "
    "See `deblur psf --help`. By default it comes from the file's optics, its stars or the picture itself. stars, "
    "widefield and confocal insist on one of those, and auto:disk, auto:gaussian and auto:motion fit a model. "
    "Repeat it to give one for each channel.",
)
@shared.estimate_from
@shared.trail
@click.option(
    "--only",
    callback=_part,
    metavar="X,Y,W,H|MASK",
    help="Restore only this box, or where this image is not black. The rest stays as it is.",
)
@click.option(
    "--method",
    default="auto",
    metavar="NAME",
    help="auto, judged, blended, direct, learned, tv, tgv, stars, rl, rl-fast, rl-smooth, cgls, hybrid, gd, sgd, "
    "tikhonov or tsvd.",
)
@click.option(
    "--stop",
    default="auto",
    metavar="RULE",
    help="auto, gcv, whiteness, discrepancy, residual[:DELTA], lcurve, balancing or oracle.",
)
@click.option(
    "--parameter",
    callback=_parameter,
    metavar="VALUE",
    help="Fix the parameter of the method, named or automatic, so that no rule runs. -v shows the usual one.",
)
@click.option("--star-fwhm", type=float, metavar="PIXELS", help="How wide stars become. By default half as wide.")
@click.option("--noise", type=float, metavar="SIGMA", help="The noise's deviation. By default it is estimated.")
@click.option("--saturation", type=float, metavar="LEVEL", help="The value at which the sensor is full; inf for none.")
@click.option(
    "--outliers/--no-outliers",
    default=True,
    help="Whether to treat hot and dead pixels, cosmic rays and filler at the edge as missing, as is the default.",
)
@click.option("--offset", default="auto", callback=_offset, metavar="LEVEL", help="The value of no light, or auto.")
@click.option("--mask", type=PATH, help="An image that is not zero where pixels are missing.")
@click.option("--truth", type=PATH, help="The sharp image, for --stop oracle.")
@shared.boundary
@shared.gamma
@shared.dtype
@shared.series
@click.option("--report", type=PATH, help="Also draw a one-page report: a .png, .pdf or .svg file.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON record a file on standard output.")
@shared.verbose
@shared.overwrite
@click.option(
    "--format", "suffix", metavar="SUFFIX", help="The outputs' format. By default each input's, or else TIFF."
)
@click.option("--skip-existing", is_flag=True, help="Pass over files that are finished.")
@click.option("--recursive", is_flag=True, help="Take the folders within folders too.")
@click.option("--hold", is_flag=True, help="Choose on the first file that is not blank, and treat all alike.")
@click.option(
    "--tile",
    default="auto",
    callback=_tile,
    metavar="SIZE",
    help="The side of a piece: auto, none or pixels.",
)
@shared.workers
@click.option("--device", metavar="NAME", help="Solve on a GPU: cuda, cuda:N or mps. It needs the gpu extra.")
@click.option("--scheduler", metavar="ADDRESS", help="Do the work on this Dask scheduler's workers.")
@click.pass_context
def restore(
    context: click.Context,
    sources: tuple[Path, ...],
    output: str | None,
    psf: tuple[str, ...],
    suffix: str | None,
    skip_existing: bool,
    recursive: bool,
    hold: bool,
    **options: Any,
) -> int:
    """Sharpen image files, or folders of them, and say whether it worked.

    Only -o is needed. The PSF (point spread function) is the shape that the blur made of each point of light, and is
    found from the image unless you give it.
    """
    if output is None and options["preview"] is None:
        raise click.UsageError("Missing option '-o' / '--output': name the file to write, or give --preview.")
    from ..files import batch, restore_file
    from ..files.listing import Listing, is_folder
    from ..io import Outputs
    from ..progress import bar

    # Only what was typed overrules the record of --like.
    typed = context.obj
    options = {name: options[name] for name in options.keys() & typed.keys() - {"as_json", "verbose"}}
    if psf:
        options["psf"] = list(psf) if len(psf) > 1 else psf[0]
    if output is None:
        if len(sources) > 1 or is_folder(sources[0]):
            raise click.UsageError("A preview is for one file: name one.")
        tell(restore_file(sources[0], None, progress=True, **options).record(), typed, is_sheet=True)
        return 0
    target = Path(output)
    into_folder = output.endswith(("/", os.sep)) or suffix is not None
    if len(sources) > 1 or any(map(is_folder, (*sources, target))) or into_folder:
        listing = Listing.of(sources, target, suffix, recursive, skip_existing)
        account = Account(listing, typed, batch.begin(listing, options, hold))
        with bar(True) as advance:
            for pair, outcome in batch.run(listing, options, hold, advance):
                account.add(pair, outcome)
        return account.close()
    if skip_existing and os.path.exists(target):  # noqa: PTH110 - it may be no valid name
        Outputs(True, sources).check(target)
        shared.say(f"{target} is there already.")
    else:
        tell(restore_file(sources[0], target, progress=True, **options).record(), typed)
    return 0
