"""Real FFTs over the trailing axes of an array, into buffers that the caller reuses."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import DTypeLike
from scipy.fft import next_fast_len

from . import threads
from .arrays import Array, into, namespace

Box = tuple[slice, ...]


def fast_shape(shape: Sequence[int]) -> tuple[int, ...]:
    """The smallest shape, at least this large, whose lengths have no prime factor above 5."""
    return tuple(next_fast_len(n, real=True) for n in shape)


def forward(x: Array, ndim: int, out: Array | None = None) -> Array:
    """The unitary half spectrum of the last `ndim` axes, in the precision of `x`."""
    if not isinstance(x, np.ndarray):
        return into(out, namespace(x).fft.rfftn(x, axes=tuple(range(-ndim, 0)), norm="ortho"))
    if out is None:
        out = np.empty((*x.shape[:-1], x.shape[-1] // 2 + 1), np.result_type(x, np.complex64))
    _along(np.fft.rfft, x, out, -1, x.shape[-1])
    for axis in range(-2, -ndim - 1, -1):
        _along(np.fft.fft, out, out, axis, x.shape[axis])
    return out


def inverse(spectrum: Array, ndim: int, out: Array) -> Array:
    """Undo `forward` into `out`. The spectrum is overwritten."""
    if not isinstance(out, np.ndarray):
        return into(
            out, namespace(out).fft.irfftn(spectrum, s=out.shape[-ndim:], axes=tuple(range(-ndim, 0)), norm="ortho")
        )
    for axis in range(-ndim, -1):
        _along(np.fft.ifft, spectrum, spectrum, axis, out.shape[axis])
    _along(np.fft.irfft, spectrum, out, -1, out.shape[-1])
    return out


def filter_part(x: np.ndarray, response: np.ndarray, spectrum: np.ndarray, filled: Box, wanted: Box) -> None:
    """Multiply the spectrum of `x`, in place. It is zero outside the box `filled`, and comes out right in `wanted`.

    So lines of zeros and lines that nobody reads are not transformed, which saves a third of the work on a stack.
    """
    last = x.ndim - 1
    _along(np.fft.rfft, x[filled[:last]], spectrum[filled[:last]], -1, x.shape[-1])
    for axis in reversed(range(last)):
        lead, span = filled[:axis], filled[axis]
        spectrum[*lead, : span.start] = spectrum[*lead, span.stop :] = 0
        _along(np.fft.fft, spectrum[lead], spectrum[lead], axis - x.ndim, x.shape[axis])
    spectrum *= response
    for axis in range(last):
        _along(np.fft.ifft, spectrum[wanted[:axis]], spectrum[wanted[:axis]], axis - x.ndim, x.shape[axis])
    _along(np.fft.irfft, spectrum[wanted[:last]], x[wanted[:last]], -1, x.shape[-1])


def power(spectrum: Array) -> Array:
    xp = namespace(spectrum)
    return xp.real(spectrum) ** 2 + xp.imag(spectrum) ** 2


def transfer(psf: np.ndarray, shape: Sequence[int], dtype: DTypeLike) -> np.ndarray:
    """The half spectrum of `psf`, centred on `n // 2`, on a periodic grid. A larger PSF wraps round it."""
    spectrum = psf.astype(dtype)
    for axis in reversed(range(psf.ndim)):  # one axis at a time, so that rows of zeros are never transformed
        n, k = shape[axis], psf.shape[axis]
        lines = np.moveaxis(spectrum, axis, -1)
        wrapped = np.zeros((*lines.shape[:-1], n), lines.dtype)
        for start in range(0, k, n):
            wrapped[..., (np.arange(start, min(start + n, k)) - k // 2) % n] += lines[..., start : start + n]
        transform = np.fft.rfft if axis == psf.ndim - 1 else np.fft.fft
        spectrum = np.moveaxis(transform(wrapped, norm="ortho") * n**0.5, -1, axis)
    return np.ascontiguousarray(spectrum)


def frequencies(shape: Sequence[int]) -> list[np.ndarray]:
    """Cycles per pixel along each axis of a half spectrum, shaped to broadcast."""
    lines = [*map(np.fft.fftfreq, shape[:-1]), np.fft.rfftfreq(shape[-1])]
    return list(np.meshgrid(*(line.astype("f4") for line in lines), indexing="ij", sparse=True))


def radius(shape: Sequence[int]) -> np.ndarray:
    """Each bin's distance from zero frequency, in cycles per pixel."""
    return np.sqrt(sum(f**2 for f in frequencies(shape)))


def roughness(shape: Sequence[int], dtype: DTypeLike) -> np.ndarray:
    """The eigenvalues of DᵀD, where D takes periodic differences along every axis."""
    lines = (np.rint(f * n).astype(float) / n for f, n in zip(frequencies(shape), shape, strict=True))
    return np.asarray(sum(((2 * np.sin(np.pi * f)) ** 2).astype(dtype) for f in lines))


def _along(transform: Callable[..., np.ndarray], x: np.ndarray, out: np.ndarray, axis: int, n: int) -> None:
    """One pass of 1-D transforms, shared among the threads along the longest other axis."""
    if x.ndim == 1:
        x, out = x[None], out[None]
    across = max((a for a in range(-x.ndim, 0) if a != axis), key=x.shape.__getitem__)

    def lines(first: int, last: int) -> None:
        part = (slice(None),) * (x.ndim + across) + (slice(first, last),)
        transform(x[part], n, axis, "ortho", out[part])

    threads.split(lines, x.shape[across], x.size)
