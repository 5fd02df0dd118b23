"""graphward's readers beside PyTorch Geometric's, in CPU seconds on one thread.

    GRAPHWARD_DATA=... python benchmarks/readers.py [--scale 10]

Each figure comes from a new process and leaves out imports, except where it says otherwise.
"""

import argparse
import csv
import gzip
import os
import resource
import tempfile
import time
import zipfile
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

TU_SETS = ("NCI1", "DD", "REDDIT-BINARY")


def timed(work):
    """CPU seconds, and the peak memory in MiB above what the process held before."""
    before, start = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss, time.process_time()
    work()
    return time.process_time() - start, (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024


def ours(path, label=None):
    from graphward.datasets import load

    if label:
        load(["C"], [0])
    return timed(lambda: load(path, label))


def ours_with_start_up(path, label):
    from graphward.datasets import load

    load(path, label)
    return time.process_time()


def pyg_tu(folder):
    from torch_geometric.io import read_tu_data

    return timed(lambda: read_tu_data(str(folder), folder.name))


def pyg_smiles(path):
    from torch_geometric.utils import from_smiles

    from_smiles("C")
    with path.open() as file:
        return timed(lambda: [from_smiles(row["smiles"]) for row in csv.DictReader(file)])


def fresh(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def report(name, own, other):
    print(f"{name:16} graphward {own[0]:6.2f} s {own[1]:5.0f} MiB   ", end="")
    print(f"PyG {other[0]:6.2f} s {other[1]:5.0f} MiB   {other[0] / own[0]:.1f}x", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=int, default=10, help="copies of HIV in the last run; 0 leaves it out")
    scale, data = parser.parse_args().scale, Path(os.environ["GRAPHWARD_DATA"])
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        os.environ.update(GRAPHWARD_CACHE=str(scratch / "cache"), OMP_NUM_THREADS="1")
        for tu in TU_SETS:
            with zipfile.ZipFile(data / "tu" / f"{tu}.zip") as archive:
                archive.extractall(scratch)
            report(tu, fresh(ours, scratch / tu), fresh(pyg_tu, scratch / tu))
        header, _, rows = gzip.decompress((data / "molecules" / "HIV.csv.gz").read_bytes()).partition(b"\n")
        hiv = scratch / "HIV.csv"
        hiv.write_bytes(header + b"\n" + rows)
        once = fresh(ours, hiv, "HIV_active")
        report("HIV", once, fresh(pyg_smiles, hiv))
        cached, whole = fresh(ours, hiv, "HIV_active")[0], fresh(ours_with_start_up, hiv, "HIV_active")
        print(f"HIV from the cache: {cached:.2f} s, or {whole:.2f} s with Python's start and the imports", flush=True)
        if scale:
            hiv.write_bytes(header + b"\n" + (rows.rstrip() + b"\n") * scale)
            seconds, memory = fresh(ours, hiv, "HIV_active")
            print(
                f"HIV x {scale}: {seconds:.1f} s ({seconds / once[0]:.1f}x), {memory:.0f} MiB ({memory / once[1]:.1f}x)"
            )


if __name__ == "__main__":
    main()
