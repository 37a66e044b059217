"""The default rule: cross-validation where the noise is white, and whiteness where it is not.

Cross-validation is nearly exact on white noise, but takes correlated noise (JPEG, demosaicing, an imperfect PSF)
for detail and can lose 15 dB. Whiteness is safe on both, but stops up to 1 dB early on white noise.
"""

from ..backend.arrays import to_host
from ..noise import WHITE, redness
from ..path import Choice, Path
from . import gcv, whiteness

_SIGNAL = 50  # a whiteness score that correlated noise does not reach
_LEASH = 1.5  # cross-validation may go on until the residual is this much more correlated than at its whitest


def auto(path: Path) -> Choice:
    validation, white = gcv.minimum(path), whiteness.minimum(path)
    correlated = None
    for index, point in enumerate(path):
        validated, whitened = validation.settled(point), white.settled(point)
        # While the fit still improves by far, the residual is unfitted signal, and its whiteness says nothing.
        scores = path.columns["gcv"]
        if scores[-1] < (0.7 if white.lowest > _SIGNAL or not white.index else 0.15) * scores[white.index]:
            white.index, white.lowest, whitened = index, path.columns["whiteness"][-1], False
        if white.index == index:
            whitest, correlated = to_host(path.problem.residual(point.predicted)), None
        whitened &= scores[-1] > 0.75 * scores[max(0, index - 2)]  # a lower minimum may yet lie ahead
        if whitened and correlated is None:
            correlated = redness(whitest) > WHITE
        if validated or (whitened and (correlated or path.columns["whiteness"][-1] > _LEASH * white.lowest)):
            break
    if white.index < validation.index and redness(whitest) > WHITE:
        choice = white.choice()
        return choice._replace(reason=f"{choice.reason} (the noise is correlated, which misleads cross-validation)")
    return validation.choice()
