"""The published counts of every real file. Means are of nodes and of edges."""

import pytest

from graphward import io
from graphward.datasets import load

COUNTS = {
    "PROTEINS": (39.06, 72.82, {"1": 663, "2": 450}, 0),
    "PROTEINS_full": (39.06, 72.82, {"1": 663, "2": 450}, 0),
    "FRANKENSTEIN": (16.90, 17.88, {"-1": 1936, "1": 2401}, 0),
    "fingerprint3": (8.92, 7.55, {"0": 472, "4": 536, "5": 451}, 0),
    "AIDS": (15.69, 16.20, {"0": 400, "1": 1600}, 0),
    "NCI1": (29.87, 32.30, {"0": 2053, "1": 2057}, 0),
    "PC-3_balanced": (30.43, 33.16, {"0": 1350, "1": 1350}, 0),
    "IMDB-BINARY": (19.77, 96.53, {"0": 500, "1": 500}, 0),
    "IMDB-MULTI": (13.00, 65.94, dict.fromkeys("123", 500), 0),
    "MalNet-Tiny-500": (1444.96, 2978.37, dict.fromkeys("01234", 100), 0),
    "Mutagenicity": (30.32, 30.77, {"0": 2401, "1": 1936}, 0),
    "MUTAG": (17.93, 19.79, {"-1": 63, "1": 125}, 0),
    "ENZYMES": (32.63, 62.14, dict.fromkeys("123456", 100), 0),
    "DD": (284.32, 715.66, {"1": 691, "2": 487}, 0),
    "REDDIT-BINARY": (429.63, 497.75, {"-1": 1000, "1": 1000}, 0),
    "COLLAB": (74.49, 2457.78, {"0": 2600, "1": 775, "2": 1625}, 0),
    "ogbg-molbace": (34.09, 36.86, {"0": 822, "1": 691}, 0),
    "ogbg_molbbbp": (24.06, 25.95, {"0": 479, "1": 1560}, 0),
    "BBBP": (24.06, 25.95, {"0": 479, "1": 1560}, 11),
    "bace": (34.09, 36.86, {"0": 822, "1": 691}, 0),
    "HIV": (25.51, 27.47, {"0": 39_677, "1": 1443}, 7),
    "clintox": (26.25, 27.98, {"0": 1368, "1": 112}, 4),
    "NCI41_PC-3_balanced": (30.43, 33.16, {"-1.0": 1350, "1.0": 1350}, 0),
}


@pytest.fixture(autouse=True)
def local_only(real_data, monkeypatch):
    monkeypatch.setattr("graphward.datasets.catalog.download", lambda *_: pytest.skip("not in GRAPHWARD_DATA"))


@pytest.mark.parametrize("name", COUNTS)
def test_counts(name):
    facts = io.describe(load(name, "CT_TOX" if name == "clintox" else None))
    means = [round(facts[key] / facts["graphs"], 2) for key in ("nodes", "edges")]
    assert (*means, facts["classes"], len(facts["skipped"])) == COUNTS[name]


def test_oddities():
    fingerprint = load("Fingerprint")
    assert (len(fingerprint), len(fingerprint.origin.skipped)) == (2149, 651)
    assert io.describe(load("ogbg_molbace"))["split"] == {"train": 1210, "validation": 151, "test": 152}
    calls = io.describe(load("MalNet-Tiny-500", directed=True))
    assert (round(calls["edges"] / 500, 2), calls["self_loops"], calls["split"]) == (2978.37, 1050, {})
