"""Made-up run folders with known rates, for testing analysis and reports without training."""

import numpy as np

from graphward.analysis.folder import MANIFEST, RECORDS, Run
from graphward.analysis.records import (
    AttackOutcome,
    AttackSummary,
    Cell,
    DataSummary,
    Floors,
    Manifest,
    Predictions,
    Record,
)
from graphward.analysis.records import TestOutcome as CleanOutcome

ASR = ("asr", "asr_clean_model", "asr_no_trigger", "asr_natural")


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
