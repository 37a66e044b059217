"""Options and messages that several subcommands have in common."""

import sys
from pathlib import Path

import click

PATH = click.Path(path_type=Path, readable=False)  # the file layer says what is wrong with a path, in its own words

output = click.option("-o", "--output", type=PATH, required=True, help="The file to write.")
overwrite = click.option("--overwrite", is_flag=True, help="Replace an output that exists.")
gamma = click.option(
    "--gamma",
    type=click.Choice(["auto", "srgb", "linear"], case_sensitive=False),
    default="auto",
    help="How stored values relate to light. By default the file's own tags say.",
)
dtype = click.option(
    "--dtype", metavar="TYPE", help="The output's type, such as float32 or uint16. By default the input's."
)
boundary = click.option(
    "--boundary",
    default="unknown",
    metavar="KIND",
    help="What lies past the frame: unknown (default), full, zero, reflect or periodic.",
)


def say(message: str) -> None:
    """One line on standard error. Control characters in a file's name are spelt out, and never reach the terminal."""
    print("".join(c if c.isprintable() else ascii(c)[1:-1] for c in message), file=sys.stderr)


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
