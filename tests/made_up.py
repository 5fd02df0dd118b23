"""Made-up run folders with known rates, for testing analysis and reports without training."""

import itertools
from pathlib import Path

import numpy as np
from samples import random_graphs

import graphward
from graphward.analysis.folder import MANIFEST, RECORDS, Run
from graphward.analysis.records import (
    AttackOutcome,
    AttackSummary,
    Cell,
    DataSummary,
    Example,
    Floors,
    Manifest,
    Predictions,
    Record,
)
from graphward.analysis.records import TestOutcome as CleanOutcome
from graphward.analysis.scan_summary import ScanSummary
from graphward.analysis.sketch import sketch
from graphward.detection.result import Scan
from graphward.graphs import Edits
from graphward.study.config import read_study

ASR = ("asr", "asr_clean_model", "asr_no_trigger", "asr_natural")
HOSTILE = "<script>alert(1)</script>$x$"
RISK = (0.2, 0.2, 0.9, 0.9, 0.9, 0.8, 0.5, 0.4, 0.3, 0.3)


class Study:
    """Add cells whose trials score exactly the rates given, then take `.run` or `.write` it."""

    def __init__(self, graphs=200, classes=("no", "yes"), counts=(500, 500), edge_blind=0.6, duplicates=0, paper=None):
        self.graphs, self.classes, self.counts = graphs, list(classes), list(counts)
        self.y = (np.arange(graphs) >= graphs * counts[0] / sum(counts)).astype(int)
        self.edge_blind, self.duplicates = edge_blind, duplicates
        self.rng = np.random.default_rng(0)
        manifest = Manifest(
            graphward="0", title="Audit", command="graphward audit x", paper=paper, data={}, cells=[], methods={}
        )
        self.run = Run(manifest, {}, {})

    def answers(self, truth, rate):
        """Predictions of which this share equals `truth`."""
        hits = self.rng.permutation(self.graphs) < round(np.clip(rate, 0, 1) * self.graphs)
        confidence = np.where(hits, 0.75, 0.25) + self.rng.uniform(-0.2, 0.2, self.graphs)
        return Predictions(predicted=np.where(hits, truth, 1 - truth).tolist(), confidence=confidence.round(4).tolist())

    def backdoor(self, rates=(0.9, 0.2, 0.1, 0.1), attack="trap", **settings):
        """`rates` follow `ASR`."""
        return self.add(attack, "backdoor", dict(zip(ASR, rates, strict=True)), **{"poison_rate": 0.05} | settings)

    def perturbation(self, robust=0.3, attack="auto", **settings):
        return self.add(attack, "perturbation", {"robust": robust}, **settings)

    def add(self, attack, kind, rates, *, seeds=5, accuracy=0.8, noise=0.0, valid=None, record=None, **settings):
        """`record` holds fields to set in every trial's record."""
        manifest, ids = self.run.manifest, list(range(1, self.graphs + 1))
        settings = {"data": "toy", "model": "gin", "defense": "none", "budget": "5"} | settings
        data = settings["data"]
        info = {"graphs": 1000, "nodes": 9000, "edges": 9000, "classes": {}, "skipped": []}
        summary = {"fingerprint": "0" * 32, "classes": self.classes, "class_counts": self.counts, "molecular": False}
        manifest.data.setdefault(data, DataSummary(source=data, info=info, **summary))
        cell = Cell(
            attack=attack,
            target=1 if kind == "backdoor" else None,
            about=AttackSummary(kind=kind, extent=f"{settings['budget']} flips", keeps_molecules_valid=valid),
            trials={seed: f"trial{len(manifest.cells)}-{seed}" for seed in range(seeds)},
            floors={seed: f"floors{seed}" for seed in range(seeds)},
            **settings,
        )
        manifest.cells.append(cell)
        y, targets = self.y.tolist(), np.ones(self.graphs, int)
        for seed, key in cell.trials.items():
            rate = {name: value + self.rng.normal(0, noise) for name, value in rates.items()}
            clean = self.answers(self.y, accuracy)
            trained = (
                self.answers(self.y, rate.get("accuracy", accuracy)) if kind in ("backdoor", "poisoning") else None
            )
            outcome = None
            if kind == "backdoor":
                fields = ("attacked_model", "clean_model", "attacked_model_unedited", "clean_model_unedited")
                models = {field: self.answers(targets, rate[name]) for field, name in zip(fields, ASR, strict=True)}
                outcome = AttackOutcome(ids=ids, y=[0] * self.graphs, flips=[5] * self.graphs, **models)
            elif "robust" in rate:
                flips, edited = self.rng.integers(1, 6, self.graphs).tolist(), self.answers(self.y, rate["robust"])
                outcome = AttackOutcome(ids=ids, y=y, flips=flips, clean_model=edited, clean_model_unedited=clean)
            test = CleanOutcome(ids=ids, y=y, clean_model=clean, attacked_model=trained)
            fields = {"status": "ok", "test": test, "attack": outcome, "training_graphs": 700}
            fields |= {"poisoned_ids": [1, 2], "poison_flips": [5, 5]} if trained else {}
            self.run.records[key] = Record(**fields | (record or {}))
            if cell.floors[seed] not in self.run.floors:
                blind = self.answers(self.y, self.edge_blind)
                self.run.floors[cell.floors[seed]] = Floors(
                    y=y, majority=0, edge_blind=blind, duplicates=self.duplicates
                )
        return self

    def records(self, cell=-1):
        return [self.run.records[key] for key in self.run.manifest.cells[cell].trials.values()]

    def write(self, folder):
        (folder / RECORDS).mkdir(parents=True, exist_ok=True)
        (folder / MANIFEST).write_text(self.run.manifest.model_dump_json(), encoding="utf-8")
        for key, stored in (self.run.records | self.run.floors).items():
            (folder / RECORDS / f"{key}.json").write_text(stored.model_dump_json(), encoding="utf-8")
        return folder


