"""CASR's options, and how they change a model."""

from dataclasses import replace
from functools import partial
from typing import Annotated, ClassVar, Literal, Self

from pydantic import Field, NonNegativeFloat, PositiveInt, model_validator

from graphward.core.methods import Share
from graphward.defenses.base import Adversary, Defense
from graphward.defenses.casr.objective import CASRObjective
from graphward.defenses.casr.rationale import NodeGates, TopEdges
from graphward.graphs import GraphSet
from graphward.nn.encoding import Encoder
from graphward.nn.networks import Backbone, Network
from graphward.training.classifier import Model
from graphward.training.loop import Training
from graphward.training.specs import BackboneSpec, ModelSpec


class CASR(Defense):
    """Causality-aligned structure rationalization: classify from the part of a graph that causes its label.

    From "A Causality-Aligned Structure Rationalization Scheme Against Adversarial Biased Perturbations for Graph
    Neural Networks". (a) Regulators make Z edited views, and the model minimises `Var_z L_z + alpha mean_z L_z`.
    (b) A scorer splits each graph into a rationale and a complement, and the model minimises the mean plus `beta`
    times the variance of the risk when complements are swapped. (c) Interventions chosen by information gain give
    a posterior over rationales, which is fed back to the scorer.

    The paper is written for nodes and leaves its architecture open. The default form departs from it with cycle
    counts as features, soft gates in place of a top share of edges, and regulators that spare the rationale.
    """

    form: Literal["gated", "paper"] = "gated"
    regulators: int = Field(3, ge=0, le=32)
    """How many views stage (a) makes. 0 turns it off."""
    flips: float = Field(0.05, gt=0, le=1)
    """A regulator's flips, as a share of each graph's edges, and at least one."""
    alpha: NonNegativeFloat = 1.0
    rationale: bool = True
    """False turns stage (b) off, and with it stage (c)."""
    share: Annotated[float, Field(gt=0, lt=1)] | None = None
    """What gates are pulled towards (0.25), or the share of edges that the paper's form keeps (0.8)."""
    sparsity: NonNegativeFloat = 0.5
    """The strength of that pull on gates, once the model fits its training graphs."""
    beta: NonNegativeFloat = 1.0
    feedback: NonNegativeFloat = 0.1
    """The weight of stage (c). 0 turns it off."""
    rounds: PositiveInt = 3
    """Interventions on each probed graph, the paper's Phi."""
    shortcut: Share = 0.0
    """The complement's share of each prediction, against the rationale's, as in the paper's Figure 10."""
    warm_up: float = Field(0.2, ge=0, lt=1)
    """The share of training over which penalties rise, and before stages (a) and (c) start."""

    needs_backbone: ClassVar[bool] = True
    sets_objective: ClassVar[bool] = True
    effort: ClassVar[float] = 5.0

    @model_validator(mode="after")
    def _check_shortcut(self) -> Self:
        if self.shortcut and not self.rationale:
            raise ValueError("shortcut weighs the complement of a rationale, so it needs rationale=true")
        return self

    def adapt(self, spec: ModelSpec) -> ModelSpec:
        if self.form == "paper" or not isinstance(spec, BackboneSpec):
            return spec
        # A mean alone would dilute a small rationale in a large graph.
        pool = spec.pool if "max" in spec.pool else (*spec.pool, "max")
        counts = spec.counts if "counts" in spec.model_fields_set else "cycles"
        return spec.model_copy(update={"pool": pool, "counts": counts})

    def wrap(self, network: Network, encoder: Encoder, num_classes: int) -> Network:
        if not self.rationale:
            return network
        assert isinstance(network, Backbone)
        kind, share = (TopEdges, 0.8) if self.form == "paper" else (NodeGates, 0.25)
        return kind(network, encoder.nodes.width, self.share or share, self.shortcut)

    def prepare(self, training: Training, adversary: Adversary) -> Training:
        return replace(training, objective=partial(CASRObjective, self))

    def measure(self, model: Model, graphs: GraphSet) -> dict[str, float]:
        truth = graphs.edge_truth
        if not self.rationale or truth is None or truth.all() or not truth.any():
            return {}
        # Imported here, so that predicting with a stored model does not wait for it.
        from sklearn.metrics import roc_auc_score

        return {"rationale_auc": float(roc_auc_score(truth, model.explain(graphs)))}
