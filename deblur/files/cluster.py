"""Running on a Dask scheduler. Only the plan and each tile's pixels travel; the scheduling is Dask's."""

import copy
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

from ..errors import DeblurError
from ..observation import Observation
from ..pipeline import Plan
from ..pipeline.execute import Done, run_alone, tasks

_PATIENCE = 4  # seconds


class WorkerDied(DeblurError):
    """One task keeps killing its workers. Others may still succeed."""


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


def run_on(client: Any, plan: Plan, observation: Observation) -> Iterator[Done]:
    """Restore on the workers. Few tiles are in flight at once, and Dask reruns those of a worker that dies."""
    from distributed import as_completed

    waiting, running = iter(tasks(plan)), as_completed(loop=client.loop)
    shared = client.submit(copy.copy, plan, pure=False)  # so that it travels once to each worker

    def submit(count: int) -> None:
        for task in islice(waiting, count):
            running.add(client.submit(run_alone, shared, task, *observation.block(task.read(plan)), pure=False))

    submit(2 * max(1, sum(client.nthreads().values())))
    for future in running:
        if isinstance(done := _result(future), DeblurError):
            raise done
        submit(1)
        yield done


def outcomes(scheduler: Any, work: Callable[[Any], Any], items: list[Any]) -> Iterator[Any]:
    """What the workers make of each item, in order."""
    with connected(scheduler) as client:
        from distributed import as_completed

        futures, finished = deque(client.map(work, items, pure=False)), {}
        for future in as_completed(futures, loop=client.loop):
            finished[future.key] = _result(future)
            while futures and futures[0].key in finished:
                yield finished.pop(futures.popleft().key)


def _result(future: Any) -> Any:
    """`WorkerDied` is returned, and a fault of the whole cluster is raised."""
    from concurrent.futures import CancelledError

    from distributed import KilledWorker

    try:
        return future.result()
    except KilledWorker:
        return WorkerDied("workers keep dying on one piece: give them more memory, or use smaller tiles")
    except CancelledError:
        raise DeblurError("the connection to the scheduler was lost: check that it is running, and try again") from None
    except ModuleNotFoundError as error:
        raise DeblurError(f"the workers lack {error.name}: install the same version of deblur on each") from None
