"""What an image is of, from the statistics of its pixels, which hang on no unit or offset.

A perceptron with one hidden layer gives each kind's likelihood, and what the file says gives the prior.
`training/kinds.py` fits the weights.
"""

import json
from collections.abc import Iterable, Mapping
from importlib.resources import files
from typing import Any

import numpy as np
from scipy import ndimage, special

from ..noise import redness
from .holes import filled

FITTED = json.loads(files(__package__).joinpath("fitted.json").read_text())
READ, _SEEN, LEAST = 1536, 384, 48  # the most pixels a side that are read, and looked at once binned; and the fewest
_UNLIKE = 0.002  # the chance of a picture that is unlike all the simulated ones of its kind
_SCALES = 1, 2, 4, 8, 16


def kind_of(pictures: Iterable[np.ndarray], prior: Mapping[str, float]) -> str | None:
    """The likeliest kind for some of (colours, rows, columns), with NaN for what is missing. None if tiny or flat."""
    seen = (features(planes) for planes in pictures if min(planes.shape[1:]) >= LEAST)
    if not (odds := [likelihoods(each, FITTED) for each in seen if each]):
        return None
    return max(prior, key=lambda kind: prior[kind] * sum(each[kind] + _UNLIKE for each in odds))


def likelihoods(seen: dict[str, float], fitted: dict[str, Any]) -> dict[str, float]:
    """The chance of each kind at even odds, given some features."""
    hidden = np.tanh(sum(np.multiply(fitted["hidden"][name], value) for name, value in seen.items()))
    chances = special.softmax([np.dot(row, [*hidden, 1]) for row in fitted["kinds"].values()])
    return dict(zip(fitted["kinds"], chances.tolist(), strict=True))


def features(planes: np.ndarray) -> dict[str, float]:
    """What the weights multiply. There are none for a flat image."""
    if not (known := np.isfinite(planes)).any() or not (span := np.ptp(planes[known].astype(float))):
        return {}
    planes = ((planes - np.float64(planes[known].min())) / span).astype("f4")
    planes = np.stack([filled(plane, ~each) for plane, each in zip(planes, known, strict=True)])
    zoom = min(-(-max(planes.shape[1:]) // _SEEN), min(planes.shape[1:]) // LEAST)
    height, width = (n // zoom for n in planes.shape[1:])
    small = planes[:, : zoom * height, : zoom * width].reshape(-1, height, zoom, width, zoom).mean((2, 4))
    grey = ndimage.median_filter(small.mean(0), 3)  # without hot pixels
    smooth = [ndimage.gaussian_filter(grey, scale, truncate=3) for scale in _SCALES]
    low, high = np.percentile(smooth[0], [1, 99.9])
    if high - low < 1e-6:
        return {}
    smooth = [(each - low) / (high - low) for each in smooth]
    middle = planes.mean(0)[*(slice(max(0, n - _SEEN) // 2, (n + _SEEN) // 2) for n in planes.shape[1:])]
    found = _tones(smooth[0]) | _detail(smooth) | _noise(middle / (high - low)) | _colours(small)
    return {"one": 1.0} | {name: float(value) for name, value in found.items()}


def _tones(image: np.ndarray) -> dict[str, Any]:
    """How much is dark ground, and how much is bright."""
    rim = np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])
    shares = {f"under {level}": np.mean(image < level) for level in (0.03, 0.1, 0.3, 0.7)}
    return shares | {"rim": _log(np.percentile(rim, 97), 0.02), "peak": _log(image.max()).clip(max=2)}


def _detail(smooth: list[np.ndarray]) -> dict[str, Any]:
    """In each octave: its strength, how it leans to the bright side, how sparse and even it is, and its shapes."""
    found = dict[str, Any]()
    for scale, fine, coarse in zip(_SCALES, smooth, smooth[1:], strict=False):
        detail = fine - coarse + 1e-7
        size, (y, x) = abs(detail), np.gradient(fine)
        activity, slope = ndimage.uniform_filter(size, 8 * scale), x + 1j * y
        doubled = slope**2 / (steepness := abs(slope) + 1e-7)
        found |= {
            f"strength {scale}": _log(size.mean()),
            f"skew {scale}": np.mean(detail * size) / np.mean(size**2),
            f"sparsity {scale}": _log(detail.std() / size.mean()),
            f"evenness {scale}": _log(np.median(activity) / activity.mean(), 0.03),
            f"with light {scale}": np.corrcoef(activity.ravel(), coarse.ravel())[0, 1] if activity.std() else 0,
        }
        if scale < 8:
            (yy, xy), xx = np.gradient(y), np.gradient(x, axis=1)
            bend, across = -(yy + xx) / 2, np.hypot((yy - xx) / 2, xy)
            stripes = bend * ((xx - yy) / 2 + 1j * xy)  # Shake leaves them all one way, and the air does not.
            found |= {
                f"spots {scale}": np.mean(bend.clip(0) ** 2)
                / (np.mean(bend.clip(0) ** 2 + across**2 * (bend > 0)) or 1),
                f"coherence {scale}": abs(ndimage.uniform_filter(doubled, 12 * scale)).mean() / steepness.mean(),
                f"anisotropy {scale}": _log(abs(stripes.mean()) / (abs(stripes).mean() + 1e-20), 0.02),
                f"upright {scale}": np.mean(doubled**2 / steepness).real / steepness.mean(),
            }
    return found


def _noise(image: np.ndarray) -> dict[str, Any]:
    """Its size, whether it is white, and whether it grows with the light, as that of photons does."""
    finest, level = abs(np.diff(np.diff(image, 2, 0), 2, 1)) / 6, ndimage.uniform_filter(image, 5)
    ranked = finest.ravel()[level[1:-1, 1:-1].argsort(axis=None)]
    dark, bright = (_log(part.mean(), 1e-4) for part in (ranked[: ranked.size // 4], ranked[-ranked.size // 16 :]))
    rest = (image - level)[None]
    return {
        "noise": _log(np.median(finest), 1e-3),
        "photons": (bright - dark).clip(-1, 2),
        "redness": _log(redness(rest)).clip(max=3) if finest[1:-1, 1:-1].std() > 1e-6 else 3,
    }


def _colours(planes: np.ndarray) -> dict[str, Any]:
    """The detail that its colours do not share: none in grey, and most where each is another dye."""
    steps = np.diff(ndimage.uniform_filter(planes, (1, 3, 3))[:, ::3, ::3]).reshape(len(planes), -1).astype(float)
    *lesser, common = np.linalg.eigvalsh(np.einsum("an,bn->ab", steps, steps)).clip(0)
    chroma = (sum(lesser) / (common or 1)) ** 0.5
    return {"colour": min(1, 50 * chroma), "chroma": _log(chroma, 0.02)}


def _log(value: float, floor: float = 1e-6) -> Any:
    return np.log(max(value, 0) + floor)
