"""How a result was made, as a paper's methods would say it."""

from typing import TYPE_CHECKING

from ..version import VERSION

if TYPE_CHECKING:
    from .result import Restoration

_RL = "Richardson 1972, J. Opt. Soc. Am. 62, 55; Lucy 1974, Astron. J. 79, 745"
_NETWORK = "a convolutional network trained on photographs"
_METHODS = {
    "rl": f"Richardson-Lucy iteration ({_RL})",
    "rl-fast": f"Richardson-Lucy iteration ({_RL}) with momentum",
    "rl-smooth": f"Richardson-Lucy iteration ({_RL}) with momentum, smoothed where the data hold only noise",
    "stars": "a fit of point sources and a smooth background (after Magain, Courbin and Sohy 1998, ApJ 494, 472)",
    "tv": "total variation regularisation (Rudin, Osher and Fatemi 1992, Physica D 60, 259)",
    "tgv": "total generalised variation (Bredies, Kunisch and Pock 2010, SIAM J. Imaging Sci. 3, 492)",
    "tikhonov": "Tikhonov regularisation (Tikhonov 1963, Soviet Math. Dokl. 4, 1035)",
    "tsvd": "the truncated singular value decomposition (Hansen 1987, BIT 27, 534)",
    "cgls": "conjugate gradients (Hestenes and Stiefel 1952, J. Res. Natl. Bur. Stand. 49, 409)",
    "gd": "Landweber iteration (Landweber 1951, Am. J. Math. 73, 615)",
    "sgd": "stochastic gradient descent (Robbins and Monro 1951, Ann. Math. Stat. 22, 400)",
    "hybrid": "a hybrid Krylov method (Chung, Nagy and O'Leary 2008, Electron. Trans. Numer. Anal. 28, 149)",
    "pnp": "a plug-and-play denoiser (Venkatakrishnan, Bouman and Wohlberg 2013, IEEE GlobalSIP, 945)",
    "direct": _NETWORK,
} | dict.fromkeys(("learned", "judged", "blended"), f"deconvolution with {_NETWORK}")
_SOURCES = {
    "optics": "computed from the optics in the file's metadata",
    "stars": "measured",
    "fluorescence": "fitted to the image's power spectrum",
    "given": "supplied",
}
_RULES = {
    "cross-validation predicts": "generalised cross-validation (Golub, Heath and Wahba 1979, Technometrics 21, 215)",
    "most like noise": "the residual's whiteness (Almeida and Figueiredo 2013, IEEE Trans. Image Process. 22, 2751)",
}


def paragraph(result: "Restoration") -> str:
    """It names no file."""
    if result.parameter is None:
        return f"The image was examined with deblur {VERSION}, and was not deconvolved."
    blur, settings, method = result._blur, result._plan.settings, result.method
    sentences = [f"The image was restored with deblur {VERSION}, by {_METHODS.get(method, f'the method {method}')}."]
    if method != "direct" and blur.psfs:
        labels = [each.spec or each.label for each in blur.psfs if each.spec or blur.proposer != "given"]
        named = f" ({'; '.join(dict.fromkeys(labels))})" * bool(labels)
        sentences.append(
            f"The point spread function was {_SOURCES.get(blur.proposer, 'estimated from the image')}{named}."
        )
    if solved := [part for part in result.channels or [result] if part._solved]:
        unit, reasons = solved[0]._solved[0].solver.method.unit, " ".join(part.reason for part in solved)
        rules = " or ".join(rule for words, rule in _RULES.items() if words in reasons)
        fixed = "taken from an earlier run" if settings.parameter is None else "set by hand"
        how = fixed if result.rule == "fixed" else f"chosen by {rules or f'the rule {result.rule}'}"
        values, what = ", ".join(f"{part.parameter:.3g}" for part in solved), "number of " * unit.endswith("s") + unit
        sentences.append(f"The {what} ({values}{' by channel' * (len(solved) > 1)}) was {how}.")
        sentences += ["Outlying pixels were treated as missing."] * any(
            each.code == "outliers" for each in result.findings
        )
    if (settings.amount, settings.grain) != (1, 0):
        sentences.append(f"It was mixed with the input (amount {settings.amount:g}, grain {settings.grain:g}).")
    elif found := result.verdict.resolution:
        sentences.append(
            "By decorrelation analysis (Descloux, Grußmayer and Radenovic 2019, Nat. Methods 16, 918), the lateral "
            f"resolution was {found['before']:.3g} {found['unit']} before and {found['after']:.3g} after, at the "
            "input's level of noise."
        )
    return " ".join(sentences)
