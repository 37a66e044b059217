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
    overwrite: bool,
) -> None:
    """Blur a sharp image and add noise, to try things where the answer is known.

    By default light from outside the frame enters it, as in a camera, so the output is a little smaller.
    """
    from contextlib import ExitStack

    import numpy as np

    from ..errors import DeblurError
    from ..files.light import Light, Store
    from ..files.paths import claim
    from ..io import Picture, create_image, read_image
    from ..psf import load
    from ..restoration.layout import Layout
    from ..simulation import degrade

    targets = [claim(path, overwrite, source, psf) for path in (output, truth) if path]
    if truth and truth.resolve() == output.resolve():
        raise DeblurError(f"the blurred image and the truth would both be {output}: give them different names")
    kernel, picture = load(psf).kernel, read_image(source)
    if picture.has_alpha:  # the frame changes size, and alpha has no part in the blur
        picture = Picture(picture.pixels[..., :-1], picture.axes, {**picture.metadata, "alpha": False})
        shared.say("warning: The alpha channel was left out.")
    light = Light.of(picture, gamma)
    layout = Layout.of_file(light.shape, picture.axes, kernel.ndim, 1)
    arrays = degrade(np.array(light.decode(picture.pixels), float), layout, kernel, sigma, level, gain, boundary, seed)
    store = Store(light, dtype, f"deblur: blurred with PSF {psf}")
    with ExitStack() as stack:
        for target, array in zip(targets, arrays, strict=False):
            sink = stack.enter_context(create_image(target, store.like, array.shape, store.dtype))
            store.put(sink, tuple(slice(0, n) for n in array.shape), array)
    shared.say(f"{output}: blurred with PSF {psf}; {store.clipped:.2%} of the values were clipped.")
