"""GPUs, which are reached through torch."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from ..errors import DeblurError
from .arrays import Array

_ONE_AT_A_TIME = threading.RLock()  # Other threads prepare their pieces meanwhile, and take none of its memory.


def named(device: Any) -> Any:
    """The torch device that a user means, once it is seen to work. None and "cpu" mean NumPy, and give None."""
    name = device.strip().lower() if isinstance(device, str) else device
    if name is None or (isinstance(name, str) and name == "cpu"):
        return None
    try:
        import torch
    except ImportError:
        raise DeblurError(f"device {device!r} needs torch: pip install 'deblur-images[gpu]'") from None
    try:
        sample = torch.ones(2, device=name)
        torch.fft.rfft(sample).cpu()
    except Exception as error:  # The type depends on the kind of device, and on how torch was built.
        cause = str(error).partition("\n")[0].partition(". ")[0][:100].rstrip(".")
        raise DeblurError(
            f"device {str(device)!r} cannot be used ({cause}): give cuda, cuda:N or mps if this machine has it, or cpu"
        ) from None
    return sample.device


@contextmanager
def working_on(device: Any) -> Iterator[Array]:
    """Gives an empty array of that device, to make others like."""
    import torch

    with _ONE_AT_A_TIME, torch.no_grad(), ExitStack() as stack:
        # By default, convolutions on recent GPUs keep 10 bits, and an edge may be 1,000 times the noise.
        for flags in torch.backends.cudnn.conv, torch.backends.cuda.matmul:
            stack.callback(setattr, flags, "fp32_precision", flags.fp32_precision)
            flags.fp32_precision = "ieee"
        try:
            yield torch.empty(0, device=device)
        except RuntimeError as error:
            if "out of memory" not in str(error):  # Apple's GPUs have no type of error for it.
                raise
            raise DeblurError(
                f"device {str(device)!r} is out of memory: give a smaller --tile, or close what else is using it"
            ) from None
