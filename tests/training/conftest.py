import importlib.util
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

sys.path.insert(0, str(Path(__file__).parents[2]))  # `training` is not installed with the package.
collect_ignore_glob = [] if importlib.util.find_spec("torch") else ["test_*.py"]


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """Twenty pictures of random squares."""
    folder, rng = tmp_path_factory.mktemp("photographs"), np.random.default_rng(0)
    for number in range(20):
        Image.fromarray(rng.integers(30, 220, (30, 40, 3), "u1")).resize((200, 150), 0).save(folder / f"{number}.png")
    return folder


@pytest.fixture(scope="session")
def photographs(folder):
    from training.simulator import Photographs

    return Photographs(folder)
