"""deblur fuse"""

from pathlib import Path
from typing import Any

import click

from . import shared
from .account import tell


@click.command()
@click.argument("frames", nargs=-1, required=True, type=shared.PATH)
@shared.output
@click.option(
    "--reference",
    type=int,
    metavar="N",
    help="The frame whose view and moment are kept, counted from 0. By default the sharpest.",
)
@shared.kind
@click.option(
    "--amount",
    type=float,
    default=1.0,
    metavar="0-2",
    help="How much of the blur that is left after the fusion to remove: 0 is none, and 1 the default.",
)
@shared.gamma
@click.option("--dtype", metavar="TYPE", help="The output's type, such as float32. By default 16 bits or more.")
@click.option("--json", "as_json", is_flag=True, help="Print a JSON record on standard output.")
@shared.verbose
@shared.overwrite
@shared.workers
def fuse(frames: tuple[Path, ...], output: Path, as_json: bool, verbose: bool, **options: Any) -> None:
    """Make one sharp picture from several frames.

    FRAMES are images of one scene, a folder of them, a stack, or a video (AVI, MP4, MOV or SER). They may be a shaky
    burst, a focus bracket, or a planet through the air: deblur finds out which.
    """
    from .. import files

    record = files.fuse(frames, target=output, progress=True, **options).record()
    tell(record, {name: [] for name, is_set in {"as_json": as_json, "verbose": verbose}.items() if is_set})