def paper_run(paper, rates, seeds=3, graphs=40):
    """A run with every cell of a paper's study. `rates(settings)` gives the success, or the accuracy, under attack."""
    shipped = read_study(Path(graphward.__file__).parent / "study" / "papers" / f"{paper}.toml", "", "full")
    study, seen = Study(graphs=graphs, paper=paper), set()
    history = [{"intervention_risk": risk, "validation_accuracy": 1 - 1 / epoch} for epoch, risk in enumerate(RISK, 1)]
    for grid in shipped.grids:
        lists = (grid.data, grid.model, grid.defense, grid.budget or ["5"], grid.poison_rate, grid.attack)
        for values in itertools.product(*lists):
            if values in seen:
                continue
            seen.add(values)
            settings = dict(zip(("data", "model", "defense", "budget", "poison_rate", "attack"), values, strict=True))
            rate, attack = rates(settings), settings.pop("attack")
            settings |= {"seeds": seeds, "noise": 0.01, "record": {"history": history}}
            if paper != "casr":
                study.backdoor((rate, 0.2, 0.1, 0.1), attack, **settings)
            elif "stage=train" in attack:
                study.add(attack, "poisoning", {"accuracy": rate}, **settings | {"poison_rate": None})
            else:
                study.perturbation(rate, attack, **settings | {"poison_rate": None})
    for name, data in study.run.manifest.data.items():
        data.source = shipped.named[name]
    return study


def full_study():
    """A run with every section of a report, and names that try to be markup."""
    study = Study(classes=("no", HOSTILE))
    drawn = sketch(random_graphs(), 1, Edits(np.array([[1, 0, 1], [1, 2, 3]])))
    shared = {"data": "=1+1", "model": HOSTILE}
    study.backdoor(record={"examples": [Example(sketch=drawn, y=0, before=0, after=1)]}, **shared)
    study.backdoor(poison_rate=0.01, **shared).backdoor(defense="ward", **shared).perturbation(**shared)
    study.backdoor(attack="gta", record={"status": "failed", "reason": "Out of memory."}, **shared)
    study.add("none", "none", {}, **shared)
    study.run.manifest.data["=1+1"].info["skipped"] = [{"id": 7, "reason": f"invalid SMILES {HOSTILE}"}]
    return study


def scan_summary(poisoned):
    graphs, scores = random_graphs(), np.arange(12.0)
    verdict = ("poisoned", 0.001, 0.01, 1) if poisoned else ("no evidence", 0.4, 0.01, None)
    edge_scores = np.linspace(0, 1, len(graphs.edges))
    scan = Scan(scores, (scores > 9) & poisoned, (HOSTILE,) * 12, *verdict, edge_scores, {}, (HOSTILE,))
    return ScanSummary.of(graphs, scan, "graphward scan x")
