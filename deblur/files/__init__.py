"""Files in, files out: one restoration, a batch of them, and the one-page report."""

from .single import restore_file

__all__ = ["restore_file"]
