"""Options and messages that several subcommands have in common."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TextIO

import click

from ..errors import DeblurError
from ..text import spelt

PATH = click.Path(path_type=Path, readable=False)  # the file layer says what is wrong with a path, in its own words

output = click.option("-o", "--output", type=PATH, required=True, help="The file to write.")
overwrite = click.option("--overwrite", is_flag=True, help="Replace an output that exists.")
verbose = click.option("-v", "--verbose", is_flag=True, help="Also say what was chosen, and why.")
workers = click.option("--workers", type=int, metavar="N", help="Threads to use. By default one for each CPU allowed.")
kind = click.option(
    "--kind",
    default="auto",
    metavar="KIND",
    help="What it is a picture of: photo, print, fluorescence, deep-sky, planet (or Moon or Sun) or other. "
    "By default the pixels say.",
)
gamma = click.option(
    "--gamma",
    metavar="CURVE",
    default="auto",
    help="How stored values relate to light: auto, srgb, linear, a power or asinh:K. Auto starts from the file's tags.",
)
dtype = click.option(
    "--dtype", metavar="TYPE", help="The output's type, such as float32 or uint16. By default the input's."
)
series = click.option(
    "--series",
    metavar="N",
    help="Of a file with several images or scenes, the one to take: its name, or number from 0.",
)
boundary = click.option(
    "--boundary",
    default="unknown",
    metavar="KIND",
    help="What lies past the frame: unknown (default), full, zero, reflect or periodic.",
)


def say(message: str) -> None:
    """One line on standard error. Control characters in a file's name are spelt out, and never reach the terminal."""
    with suppress(OSError):  # There is nowhere left to say so, and the work can go on.
        _write(spelt(message), sys.stderr)


def emit(text: str, done: str = "") -> None:
    """Lines on standard output, which may be a full disk or a closed pipe. `done` is what stands even so."""
    try:
        _write(text, sys.stdout)
    except OSError as error:
        cause = str(error.strerror or error).lower()
        raise DeblurError(
            f"cannot write to standard output: {cause}; send it elsewhere{done and f' ({done})'}"
        ) from None


def _write(text: str, stream: TextIO | None) -> None:
    if stream is None:  # It was closed before the program started.
        return
    encoding = stream.encoding or "utf-8"
    try:
        print(text.encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)
    except OSError:
        abandon(stream)
        raise


def abandon(stream: TextIO) -> None:
    """Or Python would try to flush the stream again as it exits, and complain."""
    with suppress(OSError), open(os.devnull, "wb") as nowhere:  # noqa: PTH123
        os.dup2(nowhere.fileno(), stream.fileno())


def region(context: click.Context, parameter: click.Parameter, text: str | None) -> tuple[slice, slice] | None:
    """Rows and columns, from X,Y,WIDTH,HEIGHT."""
    if text is None:
        return None
    parts = text.replace(",", " ").split()
    if len(parts) != 4 or not all(part.isdecimal() for part in parts):
        raise click.BadParameter("give four whole numbers, as X,Y,WIDTH,HEIGHT.")
    x, y, width, height = map(int, parts)
    return slice(y, y + height), slice(x, x + width)


estimate_from = click.option(
    "--region", callback=region, metavar="X,Y,W,H", help="Estimate the PSF from this part of the image."
)
trail = click.option(
    "--trail", callback=region, metavar="X,Y,W,H", help="Take the PSF from the trail of the one light in this box."
)
