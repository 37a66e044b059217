"""File to file: one, a batch, or several frames into one."""

from .fused import Fusion
from .fusing import fuse
from .single import restore_file

__all__ = ["Fusion", "fuse", "restore_file"]
