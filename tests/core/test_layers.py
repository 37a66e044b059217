"""Imports point down the layers only, and the light entry points stay light."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import deblur

ROOT = Path(deblur.__file__).parent
LAYERS = [
    {"errors", "jit", "text"},
    {"kernels", "progress", "io"},
    {"psf", "noise"},
    {"operators"},
    {"problem"},
    {"path"},
    {"methods", "rules"},
    {"driver"},
    {"blind", "diagnostics"},
    {"restoration"},
    {"simulation"},
    {"files"},
    {"comparison"},
    {"cli"},
    {"__init__", "__main__"},
]
RANK = {name: rank for rank, names in enumerate(LAYERS) for name in names}


def imported(file):
    """The top-level parts of the package that a file imports."""
    depth = len(file.relative_to(ROOT).parts)
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.level == depth:
            yield from [node.module.split(".")[0]] if node.module else (alias.name for alias in node.names)


def test_imports_point_down():
    upward = []
    for file in ROOT.rglob("*.py"):
        part = file.relative_to(ROOT).parts[0].removesuffix(".py")
        ceiling = 1 if part == "classify" else RANK[part]
        upward += [(file.name, name) for name in imported(file) if name != part and RANK.get(name, 99) >= ceiling]
    assert not upward


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import deblur.cli", "numpy"),
        ("from deblur import restore_file", "sklearn matplotlib dask deblur.classify"),
    ],
)
def test_heavy_libraries_load_on_use(code, absent):
    run = subprocess.run(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], capture_output=True, text=True
    )
    assert "deblur.errors" in run.stdout.split()
    assert not set(absent.split()) & set(run.stdout.split())
