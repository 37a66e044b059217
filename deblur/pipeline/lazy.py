"""A restoration as a Dask array: the same tasks and the same function, run by whichever scheduler is in use."""

from typing import Any

import dask
import dask.array as da
import numpy as np

from ..observation import Observation, sides
from .execute import run_alone, tasks
from .plan import Plan


def as_dask(plan: Plan, observation: Observation) -> Any:
    places, dtype = [task.place(plan) for task in tasks(plan)], np.result_type(observation.pixels.dtype, "f4")
    starts = [sorted({span.start for span in spans}) for spans in zip(*places, strict=True)]
    blocks, shared = np.empty([len(line) for line in starts], object), dask.delayed(plan, traverse=False)
    for task, place in zip(tasks(plan), places, strict=True):
        done = dask.delayed(run_alone)(shared, dask.delayed(task, traverse=False), *observation.block(task.read(plan)))
        index = tuple(line.index(span.start) for line, span in zip(starts, place, strict=True))
        blocks[index] = da.from_delayed(done[1], sides(place), dtype)
    return da.block(blocks.tolist())
