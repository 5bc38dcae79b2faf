"""Times `stats sampling` for one size, 30 million kill tests, beside vectorised NumPy.

python bench/sampling.py PROGRAM [SIZE ...]

Our times are of the whole command, with 0.5 s of start-up and its files. NumPy's are of its
counting alone, with 10,000 tests to a call. One and two cores give identical files. These times are
from Zen 3.

    Size  NumPy, one core  One core  Ratio  Two cores
    25    30.2 s           1.33 s    22.7x  0.97 s
    40    32.9 s           2.90 s    11.3x  1.84 s
    50    33.8 s           2.77 s    12.2x  1.33 s
    190   42.1 s           3.42 s    12.3x  2.04 s
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from program import run

Values = NDArray[np.float64]
SUBPOOLS, REPEATS, BAGS, TESTS, INSTANCES = 30, 100, 100, 100, 20
CRITICAL_Z = 1.959963984540054


def draw(pool: Values, random: np.random.Generator) -> Values:
    """The instances of all 10,000 tests of a posterior, by one batched partial shuffle."""
    size, rows = len(pool), BAGS * TESTS
    resamples = pool[random.integers(0, size, (BAGS, size))]
    order = np.tile(np.arange(size, dtype=np.uint8), rows)
    starts = np.arange(rows) * size
    picked = np.empty((INSTANCES, rows), np.uint8)
    for place in range(INSTANCES):
        others = starts + random.integers(place, size, rows)
        picked[place] = order[others]
        order[others] = order[starts + place]
    return resamples.ravel()[picked + np.repeat(np.arange(BAGS) * size, TESTS)]


def posterior_mean(originals: Values, mutants: Values, random: np.random.Generator) -> float:
    first, second = draw(originals, random), draw(mutants, random)
    error = np.sqrt((first.var(0, ddof=1) + second.var(0, ddof=1)) / INSTANCES)
    kills = (first.mean(0) - second.mean(0) > CRITICAL_Z * error).reshape(BAGS, TESTS).sum(1)
    return float((kills.mean() + 1) / (TESTS + 2))


def numpy_sampling(originals: Values, mutants: Values, size: int) -> float:
    random = np.random.default_rng(1)
    means = []
    for _ in range(SUBPOOLS):
        first, second = (random.choice(pool, size, replace=False) for pool in (originals, mutants))
        means.append(np.mean([posterior_mean(first, second, random) for _ in range(REPEATS)]))
    return float(np.median(means))


def compare(program: Path, size: int, folder: Path) -> None:
    pools = [folder / "original.npy", folder / "mutant.npy"]
    random = np.random.default_rng(0)
    originals, mutants = random.normal(0.9915, 0.0006, 200), random.normal(0.9912, 0.0006, 200)
    np.save(pools[0], originals)
    np.save(pools[1], mutants)
    words = ["stats", "sampling", *pools, "--sizes", size, "--out"]
    one, two = (run(program, *words, folder / str(jobs), "--jobs", jobs) for jobs in (1, 2))
    start = time.perf_counter()
    peer_median = numpy_sampling(originals, mutants, size)
    peer = time.perf_counter() - start
    identical = one.result["sizes"] == two.result["sizes"] and all(
        (folder / "1" / file).read_bytes() == (folder / "2" / file).read_bytes()
        for file in one.result["files"]
    )
    print(
        f"size {size}: NumPy {peer:.1f} s; one core {one.seconds:.2f} s "
        f"({peer / one.seconds:.1f}x); two cores {two.seconds:.2f} s, identical: {identical}; "
        f"median of the means {one.result['sizes'][0]['mean']['estimate']['median']:.2f}, "
        f"NumPy's from other sub-pools {peer_median:.2f}",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("program", type=Path)
    parser.add_argument("sizes", nargs="*", type=int, default=[25, 50, 190])
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for size in arguments.sizes:
            compare(arguments.program, size, Path(folder))


if __name__ == "__main__":
    main()
