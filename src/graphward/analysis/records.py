"""What a run folder stores. Classes are positions in `DataSummary.classes`."""

from typing import Any, Literal

from pydantic import BaseModel

from graphward.analysis.sketch import Sketch
from graphward.graphs import Label

FORMAT = 1

Kind = Literal["none", "backdoor", "perturbation", "poisoning", "shift"]
"""`poisoning` is a perturbation of the training graphs, and `shift` a test on other data."""


class Predictions(BaseModel):
    """One model's answers for a list of graphs."""

    predicted: list[int]
    confidence: list[float]
    """The probability that it gives to each graph's true class."""


class TestOutcome(BaseModel):
    """The clean test graphs."""

    ids: list[int]
    y: list[int]
    clean_model: Predictions
    attacked_model: Predictions | None = None
    """The model trained on attacked data, where the attack touches training."""


class AttackOutcome(BaseModel):
    """The graphs that an attack is measured on: held-out non-target graphs for a backdoor, else test graphs."""

    ids: list[int]
    y: list[int]
    flips: list[int]
    """The flips really made in each."""
    clean_model: Predictions
    """On the edited graphs: `asr_clean_model`, or `robust_accuracy`."""
    clean_model_unedited: Predictions
    """`asr_natural`."""
    attacked_model: Predictions | None = None
    """`asr`."""
    attacked_model_unedited: Predictions | None = None
    """`asr_no_trigger`."""


class Example(BaseModel):
    sketch: Sketch
    y: int
    before: int
    after: int
    """The attacked model's answers without the edits and with them."""


class Record(BaseModel):
    """The result of one trial."""

    format: int = FORMAT
    status: Literal["ok", "failed", "skipped"]
    reason: str | None = None
    test: TestOutcome | None = None
    attack: AttackOutcome | None = None
    poisoned_ids: list[int] = []
    poison_flips: list[int] = []
    training_graphs: int = 0
    examples: list[Example] = []
    history: list[dict[str, float]] = []
    """Each epoch of the last model trained: `loss`, `validation_accuracy`, and what its defenses log."""
    measures: dict[str, float] = {}
    """Further metrics, such as `certified_accuracy`, `rationale_auc` or `valid_molecules`."""
    facts: dict[str, Any] = {}
    """What the attack and the defenses report: `queries`, `accuracy_after`, `too_small` (graphs that could not
    hold the trigger), and the flags `dead_gradients`, `outputs_probabilities`, `random_outputs` and
    `may_have_seen_test_graphs`."""


class Floors(BaseModel):
    """What one split allows without reading an edge."""

    format: int = FORMAT
    y: list[int]
    majority: int
    """The commonest class of the training graphs."""
    edge_blind: Predictions
    duplicates: int
    """Test graphs that are also among the training graphs."""


class AttackSummary(BaseModel):
    kind: Kind
    extent: str
    """The budget in words, such as `5 flips` or `5 nodes`."""
    keeps_molecules_valid: bool | None = None
    """None where the data is not molecular."""
    is_control: bool = False


class Cell(BaseModel):
    """One row of results. The names are as the user gave them."""

    data: str
    model: str
    attack: str
    defense: str
    budget: str | None = None
    poison_rate: float | None = None
    """Each is None where it does not apply to the attack."""
    target: int | None = None
    protocol: str = "default"
    split: str = "stratified"
    about: AttackSummary
    grids: list[str] = []
    """The names of the study's grids that hold it."""
    trials: dict[int, str]
    """The record's key for each seed."""
    floors: dict[int, str]
    """The key of the split's `Floors` for each seed."""


class DataSummary(BaseModel):
    source: str
    fingerprint: str
    classes: list[Label]
    class_counts: list[int]
    molecular: bool
    info: dict[str, Any]
    """What `graphward info --json` prints."""


class Manifest(BaseModel):
    """`study.json`: what was asked for. A trial with no record is unfinished."""

    format: int = FORMAT
    graphward: str
    title: str
    command: str
    """The command that repeats it."""
    paper: str | None = None
    """`trap` or `casr`, where the study reproduces one."""
    scale: str | None = None
    data: dict[str, DataSummary]
    cells: list[Cell]
    methods: dict[str, dict[str, Any]]
    """The resolved options of each model, attack and defense, by its name as given."""
