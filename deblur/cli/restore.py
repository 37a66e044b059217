"""deblur restore"""

import json
import os
from pathlib import Path
from typing import Any

import click

from ..errors import DeblurError
from . import shared
from .shared import PATH, say


def _parameter(context: click.Context, option: click.Parameter, text: str | None) -> Any:
    values = [click.FLOAT(part, option, context) for part in text.split(",")] if text else [None]
    return values if len(values) > 1 else values[0]


def _tile(context: click.Context, option: click.Parameter, text: str) -> Any:
    return (
        {"auto": "auto", "none": None}[text.lower()]
        if text.lower() in ("auto", "none")
        else click.INT(text, option, context)
    )


@click.command()
@click.argument("sources", nargs=-1, required=True, type=PATH)
@click.option("-o", "--output", required=True, metavar="PATH", help="The file to write, or a folder for several.")
@click.option(
    "--psf",
    multiple=True,
    metavar="SPEC",
    help="A file, or a spec such as gaussian:2, disk:4 or motion:15,30 (see `deblur psf --help`); repeat it for "
    "one a channel. By default it is estimated; auto:disk, auto:gaussian and auto:motion fit a model.",
)
@shared.estimate_from
@click.option(
    "--method", default="auto", metavar="NAME", help="auto, learned, tv, rl, rl-fast, cgls, gd, sgd, tikhonov or tsvd."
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
    help="Fix the method's parameter, so that no rule runs.",
)
@click.option("--noise", type=float, metavar="SIGMA", help="The noise's deviation. By default it is estimated.")
@click.option("--saturation", type=float, metavar="LEVEL", help="The value at which the sensor is full; inf for none.")
@click.option("--mask", type=PATH, help="An image that is not zero where pixels are missing.")
@click.option("--truth", type=PATH, help="The sharp image, for --stop oracle.")
@shared.boundary
@shared.gamma
@shared.dtype
@click.option("--report", type=PATH, help="Also draw a one-page report: a .png, .pdf or .svg file.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON record a file on standard output.")
@shared.overwrite
@click.option("--format", "suffix", metavar="SUFFIX", help="Batches: the outputs' format. By default each input's.")
@click.option("--skip-existing", is_flag=True, help="Batches: pass over files that are finished.")
@click.option("--hold", is_flag=True, help="Batches: choose on the first file, and treat all alike.")
@click.option(
    "--tile",
    default="auto",
    callback=_tile,
    metavar="SIZE",
    help="The side of a piece: auto, none or pixels.",
)
@click.option("--workers", type=int, metavar="N", help="Threads to use. By default one for each CPU allowed.")
@click.option("--scheduler", metavar="ADDRESS", help="Do the work on this Dask scheduler's workers.")
def restore(
    sources: tuple[Path, ...],
    output: str,
    psf: tuple[str, ...],
    as_json: bool,
    suffix: str | None,
    skip_existing: bool,
    hold: bool,
    **options: Any,
) -> int:
    """Sharpen image files, or folders of them, and say what was chosen."""
    from ..files import restore_file
    from ..files.paths import claim
    from ..io import is_image

    kernel, target = list(psf) if len(psf) > 1 else (*psf, "auto")[0], Path(output)
    into_folder = output.endswith(("/", os.sep)) or suffix is not None
    if len(sources) > 1 or any(p.is_dir() and not is_image(p) for p in (*sources, target)) or into_folder:
        return _batch(sources, target, kernel, suffix, skip_existing, hold, as_json, options)
    if skip_existing and target.exists():
        claim(target, True, *sources)
        say(f"{target} is there already.")
    else:
        _tell(restore_file(sources[0], target, kernel, progress=True, **options).record(), as_json)
    return 0


def _batch(
    sources: tuple[Path, ...],
    folder: Path,
    psf: Any,
    suffix: str | None,
    skip_existing: bool,
    hold: bool,
    as_json: bool,
    options: dict[str, Any],
) -> int:
    from ..files.batch import Batch
    from ..progress import bar
    from ..restoration.result import RECORD_FORMAT

    batch = Batch.into(folder, sources, suffix)
    todo = Batch([pair for pair in batch.pairs if not (skip_existing and pair[1].exists())])
    todo.begin(psf, options)
    failed = 0
    with bar(True) as advance:
        if hold and todo.pairs:
            psf, options = batch.held(psf, options)
        for (source, _), outcome in zip(todo.pairs, todo.run(psf, options, advance), strict=True):
            if isinstance(outcome, DeblurError):
                failed += 1
                say(f"error: {outcome}")
                if as_json:
                    click.echo(json.dumps({"format": RECORD_FORMAT, "source": str(source), "error": str(outcome)}))
            else:
                _tell(outcome, as_json)
    say(f"{len(todo.pairs) - failed} restored, {len(batch.pairs) - len(todo.pairs)} skipped, {failed} failed.")
    return int(failed > 0)


def _tell(record: dict[str, Any], as_json: bool) -> None:
    from ..restoration import Verdict

    if as_json:
        click.echo(json.dumps(record))
    light = "" if record["encoding"] == "linear" else f", in linear light ({record['encoding']} undone)"
    say(f"{record['target']}: method {record['method']}, PSF {record['psf']}{light}. {record['reason']}")
    if record["parameter"] is not None:
        clipped = f" {record['clipped']:.2%} of the values were clipped." if record["clipped"] else ""
        say(f"  {Verdict(**record['verdict'])}{clipped}")
    for warning in record["warnings"]:
        say(f"  warning: {warning}")
