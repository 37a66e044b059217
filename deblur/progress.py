"""A progress bar on standard error, shown only on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

#: Called with the share of the work that is done, from 0 to 1.
Progress = Callable[[float], None]


@contextmanager
def bar(progress: bool | Progress) -> Iterator[Progress]:
    """The function to call as work gets done: the user's own, one that moves a bar, or one that does nothing."""
    if callable(progress) or not progress or not _is_watched():
        yield progress if callable(progress) else lambda share: None
        return
    from rich import console
    from rich import progress as rich

    screen = console.Console(stderr=True)
    columns = (
        rich.TextColumn("{task.description}"),
        rich.BarColumn(),
        rich.TaskProgressColumn(),
        rich.TimeElapsedColumn(),
    )
    shown = screen.is_terminal or screen.is_jupyter
    with rich.Progress(*columns, console=screen, transient=True, redirect_stdout=False, disable=not shown) as display:
        task = display.add_task("Choosing", total=None)
        yield lambda share: display.update(task, description="Restoring", total=1, completed=share)


def _is_watched() -> bool:
    """On a terminal or in a notebook. Elsewhere there is no need to load what draws the bar."""
    return (sys.stderr is not None and sys.stderr.isatty()) or "ipykernel" in sys.modules
