"""`help` on any public name tells of each of its parameters, and shows an example. The examples run as doctests."""

import importlib
import inspect
import re

import pytest

MODULES = [importlib.import_module("deblur" + name) for name in ("", ".psf", ".noise", ".diagnostics", ".classify")]
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module in MODULES
    for name in module.__all__
    if callable(getattr(module, name))
}


def sections(doc):
    _, *parts = re.split(r"^([A-Z][A-Za-z ]+)\n-{3,}\n", doc, flags=re.M)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def described(section):
    """The names on the lines that have an indented description under them."""
    lines = re.findall(r"^([*\w][^:\n]*)(?::.*)?\n +\S", section, re.M)
    return {name.strip("* ") for line in lines for name in line.split(",")}


@pytest.mark.parametrize("name", PUBLIC)
def test_it_documents_each_parameter_and_has_an_example(name):
    thing = PUBLIC[name]
    found, is_class = sections(inspect.cleandoc(thing.__doc__ or "")), inspect.isclass(thing)
    parameters = () if is_class and issubclass(thing, Exception) else inspect.signature(thing).parameters
    titles = ["Parameters", "Other Parameters", *["Attributes"] * is_class]
    documented = described("".join(found.get(title, "") for title in titles))
    assert not {each for each in parameters if not each.startswith("_")} - documented
    assert is_class or "Returns" in found or inspect.signature(thing).return_annotation in (None, "None")
    assert ">>> " in found.get("Examples", "")
