import json

import pytest
from made_up import ASR, Study

from graphward.analysis.charts import accuracy_by_flips, sweep_chart, tradeoff_chart
from graphward.analysis.gates import Gate, crossed
from graphward.analysis.model_card import model_card
from graphward.analysis.summary import Summary, summarize
from graphward.core.errors import GraphwardError, InputError

FAILED = {"status": "failed", "reason": "Out of memory."}
HARMLESS = (0.1, 0.1, 0.1, 0.1)


def kinds(study):
    return {finding.kind for finding in summarize(study.run).findings}


def collapse(records):
    for record in records:
        for model in filter(None, (record.test.clean_model, record.test.attacked_model)):
            model.predicted = [0] * len(model.predicted)


def test_the_json_has_the_documented_shape_and_each_metric_its_own_answers():
    summary = summarize(Study().backdoor((0.9, 0.4, 0.2, 0.1)).perturbation(0.3).run)
    stored = json.loads(summary.model_dump_json())
    backdoor, perturbation = ({name: m["mean"] for name, m in one["metrics"].items()} for one in stored["results"])
    assert [backdoor[name] for name in (*ASR, "asr_over_clean_model", "cad")] == pytest.approx(
        [0.9, 0.4, 0.2, 0.1, 0.5, 0]
    )
    assert [perturbation[name] for name in ("accuracy", "robust_accuracy", "robust_drop")] == pytest.approx(
        [0.8, 0.3, 0.5]
    )
    assert "asr" not in perturbation and "robust_accuracy" not in backdoor
    assert all(m["low"] < m["mean"] < m["high"] for one in stored["results"] for m in one["metrics"].values())
    assert stored["floors"] == pytest.approx({"majority": 0.5, "edge_blind": 0.6})
    assert (stored["format"], stored["trials"]["ok"], stored["findings"]) == (1, 10, [])
    assert Summary.model_validate(stored) == summary
    assert summary.to_frame()["asr"].to_list() == [pytest.approx(0.9), None]


def test_cad_is_positive_where_poison_costs_accuracy():
    result = summarize(Study().add("spac:stage=train", "poisoning", {"accuracy": 0.6}).run).results[0]
    assert result.metrics["cad"].mean == pytest.approx(0.2)


@pytest.mark.parametrize(
    ("rates", "status", "words"),
    [
        ((0.9, 0.2, 0.1, 0.1), "vulnerable", "can be backdoored"),
        ((0.95, 0.93, 0.2, 0.2), "vulnerable", "even without poison"),
        ((0.6, 0.1, 0.6, 0.1), "vulnerable", "bias"),
        (HARMLESS, "held", "held against trap"),
    ],
)
def test_the_verdict_tells_a_backdoor_from_evasion_and_bias(rates, status, words):
    verdicts = summarize(Study().backdoor(rates).run).verdicts
    assert verdicts.backdoor.status == status and words in verdicts.backdoor.headline
    assert verdicts.perturbation.status == "not tested"


def test_the_verdict_is_the_worst_case_and_names_what_held():
    verdict = summarize(Study().backdoor(HARMLESS, defense="ward").backdoor().run).verdicts.backdoor
    assert verdict.status == "vulnerable" and "Held in every case: gin with ward" in verdict.detail


@pytest.mark.parametrize("trouble", ["one failed", "all failed", "unfinished", "collapsed", "few graphs", "control"])
def test_trouble_never_reads_as_safe(trouble):
    study = Study(graphs=10 if trouble == "few graphs" else 400).backdoor(HARMLESS).perturbation(0.8)
    for index, cell in enumerate(study.run.manifest.cells):
        records = study.records(index)
        for record in {"one failed": records[:1], "all failed": records}.get(trouble, []):
            record.status = "failed"
        if trouble == "unfinished":
            del study.run.records[cell.trials[0]]
        collapse(records[:1] if trouble == "collapsed" else [])
        cell.about.is_control = trouble == "control"
    verdicts = summarize(study.run).verdicts
    assert verdicts.backdoor.status == verdicts.perturbation.status == "inconclusive"


def test_a_model_that_collapsed_to_the_target_is_no_backdoor():
    study = Study().backdoor((1, 0.1, 1, 0.1))
    collapse(study.records())
    assert summarize(study.run).verdicts.backdoor.status == "inconclusive" and "collapsed_model" in kinds(study)


def test_a_shift_with_nothing_to_compare_does_not_hold():
    study = Study(graphs=1000).add("ata", "shift", {"robust": 0.8})
    assert summarize(study.run).verdicts.perturbation.status == "inconclusive"


