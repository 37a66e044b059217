"""The best point of a path, found with the true image. It is the yardstick for the other rules."""

from ..path import Choice, Path
from .search import Minimum


def oracle(path: Path) -> Choice:
    return Minimum(
        path, "oracle", lambda _: path.columns["error"][-1], "where the error against the truth is least"
    ).find()
