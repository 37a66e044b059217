"""The napari plugin. `job.py` does the work on a `Restorer`, `layers.py` speaks napari's data, `panel.py` is Qt."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path

from ..errors import DeblurError


def launch(files: Sequence[Path]) -> None:
    """Open a window with these files and the panel, until the user closes it."""
    try:
        import napari

        from .panel import Panel
    except ImportError as error:
        cause = str(error).partition("\n")[0]
        raise DeblurError(f'the viewer needs napari and Qt ({cause}): pip install "deblur-images[napari]"') from None
    from .layers import read

    layers = read(list(files))
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise DeblurError("there is no display to open a window on: use a desktop, or `deblur restore --preview`")
    viewer = napari.Viewer(title="deblur")
    for data, options, _ in layers:
        viewer.add_image(data, **options)
    viewer.window.add_dock_widget(Panel(viewer), name="deblur")
    napari.run()