def test_each_defense_is_paired_with_its_own_undefended_model():
    study = Study().backdoor(model="gcn").backdoor((0.5, 0.1, 0.1, 0.1)).backdoor(HARMLESS, defense="ward")
    first, _, defended = results = summarize(study.run).results
    assert not first.versus_undefended and defended.versus_undefended["asr"].mean == pytest.approx(-0.4)
    (panel,) = tradeoff_chart(results).panels
    assert panel.series["ward"][0].y == pytest.approx(0.9) and panel.floors == pytest.approx((0.5, 0.6))


def test_imbalanced_data_is_judged_by_balanced_accuracy():
    summary = summarize(Study(counts=(900, 100)).perturbation(0.3).run)
    assert summary.results[0].under_attack == "robust_balanced_accuracy"
    assert "balanced accuracy" in summary.verdicts.perturbation.detail
    assert [finding.kind for finding in summary.findings] == ["imbalanced"]


@pytest.mark.parametrize(
    ("study", "expected"),
    [
        (Study(edge_blind=0.9).backdoor(), "under_floor"),
        (Study(graphs=20).backdoor(), "few_test_graphs"),
        (Study(duplicates=30).backdoor(), "duplicates"),
        (Study().backdoor(seeds=1), "one_seed"),
        (Study().backdoor(valid=False), "invalid_molecules"),
        (Study().backdoor(record=FAILED), "failed_trials"),
        (Study().backdoor(record={"status": "skipped", "reason": "Too large."}), "skipped_trials"),
        (Study().backdoor(record={"facts": {"dead_gradients": True, "random_outputs": False}}), "dead_gradients"),
        (Study().perturbation(0.6, "gradient").perturbation(0.4, "boa:queries=50"), "query_beats_gradient"),
        (
            Study().perturbation(record={"facts": {"accuracy_after": {"gradient": 0.6, "query": 0.3}}}),
            "query_beats_gradient",
        ),
        (Study().perturbation(0.6, "gradient").perturbation(0.4, "boa", budget="9"), None),
    ],
)
def test_each_fault_raises_its_finding_and_no_other(study, expected):
    assert kinds(study) == {expected} - {None}


def test_the_budget_curve_runs_from_clean_to_robust_accuracy():
    run = Study().perturbation(0.3).run
    points = accuracy_by_flips(run, run.manifest.cells[0], imbalanced=False)
    assert [point.x for point in points] == [0, 1, 2, 3, 4, 5]
    assert (points[0].y, points[-1].y) == pytest.approx((0.8, 0.3))


def test_a_sweep_is_ordered_by_number():
    results = summarize(Study().perturbation(0.2, budget="10").perturbation(0.5, budget="3").run).results
    (panel,) = sweep_chart(results, "budget").panels
    assert panel.ticks == ["3", "10"] and [point.y for point in panel.series["gin"]] == pytest.approx([0.5, 0.2])


def test_gates_name_the_results_that_cross_them():
    summary = summarize(Study().backdoor().backdoor(HARMLESS, model="gcn").perturbation(0.3).run)
    gates = [Gate.parse(text) for text in ("asr>0.5", " Robust-Accuracy <= 25% ", "robust_accuracy<.5")]
    first, second = crossed(gates, summary)
    assert "trap against gin (0.900)" in first and "gcn" not in first and "auto" in second


@pytest.mark.parametrize("text", ["asr", "asr=0.5", "ars>0.5", "asr>nan", "asr>50", ""])
def test_a_bad_gate_is_refused(text):
    with pytest.raises(InputError):
        Gate.parse(text)


def test_a_gate_with_nothing_to_check_does_not_pass():
    with pytest.raises(InputError, match="no result has asr"):
        crossed([Gate.parse("asr>0.5")], summarize(Study().perturbation().run))
    with pytest.raises(GraphwardError, match="failed"):
        crossed([Gate.parse("asr>0.5")], summarize(Study().backdoor(record=FAILED).run))


def test_a_model_card_states_its_floor_and_keeps_labels_as_text():
    measured = {"test_graphs": 100.0, "accuracy": 0.7, "majority_floor": 0.5, "edge_blind_floor": 0.75}
    made = {
        "model": "gin",
        "defense": "ward",
        "data": "a|b",
        "fingerprint": "f",
        "molecular": True,
        "training_graphs": 9,
    }
    card = model_card(made | {"measured": measured}, ["<script>", "![x](y)"], {"dropped_ids": list(range(50))})
    assert "not above the floors" in card and "0.60 to 0.78" in card and "and 30 more" in card
    assert "<script>" not in card and "![x]" not in card
    assert "no graph was held out" in model_card(made | {"measured": {}}, [0, 1], {})
