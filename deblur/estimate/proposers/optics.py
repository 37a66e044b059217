"""The PSFs of the optics that a microscope's file states."""

from collections.abc import Iterator

from ..candidate import Candidate
from ..search import Search


def propose(search: Search) -> Iterator[Candidate]:
    if search.observation.stated and search.settings.region is None:
        yield Candidate.of_instrument(search.observation.stated, "", None)
