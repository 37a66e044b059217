"""Arrays, FFTs, compiled loops and threads.

The solvers are written against the array API standard. Where NumPy has a faster way, it is here, behind `fast_path`.
"""
