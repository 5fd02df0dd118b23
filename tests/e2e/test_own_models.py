import json
from pathlib import Path

import numpy as np
import pytest
import torch
import user_models
from samples import planted

import graphward
from graphward.attacks import search
from graphward.graphs import Edits

FILE = user_models.__file__
QUICK = {"epochs": 15, "batch_size": 32, "lr": 0.02}


def metrics(result, row=0):
    return {name: interval["mean"] for name, interval in result.summary.model_dump()["results"][row]["metrics"].items()}


@pytest.mark.parametrize("factory", ["gin", "gcn", "takes_data", "one_logit", "one_probability", "gives_probabilities"])
def test_a_factory_learns_in_our_loop(factory):
    model = graphward.fit(planted(120, kinds=0), getattr(user_models, factory), **QUICK)
    test = planted(40, seed=1, kinds=0)
    assert (model.predict(test) == test.labels).mean() > 0.9


@pytest.mark.parametrize("factory", ["gin", "gat", "gcn", "sage"])
def test_gradients_rank_flips_for_models_that_take_no_edge_weights(factory):
    graphs = planted(120, kinds=0, numbers=2)
    model = graphward.fit(graphs, getattr(user_models, factory), **QUICK)
    gradient = model.pair_gradient(graphs, search.error)
    np.testing.assert_allclose(gradient.logits, model.logits(graphs), atol=1e-5)

    def error(flips):
        return search.error(torch.tensor(model.logits(graphs.apply(Edits(flips)))), torch.tensor(graphs.y)).mean()

    assert error(gradient.best(1).flips) > error([]) + 0.05


@pytest.mark.parametrize(
    ("factory", "flag"),
    [
        ("gives_probabilities", "outputs_probabilities"),
        ("one_probability", "outputs_probabilities"),
        ("one_logit", None),
        ("always_drops", "random_outputs"),
        ("ignores_edges", "dead_gradients"),
        ("gin", None),
    ],
)
def test_faults_that_would_flatter_a_model_are_findings(factory, flag, planted_file):
    result = graphward.audit(planted_file, model=f"{FILE}:{factory}:epochs=1", attack="none", seeds=1, jobs=1)
    codes = {finding.kind for finding in result.summary.findings}
    assert codes & {"outputs_probabilities", "random_outputs", "dead_gradients"} == ({flag} if flag else set())


def test_an_error_points_at_the_users_line(cli, planted_file, tmp_path):
    line = next(n for n, text in enumerate(Path(FILE).read_text().splitlines(), 1) if "# the faulty line" in text)
    status, _, error = cli("audit", planted_file, "--model", f"{FILE}:crashes", "--out", tmp_path / "run")
    assert status == 2 and f"user_models.py, line {line}: RuntimeError" in error
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (f"{FILE}:forgets_to_pool", "one row of logits a graph"),
        (f"{FILE}:gni", "Did you mean 'gin'"),
        (FILE, "FILE.py:FUNCTION"),
        ("absent.py:f", "No such"),
    ],
)
def test_a_misnamed_or_misshapen_model_is_refused(cli, planted_file, tmp_path, model, cause):
    status, _, error = cli("audit", planted_file, "--model", model, "--out", tmp_path)
    assert status == 2 and cause in error


def test_a_failed_trial_never_passes(cli, planted_file, tmp_path):
    command = "audit", planted_file, "--model", f"{FILE}:fails_in_training,gcn:epochs=1", "--attack", "subgraph"
    status, _, _ = cli(*command, "--seeds", 2, "--jobs", 1, "--fail-on", "asr>1", "--out", tmp_path)
    assert status == 1
    assert json.loads((tmp_path / "summary.json").read_text())["trials"].items() >= {"ok": 2, "failed": 2}.items()
    assert "only in training" in (tmp_path / "report.html").read_text()


def test_a_training_function_replaces_our_loop():
    settings = {"model": user_models.gin, "train": user_models.own_loop, "seeds": 1, "jobs": 1, "epochs": 1, "lr": 1e-9}
    result = graphward.audit(planted(120, kinds=0), attack="none", defense=["none", "adversarial"], **settings)
    assert metrics(result)["clean_accuracy"] > 0.9
    assert result.summary.trials.skipped == 1


def test_a_trained_model_faces_test_time_attacks_as_it_is(tmp_path):
    graphs = planted(120)
    dataset = graphs.to_pyg()
    with torch.random.fork_rng():
        torch.manual_seed(0)
        user_models.own_loop(module := user_models.gin(3, 2), dataset)
    torch.save(module.state_dict(), tmp_path / "weights.pt")
    settings = {"attack": "gradient", "seeds": 1, "jobs": 1}
    from_file = graphward.audit(graphs, model=f"{FILE}:gin", weights=tmp_path / "weights.pt", **settings)
    from_python = graphward.audit(dataset, model=module, **settings)
    assert metrics(from_file) == metrics(from_python)
    assert metrics(from_file)["robust_accuracy"] < 0.5 < 0.9 < metrics(from_file)["clean_accuracy"]
    assert all(parameter.requires_grad for parameter in module.parameters())
    with pytest.raises(graphward.InputError, match="training pipeline"):
        graphward.audit(graphs, model=module, attack="trap")


def test_a_pickled_module_is_never_loaded(planted_file, tmp_path):
    torch.save(torch.nn.Linear(2, 2), tmp_path / "whole.pt")
    with pytest.raises(graphward.InputError, match="state_dict"):
        graphward.audit(planted_file, model=f"{FILE}:gin", weights=tmp_path / "whole.pt")


def test_editing_a_module_beside_the_model_file_changes_its_key(tmp_path, monkeypatch):
    from graphward.training.user_code import SourceFunction

    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "my_model.py").write_text("import my_widths\n\ndef build():\n    return my_widths.WIDTH\n")
    (tmp_path / "my_widths.py").write_text("WIDTH = 1\n")
    before = SourceFunction.read(tmp_path / "my_model.py", "build")
    (tmp_path / "my_widths.py").write_text("WIDTH = 22\n")
    assert SourceFunction.read(tmp_path / "my_model.py", "build").digest != before.digest


def test_the_example_on_bbbp(cli, real_data, tmp_path):
    model = Path(__file__).parents[2] / "examples" / "gine_model.py:build:epochs=6"
    command = "audit", real_data / "molecules" / "BBBP.csv", "--model", model, "--attack", "fragment,gradient:share=0.3"
    assert cli(*command, "--seeds", 1, "--jobs", 1, "--out", tmp_path)[0] == 0
    backdoor, perturbation = (row["metrics"] for row in json.loads((tmp_path / "summary.json").read_text())["results"])
    assert backdoor["clean_accuracy"]["mean"] > 0.8
    assert backdoor["asr"]["mean"] > backdoor["asr_clean_model"]["mean"] + 0.2
    assert perturbation["robust_accuracy"]["mean"] < perturbation["clean_accuracy"]["mean"] - 0.05
    assert backdoor["valid_molecules"]["mean"] == perturbation["valid_molecules"]["mean"] == 1
