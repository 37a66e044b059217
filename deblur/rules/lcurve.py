"""The corner of the L-curve (Hansen and O'Leary 1993), past which a closer fit costs a far larger x."""

import cmath
import math

from ..path import Choice, Path

_CHORD = 0.04  # in natural logarithms. Closer points, such as those of a path that has converged, bend at random.
_SLIGHT = 0.5  # a curvature; a blur that damps little, such as a short shake, bends the curve no more


def lcurve(path: Path) -> Choice:
    """The sharpest bend of log size against log residual, from the circle through each three points."""
    curve: list[tuple[complex, float]] = []  # places, with the residual falling to the right, and parameters
    corner, sharpest = 0, 0.0
    for point in path:
        residual, size = path.columns["residual"][-1], path.columns["size"][-1]
        if not residual or not size:
            continue
        place = complex(-math.log(residual), math.log(size))
        if curve and abs(place - curve[-1][0]) < _CHORD:
            continue
        curve.append((place, point.parameter))
        if len(curve) < 3:
            continue
        (a, _), (b, _), (c, _) = curve[-3:]
        curvature = 2 * math.sin(cmath.phase((c - b) / (b - a))) / (abs(c - a) or math.inf)
        if curvature > sharpest and b.real > a.real and b.imag > a.imag - _CHORD / 4:  # along the flat arm
            corner, sharpest = len(curve) - 2, curvature
        rise = c - curve[corner][0]
        if corner and rise.imag > max(0.5, rise.real):  # well up the steep arm
            break
    if not corner:
        return Choice(point.parameter, "the cap, because the L-curve has no corner", at_edge=True)
    if sharpest < _SLIGHT:
        return Choice(curve[corner][1], "at the L-curve's sharpest bend, which is hardly a corner", at_edge=True)
    return Choice(curve[corner][1], "at the corner of the L-curve", at_edge=corner == len(curve) - 2)
