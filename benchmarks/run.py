"""Run every benchmark, one after another:  pip install ".[bench]" && python benchmarks/run.py"""

import argparse

import blind
import chapter
import classify
import damage
import frames
import judge
import prior
import quality
import science
import speed
import systems
import varying
import waiting

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", help="a folder with set12/*.png, levin09.npz, mnist_1789.npz and real/sky")
    folder = parser.parse_args().data
    data = ["--data", folder] if folder else []
    runs = (speed, []), (quality, data), (damage, data), (blind, data), (varying, []), (science, data)
    runs += (prior, data), (judge, []), (frames, []), (waiting, []), (chapter, []), (systems, []), (classify, data)
    for benchmark, arguments in runs:
        print(f"\n## {benchmark.__name__}")
        benchmark.main(arguments)
