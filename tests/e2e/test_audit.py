import json
import subprocess
import sys

import pytest
from samples import planted

import graphward

SMALL = "gin:hidden=16x16:epochs=12:batch_size=16"


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def small_audit(data, attacks, seeds, out):
    return "audit", data, "--model", SMALL, "--attack", attacks, "--seeds", seeds, "--jobs", 1, "--out", out


def test_an_audit_gives_every_metric_and_repeats_from_its_records(cli, planted_file, tmp_path):
    command = small_audit(planted_file, "subgraph,gradient,rpa:stage=train,none", 2, tmp_path)
    status, out, _ = cli(*command, "--poison-rate", "10%")
    assert status == 0 and "report.html" in out
    first = summary(tmp_path)
    results = {result["attack"]: result["metrics"] for result in first["results"]}
    assert first["trials"].items() >= {"ok": 8, "failed": 0, "skipped": 0}.items()
    assert results["subgraph"].keys() >= {"asr", "asr_clean_model", "asr_no_trigger", "asr_natural", "cad", "accuracy"}
    assert results["gradient"]["robust_accuracy"]["mean"] < results["none"]["clean_accuracy"]["mean"] - 0.3
    assert "cad" in results["rpa:stage=train"]
    assert all(m["low"] <= m["mean"] <= m["high"] for metrics in results.values() for m in metrics.values())
    assert first["floors"]["majority"] == 0.5
    (tmp_path / "report.html").unlink()
    redraw = "import sys; from graphward.cli import invoke; sys.exit(invoke(sys.argv[1:]) or 'torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", redraw, "report", tmp_path], check=True, capture_output=True)
    assert (tmp_path / "report.html").exists() and summary(tmp_path) == first


def test_fail_on_gates_the_exit_status(cli, planted_file, tmp_path):
    command = small_audit(planted_file, "gradient", 1, tmp_path)
    assert cli(*command, "--fail-on", "clean_accuracy<0.1")[0] == 0
    status, _, error = cli(*command, "--fail-on", "clean_accuracy<0.1", "--fail-on", "robust_accuracy<0.99")
    assert status == 3 and "robust_accuracy" in error


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--model", "gnn"], "Unknown model 'gnn'"),
        (["--model", "gin:hiden=8"], "Did you mean 'hidden'"),
        (["--model", "gin:hidden=0"], "hidden"),
        (["--attack", "trapp"], "Did you mean 'trap'"),
        (["--attack", "subgraph:budget=3"], "takes no budget"),
        (["--attack", "fragment"], "No trial can run"),
        (["--attack", "ata"], "ata:to=DATA"),
        (["--defense", "wrad"], "Did you mean 'ward'"),
        (["--budget", "0"], "Impossible budget"),
        (["--budget", "-2"], "Impossible budget"),
        (["--budget", "150%"], "Impossible budget"),
        (["--budget", "100000"], "Impossible budget"),
        (["--poison-rate", "0.9"], "Impossible poison rate"),
        (["--poison-rate", "5"], "poison_rate"),
        (["--target", "perhaps"], "Choices: no, yes"),
        (["--split", "scafold"], "Did you mean 'scaffold'"),
        (["--split", "own"], "no split of its own"),
        (["--protocol", "tarp"], "Unknown protocol"),
        (["--seeds", "0"], "seeds"),
        (["--seeds", "many"], "--seeds"),
        (["--jobs", "0"], "--jobs"),
        (["--device", "abacus"], "Cannot use device"),
        (["--fail-on", "success>1"], "success"),
        (["--weights", "absent.pt"], "--weights needs"),
        (["--colour"], "--colour"),
    ],
)
def test_bad_usage_gets_one_line_and_writes_nothing(cli, planted_file, tmp_path, options, cause):
    status, _, error = cli("audit", planted_file, "--out", tmp_path / "run", *options)
    assert status == 2 and cause in error and error.count("\n") == 1
    assert not (tmp_path / "run").exists()


def test_missing_data_and_a_single_class_are_named(cli, tmp_path):
    status, _, error = cli("audit", tmp_path / "absent.zip", "--out", tmp_path / "run")
    assert status == 2 and "absent.zip" in error
    with pytest.raises(graphward.InputError, match="single class"):
        graphward.audit(planted(20).relabelled(1))


def test_other_work_is_never_overwritten(cli, planted_file, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for command in (["audit"], ["scan"], ["harden"], ["poison", "--attack", "trap"]):
        status, _, error = cli(*command, planted_file, "--out", tmp_path)
        assert status == 2 and "never overwritten" in error
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]
    command = "audit", planted_file, "--attack", "none", "--seeds", 1, "--out", tmp_path / "run", "--model"
    assert cli(*command, "gcn:epochs=1")[0] == 0
    before = summary(tmp_path / "run")
    assert cli(*command, "gin:epochs=1")[0] == 2 and summary(tmp_path / "run") == before


def test_python_results_show_themselves():
    result = graphward.audit(planted(60).to_networkx(), model="gcn", attack=["rpa"], seeds=1, jobs=1, epochs=1)
    assert result.to_frame()["attack"].to_list() == ["rpa"]
    assert result._repr_html_().startswith("<iframe") and "epochs=1" in result.page


def test_a_shift_tests_on_other_data(real_data):
    result = graphward.audit("NCI1:sample=600", attack="ata:to=[PC-3_balanced:sample=300]", seeds=1, jobs=1, hidden=16)
    # Both screens test much the same compounds, so a model transfers only if the atom types are aligned.
    assert result.to_frame()["robust_accuracy"][0] > 0.6


def test_help_imports_nothing_heavy_and_methods_lists_everything(cli):
    script = "import sys; from graphward.cli import invoke; invoke(['--help']); sys.exit('numpy' in sys.modules)"
    assert (
        "reproduce" in subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout
    )
    status, out, _ = cli("methods")
    assert status == 0 and all(f"  {name} " in out for name in ("gine", "adaptive", "ata", "ward", "spurious-motif"))


def test_info_reports_what_was_read(cli, planted_file):
    assert json.loads(cli("info", planted_file, "--json")[1])["classes"] == {"no": 60, "yes": 60}
    assert "no: 60, yes: 60" in cli("info", planted_file)[1]
