"""deblur psf"""

from pathlib import Path

import click

from ..errors import DeblurError
from . import shared


class _WithSpecs(click.Command):
    """Lists the specs in its help, and imports their table only then."""

    def format_epilog(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        from ..psf import SPECS

        formatter.write("\nSpecs, with sizes in pixels:\n" + "".join(f"  {line}\n" for line in SPECS.splitlines()))


@click.command(cls=_WithSpecs)
@click.argument("spec", required=False)
@shared.output
@click.option("--from-bead", "bead", type=shared.PATH, help="Prepare the PSF from an image of beads or stars.")
@click.option("--estimate", "blurred", type=shared.PATH, help="Estimate the PSF from a blurred picture.")
@shared.estimate_from
@shared.trail
@shared.gamma
@shared.series
@shared.overwrite
def psf(
    spec: str | None,
    output: Path,
    bead: Path | None,
    blurred: Path | None,
    region: tuple[slice, slice] | None,
    trail: tuple[slice, slice] | None,
    gamma: str,
    series: str | None,
    overwrite: bool,
) -> None:
    """Write a PSF to a file: from a SPEC, a bead or star, or a blurred picture.

    With --estimate, SPEC may be stars, auto:gaussian, auto:disk or auto:motion. TIFF, FITS and .npy files keep the
    exact values; PNG has 16 bits and is easy to look at. A blur that differs across the frame needs .npz.
    """
    from ..files.kernel import from_bead, from_picture, writer
    from ..io import Outputs
    from ..pipeline.psfs import is_auto
    from ..psf import Field, load
    from ..settings import Settings

    if [bool(spec) and not (blurred and is_auto(spec)), bool(bead), bool(blurred)].count(True) != 1:
        raise DeblurError("give one of a spec such as gaussian:2, --from-bead FILE and --estimate FILE")
    if (trail and not blurred) or (region and not (bead or blurred)):
        raise DeblurError("--region needs --estimate or --from-bead, and --trail --estimate: add that")
    with Outputs(overwrite, spec, bead, blurred) as outputs:
        write = writer(outputs, output)
        if blurred:
            found, reason = from_picture(
                blurred, Settings(spec or "auto", region=region, trail=trail, gamma=gamma, series=series)
            )
        else:
            found, reason = from_bead(bead, series, region) if bead else (load(spec or ""), "")
        write(found)
    shared.say(f"{output}: a PSF of {' × '.join(map(str, found.kernel.shape))} pixels. {reason}".strip())
    if isinstance(found.kernel, Field) and output.suffix.lower() != ".npz":
        shared.say("  warning: The PSF differs across the frame, and this is the middle's: write a .npz file for all.")
    for warning in found.warnings:
        shared.say(f"  warning: {warning}")
