"""deblur view"""

from pathlib import Path

import click

from .shared import PATH


@click.command()
@click.argument("files", nargs=-1, type=PATH)
def view(files: tuple[Path, ...]) -> None:
    """Open images in napari, with a panel that restores them. It needs the napari extra."""
    from ..viewer import launch

    launch(files)
