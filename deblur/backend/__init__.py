"""Arrays, FFTs, compiled loops and threads.

The solvers are written against the array API standard. Where NumPy has a faster way, it is here, behind `fast_path`.
"""

from ..jit import compiler

# The loops release the GIL and take a range of work, so that `threads` alone decides what runs in parallel.
compiled = compiler(error_model="numpy", fastmath={"contract", "reassoc", "arcp", "nsz"})
