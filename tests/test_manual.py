"""The manual's commands and code run as they are written, and its links lead somewhere."""

import importlib
import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest

from deblur.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def commands(page):
    lines = re.findall(r"^deblur (.*)", "".join(blocks(page, "sh")).replace("\\\n", ""), re.M)
    return [shlex.split(line, comments=True) for line in lines]


@pytest.mark.parametrize("page", [p for p in PAGES if commands(p) or blocks(p, "python")], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    monkeypatch.chdir(tmp_path)
    tried = [command for earlier in PAGES[: PAGES.index(page)] for command in commands(earlier)]
    for command in commands(page):
        if command not in tried:
            with pytest.raises(SystemExit) as stop:
                main(command)
            assert stop.value.code == 0, capsys.readouterr().err
    names = {}
    for code in blocks(page, "python"):
        exec(code, names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


def test_the_reference_lists_every_exported_name():
    listed = set(re.findall(r"`(\w+)", (ROOT / "docs/reference.md").read_text("utf-8")))
    for module in "", ".psf", ".noise", ".diagnostics", ".classify":
        assert set(importlib.import_module("deblur" + module).__all__) <= listed


def test_the_first_example_sharpens(tmp_path, capsys):
    runpy.run_path(ROOT / "examples/first.py")["main"](["--out", str(tmp_path)])
    before, after = map(float, re.findall(r"([\d.]+) dB", capsys.readouterr().out))
    assert after > before + 5
    assert (tmp_path / "first.png").exists()
