"""Compiled loops, FFT calls and the threads that run them. Another back end would replace only this layer."""

from ..jit import compiler

# The loops release the GIL and take a range of work, so that `threads` alone decides what runs in parallel.
compiled = compiler(error_model="numpy", fastmath={"contract", "reassoc", "arcp", "nsz"})
