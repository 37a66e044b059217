"""deblur blur"""

from pathlib import Path

import click

from . import shared


@click.command()
@click.argument("source", type=shared.PATH)
@shared.output
@click.option("--psf", required=True, metavar="SPEC", help="A file, or a spec such as gaussian:2 or disk:4.")
@click.option("--sigma", type=float, help="Add white noise of this deviation, in the file's units.")
@click.option("--level", type=float, help="Add white noise of this norm, relative to the image's.")
@click.option("--gain", type=float, help="Add photon noise, with each photon worth this much.")
@click.option("--seed", type=click.IntRange(0), default=0, help="The noise's seed.")
@click.option("--truth", type=shared.PATH, help="Also write the sharp image that a restoration should match.")
@shared.boundary
@shared.gamma
@shared.dtype
@shared.series
@shared.overwrite
def blur(
    source: Path,
    output: Path,
    psf: str,
    sigma: float | None,
    level: float | None,
    gain: float | None,
    seed: int,
    truth: Path | None,
    boundary: str,
    gamma: str,
    dtype: str | None,
    series: str | None,
    overwrite: bool,
) -> None:
    """Blur a sharp image and add noise, to try things where the answer is known.

    By default light from outside the frame enters it, as in a camera, so the output is a little smaller.
    """
    import numpy as np

    from ..files import mosaic
    from ..files.light import Light
    from ..files.source import axes_of, naming
    from ..files.store import Store
    from ..io import Outputs, Picture, create_image, read_image
    from ..io.faults import writing
    from ..io.formats import by_suffix
    from ..psf import load
    from ..psf.sampling import Grid
    from ..simulation import degrade

    with Outputs(overwrite, source, psf) as outputs:
        for path in filter(None, (output, truth)):
            outputs.check(path)
        picture = read_image(source, series=series)
        loaded = load(psf, Grid.of(picture))
        warnings = [*picture.metadata.get("notes", ()), *loaded.warnings]
        if picture.has_alpha:  # the frame changes size, and alpha has no part in the blur
            shown = picture.pixels[..., :-1] * (picture.pixels[..., -1:] > 0)  # What was hidden stays so.
            picture = Picture(shown, picture.axes, {**picture.metadata, "alpha": False})
            warnings.append("The alpha channel was left out.")
        with naming(source):
            if picture.is_mosaic:
                raise mosaic.refusal("whose colours a blur would mix")
            light = Light.of(picture, gamma)
            layout, sharp = (
                axes_of(light, loaded.kernel.ndim, 1),
                np.array(light[(slice(None),) * len(light.shape)], float),
            )
            made = degrade(sharp, layout, loaded.kernel, sigma, level, gain, boundary, seed)
        stores = []
        for path, array in zip(filter(None, (output, truth)), (made.data, made.truth), strict=False):
            # A frame that shrinks loses the smaller half of the margin first, and one that grows gains the larger.
            origin = {
                axis: (old - new) // 2
                for axis, old, new in zip(picture.axes, sharp.shape, array.shape, strict=True)
                if old != new
            }
            with writing(path):
                chosen = by_suffix(path)
            store = Store(light, dtype, f"deblur: blurred with PSF {loaded.spec or 'given'}", origin, chosen.name)
            store.values(array)
            if store.loss and dtype is None and "float32" in chosen.dtypes:
                store = store.in_floats()
            stores.append(store)
            with create_image(path, store.like, array.shape, store.dtype, outputs) as sink:
                store.put(sink, tuple(slice(0, n) for n in array.shape), array)
    shared.say(f"{output}: blurred with PSF {psf}; {stores[0].clipped:.2%} of the values were clipped.")
    for warning in *warnings, *(finding.text for finding in stores[0].findings):
        shared.say(f"  warning: {warning}")
