"""deblur demo"""

import os
from pathlib import Path

import click

from . import shared


@click.command()
@click.option("-o", "--output", type=shared.PATH, help="The picture to write. By default a new deblur-demo.png.")
@shared.overwrite
def demo(output: Path | None, overwrite: bool) -> None:
    """Shake a real photograph, restore it, and write a before-and-after picture."""
    import itertools

    import numpy as np
    from PIL import Image, ImageDraw, ImageFont
    from skimage.data import coffee
    from skimage.metrics import peak_signal_noise_ratio

    from ..io import SRGB, Outputs, put_image
    from ..pipeline import restore
    from ..simulation import simulate

    names = (Path(f"deblur-demo{f'-{k}' * (k > 1)}.png") for k in itertools.count(1))
    target = output or next(name for name in names if overwrite or not os.path.lexists(name))
    Outputs(overwrite).check(target)
    blurred, truth, psf = simulate(SRGB.decode(coffee() / 255), "shake:21,1", gain=1 / 20_000, sigma=0.0003)
    result = restore(blurred, psf, progress=True)
    sharp, *pair = (
        np.rint(255 * SRGB.encode(light).clip(0, 1)).astype("u1") for light in (truth, blurred, result.image)
    )
    before, after = (peak_signal_noise_ratio(sharp, image) for image in pair)
    sheet = Image.fromarray(np.hstack([pair[0], np.full_like(sharp[:, :6], 255), pair[1]]))
    for left, text in (10, f"Before: {before:.1f} dB"), (sharp.shape[1] + 16, f"After: {after:.1f} dB"):
        font = ImageFont.load_default(20)
        ImageDraw.Draw(sheet).text((left, 8), text, "white", font, stroke_width=2, stroke_fill="black")
    with Outputs(overwrite) as outputs:
        put_image(outputs, target, np.asarray(sheet))
    shared.say("Blurred a photograph (Rachel Michetti, CC0) with camera shake and photon noise, then restored it.")
    shared.say(f"{result.reason} {result.verdict}")
    shared.say(f"PSNR rose from {before:.1f} to {after:.1f} dB. Open {target} to see before and after.")
