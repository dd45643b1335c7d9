"""Times building and opening catalogs, their steps, and a beam step beside PyTorch.

Opening reads and hashes the whole file. Making PyTorch's mask is not timed. logitd's beam step
includes moving every beam on through the catalog, and runs second, on cold caches.
"""

import argparse
import ctypes
import resource
import subprocess
import tempfile
import time
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

BEAM_WIDTH = 512
BATCH = 64  # as in timer.c
SEARCHES = 9
Tuples = NDArray[np.int32]


class Catalog:
    """An open catalog, behind timer.c."""

    def __init__(self, build: Path, path: Path, size: int) -> None:
        self._timer = ctypes.CDLL(str(build / "bench/catalog/libbench_catalog.so"))
        self._timer.bench_open.restype = ctypes.c_void_p
        seconds = np.zeros(1)
        opened = self._timer.bench_open(bytes(path), ctypes.c_size_t(size), seconds.ctypes)
        self._bench = ctypes.c_void_p(opened)
        self.open_seconds = float(seconds[0])

    def close(self) -> None:
        self._timer.bench_close(self._bench)

    def decode(self, rows: torch.Tensor, length: int) -> NDArray[np.float64]:
        """Each position's seconds a row, and its allowed tokens."""
        figures = np.zeros((2, length))
        arguments = rows.numpy().ctypes, ctypes.c_size_t(length), *(row.ctypes for row in figures)
        self._timer.bench_decode(self._bench, *arguments)
        return figures

    def start_search(self, after_mask: bool) -> None:
        self._timer.bench_start_search(self._bench, BEAM_WIDTH, after_mask)

    def step_search(self, rows: torch.Tensor) -> tuple[Any, Any, Any, float]:
        """The beams' parents, tokens and scores, and the seconds."""
        parents, tokens = np.zeros((2, BEAM_WIDTH), np.int64)
        scores, seconds = np.zeros(BEAM_WIDTH), np.zeros(1)
        outputs = (each.ctypes for each in (parents, tokens, scores, seconds))
        count = self._timer.bench_step_search(self._bench, rows.numpy().ctypes, *outputs)
        return parents[:count], tokens[:count], scores[:count], float(seconds[0])


def write_csv(path: Path, tuples: Tuples) -> None:
    """Ids of twelve digits, in no order."""
    ids = 10**11 + 7919 * np.random.default_rng(1).permutation(len(tuples))
    line = ",".join(["%d"] * (1 + tuples.shape[1])) + "\n"
    with path.open("w") as file:
        for start in range(0, len(tuples), 2**16):
            part = np.column_stack([ids[start : start + 2**16], tuples[start : start + 2**16]])
            file.write(line * len(part) % tuple(part.ravel().tolist()))


def build_catalog(build: Path, path: Path, tuples: Tuples) -> tuple[float, float]:
    """Returns the seconds on the clock, and on the processor."""
    table = path.with_suffix(".csv")
    write_csv(table, tuples)
    start, before = time.perf_counter(), resource.getrusage(resource.RUSAGE_CHILDREN)
    command: list[str | Path] = [build / "logitd", "catalog", "build", table, path]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    seconds, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    table.unlink()
    return seconds, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def dense_mask(keys: NDArray[np.int64], prefixes: NDArray[np.int64], size: int) -> torch.Tensor:
    """0 or -inf for each beam and token. Keys and prefixes are tuples as numbers in base `size`."""
    mask = np.full((len(prefixes), size), -np.inf, np.float32)
    for row, prefix in zip(mask, prefixes, strict=True):
        first, end = np.searchsorted(keys, [prefix * size, (prefix + 1) * size])
        row[keys[first:end] % size] = 0
    return torch.from_numpy(mask)


def step_in_torch(
    rows: torch.Tensor, mask: torch.Tensor, scores: torch.Tensor, after_mask: bool
) -> tuple[torch.Tensor, float]:
    start = time.thread_time()
    logprobs = (rows + mask).log_softmax(-1) if after_mask else rows.log_softmax(-1).add_(mask)
    best = logprobs.add_(scores[:, None]).view(-1).topk(BEAM_WIDTH)
    return best.values, time.thread_time() - start


def search(catalog: Catalog, levels: list[Any], size: int, after_mask: bool) -> list[Any]:
    """Each step's seconds in logitd and in PyTorch, which must find the same scores."""
    catalog.start_search(after_mask)
    prefixes, scores, times = np.zeros(1, np.int64), np.zeros(1), []
    for keys in levels:
        rows = 2 * torch.randn(len(prefixes), size)
        mask = dense_mask(keys, prefixes, size)
        theirs, their_seconds = step_in_torch(rows, mask, torch.tensor(scores).float(), after_mask)
        parents, tokens, scores, seconds = catalog.step_search(rows)
        np.testing.assert_allclose(scores, theirs[theirs.isfinite()], atol=1e-4)
        prefixes = prefixes[parents] * size + tokens
        times.append((seconds, their_seconds))
    return times


def report_beams(catalog: Catalog, tuples: Tuples, size: int) -> None:
    keys = np.sort(tuples.astype(np.int64) @ size ** np.arange(2, -1, -1))
    levels = [keys // size**2, keys // size, keys]
    for after_mask in (False, True):
        times = np.median([search(catalog, levels, size, after_mask) for _ in range(SEARCHES)], 0)
        for position in (1, 2):
            ours, theirs = 1e3 * times[position]
            print(
                f"  beam step {position + 1}, normalised {'after' if after_mask else 'before'} the"
                f" mask: {ours:.2f} ms; PyTorch {theirs:.1f} ms; {theirs / ours:.1f} times as fast"
            )


def report(build: Path, path: Path, tuples: Tuples, size: int) -> Catalog:
    count, length = tuples.shape
    print(f"{count:,} items of {length} tokens from {size:,}", flush=True)
    seconds, processor_seconds = build_catalog(build, path, tuples)
    print(f"  built from CSV in {seconds:.1f} s, with {processor_seconds:.1f} s of processor time")
    print(f"  {path.stat().st_size / count:.1f} bytes an item")
    opens = []
    for _ in range(5):
        catalog = Catalog(build, path, size)
        opens.append(catalog.open_seconds)
        catalog.close()
    print(f"  opened and verified in {1e3 * median(opens):.1f} ms")
    catalog = Catalog(build, path, size)
    rows = 2 * torch.randn(BATCH, size)
    steps = np.median([catalog.decode(rows, length) for _ in range(101)], axis=0)
    for position, (seconds, allowed) in enumerate(steps.T[:4]):
        print(f"  step {position + 1}: {1e6 * seconds:.2f} us a row, {allowed:,.1f} tokens allowed")
    return catalog


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench catalog", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--items", type=int, default=10_000_000, help="default: %(default)s")
    options = parser.parse_args()
    torch.set_num_threads(1)
    torch.manual_seed(0)
    shapes = (options.items, 3, 8192), (options.items // 100, 3, 8192), (options.items, 8, 2048)
    with tempfile.TemporaryDirectory() as folder:
        for index, (count, length, size) in enumerate(shapes):
            tuples = np.random.default_rng(0).integers(size, size=(count, length), dtype=np.int32)
            catalog = report(options.build.resolve(), Path(folder, "items.catalog"), tuples, size)
            if index == 0:
                report_beams(catalog, tuples, size)
            catalog.close()


if __name__ == "__main__":
    main()
