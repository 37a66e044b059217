"""Running on a Dask scheduler. Only pieces and their pixels travel; the scheduling is Dask's."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from ..errors import DeblurError
from ..pipeline.piece import Block
from ..pipeline.restorer import Restorer

_PATIENCE = 4  # seconds


@contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """A client of the scheduler at this address. A client that is given is used as it is, and left open."""
    if hasattr(scheduler, "submit"):
        yield scheduler
        return
    try:
        from distributed import Client
    except ImportError:
        raise DeblurError("a scheduler needs Dask: install deblur with its [dask] extra") from None
    try:
        client = Client(str(scheduler), timeout=_PATIENCE, set_as_default=False)
    except (OSError, ValueError):
        raise DeblurError(
            f"no Dask scheduler answers at {scheduler}: check the address, and that it is running"
        ) from None
    with client:
        try:
            client.wait_for_workers(1, timeout=15 * _PATIENCE)
        except TimeoutError:
            raise DeblurError(f"the scheduler at {scheduler} has no workers: start some with `dask worker`") from None
        yield client


def run_on(client: Any, restorer: Restorer) -> Iterator[Block]:
    """Restore on the workers. Few pieces are in flight at once, and Dask reruns those of a worker that dies."""
    from distributed import as_completed

    pieces, running = iter(restorer.pieces), as_completed(loop=client.loop)

    def submit(count: int) -> None:
        for piece in islice(pieces, count):
            running.add(client.submit(piece.restore_alone, restorer.scene.read(piece.read), pure=False))

    submit(2 * max(1, sum(client.nthreads().values())))
    for future in running:
        with cluster_faults():
            block = future.result()
        submit(1)
        yield block


class WorkerDied(DeblurError):
    """One task keeps killing its workers. Others may still succeed."""


@contextmanager
def cluster_faults() -> Iterator[None]:
    """Name the ways in which a cluster, rather than an image, can fail a task."""
    from concurrent.futures import CancelledError

    from distributed import KilledWorker

    try:
        yield
    except KilledWorker:
        raise WorkerDied("workers keep dying on one piece: give them more memory, or use smaller tiles") from None
    except CancelledError:
        raise DeblurError("the connection to the scheduler was lost: check that it is running, and try again") from None
    except ModuleNotFoundError as error:
        raise DeblurError(f"the workers lack {error.name}: install the same version of deblur on each") from None
