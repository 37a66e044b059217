"""No blur, which every other candidate has to beat."""

from collections.abc import Iterator

from ..candidate import Candidate
from ..kernel import POINT
from ..search import Search


def propose(search: Search) -> Iterator[Candidate]:
    yield Candidate(POINT)
