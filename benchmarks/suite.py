"""Every benchmark of speed: wall time and peak memory of each job, then the comparisons with plain PyG.

    GRAPHWARD_DATA=... python benchmarks/suite.py [--data MUTAG,NCI1] [--only trap,scan] [--ways python] [--no-pyg]

Each job runs twice in Python and twice on the command line, on one core. The cold run has an empty data cache and, in
Python, is the first call of a process that has only imported graphward. Kernels are compiled already. Models, attacks
and defenses run as an audit with one seed, 5 epochs, and perturbations on about 100 graphs.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from graphward.attacks.base import Perturbation
from graphward.attacks.registry import ATTACKS
from graphward.datasets import load
from graphward.defenses.registry import DEFENSES
from graphward.training.specs import MODELS

SETS = "MUTAG,NCI1,HIV,DD,MalNet-Tiny-500,COLLAB"
BESIDE_PYG = ("training.py", "readers.py", "attacks.py")
BRIEF = ":epochs=5"
ATTACKED = 100
# A child's ru_maxrss starts from its parent's, so each process reads its own peak from Linux.
REPORT_MEMORY = """
import atexit, sys
atexit.register(lambda: print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0], file=sys.stderr))
"""
TWICE_IN_PYTHON = """
import json, sys, time
from pathlib import Path
import graphward

command, arguments, options, out = json.loads(sys.argv[1])
for run in range(2):
    start = time.perf_counter()
    if command == "info":
        graphward.load(*arguments, **options)
    elif command == "predict":
        graphward.open_model(arguments[0]).predict_proba(graphward.load(arguments[1], labelled=False))
    elif command == "report":
        from graphward.report import write_run
        write_run(Path(*arguments))
    else:
        getattr(graphward, command)(*arguments, **options, out=f"{out}{run}")
    print(time.perf_counter() - start)
"""


def jobs(data, scratch):
    """Each job's name, its command, its arguments and its options. Later ones read what earlier ones wrote."""
    labelled = {"label": "HIV_active"} if data == "HIV" else {}
    audit = labelled | {"model": f"gin{BRIEF}", "attack": "none", "seeds": 1, "jobs": 1}
    share = min(1, round(5 * ATTACKED / len(load(data, **labelled)), 4))
    yield "info", "info", [data], labelled
    for model in MODELS:
        yield model, "audit", [data], audit | {"model": model + BRIEF}
    for attack in (name for name in ATTACKS if name != "ata"):
        options = f":share={share}" if issubclass(ATTACKS[attack], Perturbation) else ""
        yield attack, "audit", [data], audit | {"attack": attack + options}
    for defense in DEFENSES:
        yield defense, "audit", [data], audit | {"defense": defense}
    yield "scan", "scan", [data], labelled
    yield "harden", "harden", [data], labelled | {"model": f"gin{BRIEF}", "defense": "none"}
    yield "predict", "predict", [str(scratch / "harden0"), data], {}
    yield "report", "report", [str(scratch / "gin0")], {}


def spawn(code, arguments, cache):
    """A process's output, its seconds and its peak MiB. A refusal or a failure gives its last line instead."""
    start, environment = time.perf_counter(), os.environ | {"GRAPHWARD_CACHE": cache, "OMP_NUM_THREADS": "1"}
    words = [sys.executable, "-c", REPORT_MEMORY + code, *arguments]
    process = subprocess.run(words, capture_output=True, text=True, env=environment)
    *errors, peak = process.stderr.strip().splitlines()
    if process.returncode:
        raise ChildProcessError(" ".join(errors[-1:]).partition(": ")[2][:110])
    return process.stdout, time.perf_counter() - start, int(peak) / 1024


def in_python(command, arguments, options, out, cache):
    output, _, memory = spawn(TWICE_IN_PYTHON, [json.dumps([command, arguments, options, str(out)])], cache)
    return *map(float, output.split()[-2:]), memory


def on_the_command_line(command, arguments, options, out, cache):
    words = [command, *arguments, *(f"--{name}={value}" for name, value in options.items())]
    outs = ([] if command in ("info", "report") else [f"--out={out}{run}"] for run in range(2))
    runs = [spawn("import graphward.__main__", words + option, cache) for option in outs]
    return runs[0][1], runs[1][1], runs[0][2]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--data", default=SETS)
    parser.add_argument("--only", help="jobs by name; predict needs harden, and report needs gin")
    parser.add_argument("--ways", default="python,cli")
    parser.add_argument("--no-pyg", action="store_true")
    options = parser.parse_args()
    print("| Data | Job | Way | Cold, s | Warm, s | Peak MiB |\n" + "|---" * 6 + "|")
    for data in options.data.split(","):
        for way in options.ways.split(","):
            with tempfile.TemporaryDirectory() as scratch:
                for name, *job in jobs(data, Path(scratch)):
                    if options.only is None or name in options.only.split(","):
                        print(f"| {data} | {name} | {way} | {measured(way, job, Path(scratch, name))} |", flush=True)
    for script in () if options.no_pyg else BESIDE_PYG:
        subprocess.run([sys.executable, Path(__file__).with_name(script)], check=True)


def measured(way, job, out):
    run = {"python": in_python, "cli": on_the_command_line}[way]
    try:
        return "{:.2f} | {:.2f} | {:.0f}".format(*run(*job, out, f"{out}-cache"))
    except ChildProcessError as error:
        return f"{error} | |"


if __name__ == "__main__":
    main()
