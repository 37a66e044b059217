"""One simulated photograph, from a seed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from . import graphics
from .blurs import BLURS, expose
from .cameras import Camera
from .filters import luma
from .photographs import Photographs
from .sampling import choose, log_uniform
from .scenes import SCENES, Scenes


@dataclass(frozen=True)
class Shot:
    """A simulated photograph and what is known of it. Tensors are float32.

    Attributes
    ----------
    blurred
        The file's values, as (1 or 3 colours, rows, columns), in 256 levels from 0 to 1.
    truth
        The sharp scene in the same shape and tones, with no noise, halos or JPEG.
    psf
        For true convolution of linear light: an odd square with its centre of mass at the centre. It leaves out what
        the camera does afterwards. None where the blur varies over the frame.
    blur_size
        For each pixel, the diameter of the disk with the variance of the PSF there. It is 0 where there is no blur.
    scene, blur
        The kinds, from `SCENES` and `BLURS`.
    length
        Pixels across the blur, where it is widest.
    camera
        Its `curve.decode` takes the values to light.
    caption
        Whether text was burnt in after the blur. The truth has the same text.
    """

    blurred: Tensor
    truth: Tensor
    psf: Tensor | None
    blur_size: Tensor
    scene: str
    blur: str
    length: float
    camera: Camera
    caption: bool


def simulate(
    photographs: Photographs,
    seed: int | Sequence[int],
    size: int | tuple[int, int] = 256,
    *,
    scene: str | None = None,
    blur: str | None = None,
    length: float | None = None,
    camera: Camera | None = None,
    caption: bool | None = None,
    device: str | torch.device = "cpu",
) -> Shot:
    """Photograph a random scene, through a random blur, with a random camera.

    Parameters
    ----------
    photographs
        The pictures that scenes are cut from.
    seed
        The same seed and arguments give the same shot on one kind of device.
    size
        The side, or the rows and columns: 32 pixels or more.
    scene, blur, length, camera, caption
        As in `Shot`. Each is drawn at random unless it is given; the length log-uniformly, over its kind's range.
    device
        Where the shot is computed and kept.

    Returns
    -------
    Shot
    """
    for name, kinds in (scene, SCENES), (blur, BLURS):
        if name is not None and name not in kinds:
            raise ValueError(f"there is no kind {name!r}: choose from {', '.join(kinds)}")
    rng, scene_rng, blur_rng, camera_rng = np.random.default_rng(seed).spawn(4)
    shape, device = (size, size) if isinstance(size, int) else size, torch.device(device)
    generator = torch.Generator(device).manual_seed(int(rng.integers(2**63)))
    scene = scene or choose(rng, SCENES)
    blur = blur or choose(rng, {name: kind.weight for name, kind in BLURS.items()})
    length = log_uniform(rng, BLURS[blur].shortest, BLURS[blur].longest) if length is None else length
    camera = camera or Camera.draw(camera_rng, dark=scene in ("night", "wall", "floodlit"))
    caption = rng.random() < 0.05 if caption is None else caption

    exposure = expose(blur, length, Scenes(scene, photographs, camera.curve.decode, scene_rng, device), shape, blur_rng)
    values, truth, blur_size = (
        camera.develop(exposure.blurred, generator),
        camera.ideal(exposure.sharp),
        exposure.blur_size,
    )
    if caption:
        ink, opacity = (torch.asarray(graphics.caption(rng, shape), device=device).permute(2, 0, 1) / 255).split(3)
        values, truth = (each.lerp(luma(ink) if camera.grey else ink, opacity) for each in (values, truth))
        blur_size = blur_size * (1 - opacity[0])
    psf = None if exposure.psf is None else torch.asarray(exposure.psf, dtype=torch.float32, device=device)
    return Shot(camera.store(values), truth, psf, blur_size, scene, blur, length, camera, caption)
