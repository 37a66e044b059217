"""The `deblur` command. Each subcommand imports the maths only when it runs, so that help is instant."""

import atexit
import gc
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import NoReturn

import click

from ..errors import DeblurError, unexpected
from .blur import blur
from .compare import compare
from .demo import demo
from .fuse import fuse
from .picard import picard
from .psf import psf
from .restore import restore
from .shared import abandon, say
from .view import view


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="deblur-images")
def cli() -> None:
    """Restore blurred images, with nothing to tune.

    The blur is described by its PSF (point spread function): the shape that one point of light was spread into.
    deblur finds it from the image, unless you give it.

    \b
    deblur restore shaky.jpg -o sharp.jpg
    deblur restore shaky.jpg --preview sheet.png
    deblur restore photo.jpg -o sharp.png --psf disk:4 --amount 0.7
    deblur fuse burst/*.jpg -o sharp.tif
    deblur view stack.czi
    deblur demo
    """


for command in (
    restore,
    fuse,
    view,
    blur,
    psf,
    compare,
    picard,
    demo,
):
    cli.add_command(command)


def main(arguments: Sequence[str] | None = None) -> NoReturn:
    """Exit with 0 on success, 1 if some files of a batch failed, 2 on bad input and 130 when interrupted."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that a polite kill, too, removes what is unfinished
    if arguments is None:
        # The libraries make a great many objects that stay, and looking them over for garbage is slow.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    try:
        sys.exit(cli.main(arguments, "deblur", standalone_mode=False) or 0)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
    except click.ClickException as error:
        say(f"error: {error.format_message()} See --help.")
    except DeblurError as error:
        say(f"error: {error}")
    except click.Abort:
        say("Interrupted. Nothing unfinished was kept.")
        sys.exit(130)
    except Exception as error:
        say(f"error: {unexpected(error)}")
        with suppress(OSError):
            sys.stdout.flush()
            sys.exit(2)
        abandon(sys.stdout)
    sys.exit(2)
