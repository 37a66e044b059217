"""Draw the manual's before-and-after picture, with no PSF given:  python examples/gallery.py --out DIR"""

import argparse
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

import deblur

DATA = Path(__file__).parents[1] / "data"
HEIGHT = 300


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path())
    out, columns = parser.parse_args(argv).out, []
    with tempfile.TemporaryDirectory() as name:
        deblur.write_image(clock := Path(name, "clock.png"), data.clock())
        for source, psf in (DATA / "shaky.jpg", "auto"), (DATA / "photo.jpg", "auto"), (clock, "auto:motion"):
            result = deblur.restore_file(source, target := Path(name, "out.png"), psf, overwrite=True)
            print(f"{source.name}: {result.verdict.outcome}")
            pair = (Image.open(path).convert("RGB") for path in (source, target))
            scaled = (each.resize((HEIGHT * each.width // each.height, HEIGHT)) for each in pair)
            columns.append(np.vstack([np.pad(each, ((2, 2), (2, 2), (0, 0)), constant_values=255) for each in scaled]))
    Image.fromarray(np.hstack(columns)).save(out / "gallery.jpg", quality=90)


if __name__ == "__main__":
    main()
