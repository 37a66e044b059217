"""Lengths, times and angles, in units as headers spell them."""

import math
import re
import unicodedata
from collections.abc import Mapping
from numbers import Real

_PREFIXES = {
    "": 1.0,
    **dict.fromkeys(("k", "kilo"), 1e3),
    **dict.fromkeys(("d", "deci"), 1e-1),
    **dict.fromkeys(("c", "centi"), 1e-2),
    **dict.fromkeys(("m", "milli"), 1e-3),
    **dict.fromkeys(("u", "mu", "micro", "mikro"), 1e-6),
    **dict.fromkeys(("n", "nano"), 1e-9),
    **dict.fromkeys(("p", "pico"), 1e-12),
}


def _prefixed(*names: str) -> dict[str, float]:
    return {prefix + name: size for prefix, size in _PREFIXES.items() for name in names}


# Inches are left out: they come from print resolution.
_METRES = _prefixed("m", "meter", "metre") | {"micron": 1e-6, "a": 1e-10, "angstrom": 1e-10}
_SECONDS = _prefixed("s", "sec", "second") | {"m": 60, "min": 60, "minute": 60}
_SECONDS |= {"h": 3600, "hr": 3600, "hour": 3600, "d": 86400, "day": 86400}
_ARCSECONDS = {"mas": 1e-3, "arcsec": 1, "arcsecond": 1, "arcmin": 60, "deg": 3600, "degree": 3600}
_ARCSECONDS["rad"] = 3600 * math.degrees(1)
_POWER_OF_TEN = re.compile(r"(?:10\*\*|10\^|1e)?\(?([+-]\d{1,2})\)?[ .*]*(.+)")


def micrometres(size: object, unit: object) -> float | None:
    """A calibrated length, or None.

    >>> micrometres(250, "Nanometres"), micrometres(2, "µm"), micrometres(1, "pixel")
    (0.25, 2.0, None)
    """
    return _converted(size, unit, _METRES, 1e-6)


def nanometres(size: object, unit: object) -> float | None:
    return _converted(size, unit, _METRES, 1e-9)


def seconds(size: object, unit: object) -> float | None:
    return _converted(size, unit, _SECONDS, 1)


def arcseconds(size: object, unit: object) -> float | None:
    return _converted(size, unit, _ARCSECONDS, 1)


def positive(value: object) -> float | None:
    """A header's value, which may be text, if it is a finite number above zero."""
    try:
        number = float(value) if isinstance(value, Real | str) and not isinstance(value, bool) else 0
    except (ValueError, OverflowError):
        return None
    return number if 0 < number < math.inf else None


def _converted(size: object, unit: object, table: Mapping[str, float], wanted: float) -> float | None:
    name, factor = _plain(str(unit)), 1.0
    if scaled := _POWER_OF_TEN.fullmatch(name):  # FITS writes 10**-6 m.
        name, factor = scaled[2], 10.0 ** int(scaled[1])
    name = re.sub("[ _.-]", "", name)
    known, number = table.get(name) or table.get(name.removesuffix("s")), positive(size)
    return positive(f"{number * factor * known / wanted:.12g}") if known and number else None


def _plain(unit: str) -> str:
    """Lower-case ASCII, from ImageJ's escapes, accents, either letter mu, and UTF-8 that was read as Latin-1."""
    unit = re.sub(r"\\u([0-9a-fA-F]{4})", lambda match: chr(int(match[1], 16)), unit).replace("Âµ", "µ")
    unit = unicodedata.normalize("NFKD", unit).lower().replace("μ", "u")
    return "".join(c for c in unit if not unicodedata.combining(c)).strip()
