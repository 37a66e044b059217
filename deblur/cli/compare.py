"""deblur compare"""

from pathlib import Path
from typing import Any

import click

from ..errors import DeblurError
from . import shared


@click.command()
@click.argument("source", type=shared.PATH)
@click.option(
    "--psf",
    multiple=True,
    metavar="SPEC",
    help="A file or a spec, as for restore. By default it is estimated.",
)
@click.option(
    "--method",
    "methods",
    multiple=True,
    metavar="NAMES",
    help="Such as sgd,cgls,tv, or FILE.py:NAME for your own. By default all.",
)
@click.option(
    "--stop",
    "stops",
    multiple=True,
    metavar="RULES",
    help="Such as gcv,residual:0.99, or FILE.py:NAME for your own. By default auto.",
)
@click.option("--truth", type=shared.PATH, help="The sharp image, for PSNR, SSIM and the loss against the best.")
@click.option(
    "-o",
    "--output",
    "paths",
    multiple=True,
    type=shared.PATH,
    help="The table as .csv or .json, or the sheet as .png, .svg or .pdf. Repeat it for both.",
)
@click.option("--noise", type=float, metavar="SIGMA", help="The noise's deviation. By default it is estimated.")
@click.option("--mask", type=shared.PATH, help="An image that is not zero where pixels are missing.")
@shared.boundary
@shared.gamma
@shared.series
@click.option("--json", "as_json", is_flag=True, help="Print the table as JSON.")
@shared.overwrite
def compare(
    source: Path,
    psf: tuple[str, ...],
    methods: tuple[str, ...],
    stops: tuple[str, ...],
    truth: Path | None,
    paths: tuple[Path, ...],
    noise: float | None,
    mask: Path | None,
    boundary: str,
    gamma: str,
    series: str | None,
    as_json: bool,
    overwrite: bool,
) -> None:
    """Run several methods and rules on one image, and print a table of the results.

    A run that fails is a row that says why. Scores are in linear light, and the loss is how many dB a row
    lies under the best point of its method's path.
    """
    from ..comparison import table
    from ..comparison.run import run
    from ..files.source import Source, naming, read_mask
    from ..io import Outputs, open_image
    from ..pipeline import Plan
    from ..settings import Settings

    kernel = list(psf) if len(psf) > 1 else (*psf, "auto")[0]
    code = [part.strip().rpartition(":")[0] for text in (*methods, *stops) for part in (text, *text.split(","))]
    with Outputs(overwrite, source, kernel, truth, mask, code) as outputs, open_image(source, series=series) as picture:
        for path in paths:
            outputs.claim(path, table.SUFFIXES)
        settings = Settings(kernel, noise=noise, boundary=boundary, mask=read_mask(mask), gamma=gamma)
        with naming(source):
            opened = Source.of(picture, Plan(settings), truth)
        chosen = _named(methods) or None, _named(stops) or "auto"
        found = run(opened.inner_plan, opened.observation, *chosen, picture.white, opened.light.encode, progress=True)
        shared.emit(table.as_json(found.rows) if as_json else str(found))
        for path in paths:
            with outputs.writing(path) as temporary:
                table.save(found, temporary)
    for note in picture.metadata.get("notes", ()):
        shared.say(f"warning: {note}")
    for row in found.rows:
        for warning in row.result.warnings if row.result else ():
            shared.say(f"warning: {row.method}, {row.rule}: {warning}")


def _named(texts: tuple[str, ...]) -> list[Any]:
    """Names as they are, and for FILE.py:NAME what that file defines."""
    found: list[Any] = []
    for text in texts:
        file, _, name = text.rpartition(":")
        if file.lower().endswith(".py") and Path(file).is_file():  # the commas in a path separate nothing
            found.append(_defined(file, name))
        elif "," in text:
            found += _named(tuple(part.strip() for part in text.split(",") if part.strip()))
        elif (file or name).lower().endswith(".py"):
            raise DeblurError(f"cannot take {text} as your own code: give FILE.py:NAME, for a file that exists")
        else:
            found.append(text)
    return found


def _defined(file: str, name: str) -> Any:
    import runpy

    try:
        defined = runpy.run_path(file)
    except Exception as error:
        raise DeblurError(f"{file} does not run ({type(error).__name__}: {error}): correct it") from error
    if name not in defined:
        raise DeblurError(f"{file} defines no {name!r}: give the name of a function or Method in it")
    return defined[name]
