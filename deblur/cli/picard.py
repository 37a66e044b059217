"""deblur picard"""

from pathlib import Path

import click

from ..errors import DeblurError
from . import shared

_MOST_PIXELS = 1 << 20


@click.command()
@click.argument("source", type=shared.PATH)
@click.option("--psf", required=True, metavar="SPEC", help="A file, or a spec such as gaussian:2 or disk:4.")
@click.option(
    "-o",
    "--output",
    type=shared.PATH,
    required=True,
    help="The plot as .png, .svg or .pdf, or its data as .csv.",
)
@click.option("--noise", type=float, metavar="SIGMA", help="The noise's deviation. By default it is estimated.")
@shared.boundary
@shared.gamma
@shared.series
@shared.overwrite
def picard(
    source: Path,
    psf: str,
    output: Path,
    noise: float | None,
    boundary: str,
    gamma: str,
    series: str | None,
    overwrite: bool,
) -> None:
    """Draw the Picard plot, which shows how much of an image survives its blur and noise.

    Colours are averaged, a stack gives its first channel's middle frame, and a large image its central
    megapixel.
    """
    import numpy as np

    from .. import diagnostics
    from ..diagnostics.figures import FIGURES, literal, save
    from ..files.source import Source, naming
    from ..io import Outputs, open_image
    from ..operators import explaining
    from ..operators.blur import Blur
    from ..pipeline import Plan
    from ..pipeline.psfs import check_size
    from ..psf import Field, load
    from ..settings import Settings

    with Outputs(overwrite, source, psf) as outputs, open_image(source, series=series) as picture:
        outputs.claim(output, (*FIGURES, ".csv"))
        with naming(source):
            opened = Source.of(picture, Plan(Settings(psf, gamma=gamma)))
        scene, given = opened.observation, opened.inner_plan.blur
        loaded = given.psfs[0] if given and len(given.psfs) == 1 else load(psf)
        if isinstance(loaded.kernel, Field):
            raise DeblurError("the plot is of one PSF, and this is a field: give the PSF of one place")
        check_size(loaded.kernel, scene.axes.size)
        layout, side = scene.axes, round(_MOST_PIXELS ** (1 / loaded.kernel.ndim))
        box = [slice(max(0, n - side) // 2, min(n, (n + side) // 2)) for n in layout.size]
        data = scene.read(layout.region(0, layout.frames // 2, box)).mean(0, dtype=float)
        if not np.isfinite(data).all():
            raise DeblurError(f"{source} has missing or transparent pixels: give a crop without them")
        if data.shape != layout.size:  # the scene goes on past a crop, whatever it does past the frame
            boundary = "unknown"
        blur = Blur(loaded.kernel, explaining(data.shape, loaded.kernel, boundary).shape, boundary)
        found = diagnostics.picard(blur, data, noise=noise)
        with outputs.writing(output) as temporary:
            if output.suffix.lower() == ".csv":
                columns = np.column_stack([found.singular_values, found.coefficients])
                np.savetxt(temporary, columns, "%.9g", ",", header="singular_value,coefficient", comments="")
            else:
                figure = found.plot()
                figure.suptitle(literal(source.name))
                save(figure, temporary, dpi=130)
    shared.say(
        f"{output}: about {found.rank} of {found.coefficients.size} components stand above "
        f"noise of {found.noise:.3g}. {found.note}"
    )
    for warning in *picture.metadata.get("notes", ()), *loaded.warnings:
        shared.say(f"  warning: {warning}")
