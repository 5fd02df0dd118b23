"""A backdoor whose trigger is a substituent that a chemist would not look at twice."""

from typing import ClassVar, NamedTuple

import numpy as np
from pydantic import Field

from graphward.attacks.base import Backdoor, Plan
from graphward.attacks.threat import Scene
from graphward.core.errors import UnsupportedError
from graphward.graphs import Category, Edits, Features, GraphSet, chemistry


class _Group(NamedTuple):
    name: str
    elements: str
    parents: tuple[int, ...]
    """The atom that each atom is bonded to, where -1 is the molecule's."""


_GROUPS = (
    _Group("fluoro", "F", (-1,)),
    _Group("methoxy", "OC", (-1, 0)),
    _Group("difluoromethyl", "CFF", (-1, 0, 0)),
    _Group("trifluoromethyl", "CFFF", (-1, 0, 0, 0)),
    _Group("trifluoromethoxy", "OCFFF", (-1, 0, 1, 1, 1)),
)
_VALENCES = {"C": 4, "O": 2, "F": 1}


class Fragment(Backdoor):
    """A small, common, inert group in place of one hydrogen on a random carbon. For molecules only."""

    size: int = Field(4, ge=1, le=len(_GROUPS))
    """Heavy atoms: 1 is F, 2 OCH3, 3 CHF2, 4 CF3 and 5 OCF3."""

    unit: ClassVar[str] = "atoms"
    edits_nodes: ClassVar[bool] = True

    def check(self, graphs: GraphSet) -> None:
        if not graphs.molecular:
            raise UnsupportedError("It attaches atoms, so it needs molecules read from SMILES or SDF.")
        if self.only == "remove":
            raise UnsupportedError("only=remove does not apply: this attack adds atoms and bonds.")
        super().check(graphs)

    def fits(self, graphs: GraphSet) -> np.ndarray:
        return np.bincount(graphs.node_graph[_sites(graphs)], minlength=len(graphs)) > 0

    def allowance(self, graphs: GraphSet) -> np.ndarray:
        return np.full(len(graphs), self.size)

    def extent(self) -> str:
        return f"{self.size} atom{'s' * (self.size > 1)} ({_GROUPS[self.size - 1].name})"

    def plant(self, scene: Scene, donors: np.ndarray) -> Plan:
        group = _GROUPS[self.size - 1]
        scene.facts["group"] = group.name
        return Plan(donors, lambda graphs: _attach(group, graphs, scene.rng))


def _sites(graphs: GraphSet) -> np.ndarray:
    """The rows of the neutral carbons that have a hydrogen to give."""
    atoms = graphs.node_features.aligned((Category("element", ("C",)), Category("charge", ("0",))), ())
    return np.flatnonzero((atoms.codes == 0).all(axis=1) & (graphs.node_features.column("hydrogens") > 0))


def _attach(group: _Group, graphs: GraphSet, rng: np.random.Generator) -> Edits:
    sites = rng.permutation(_sites(graphs))
    positions, first = np.unique(graphs.node_graph[sites], return_index=True)
    added = graphs.num_nodes[positions, None] + np.arange(len(group.elements))
    parents = np.column_stack([added, sites[first] - graphs.node_ptr[positions]])[:, group.parents]
    nodes = np.column_stack([np.repeat(positions, added.shape[1]), added.ravel()])
    # Atoms arrive saturated with hydrogen, and each new bond then takes one from both of its ends.
    elements = tuple(sorted(set(group.elements)))
    codes = [(elements.index(element), 0, _VALENCES[element], 0, 0, 0) for element in group.elements]
    categories = (Category("element", elements), Category("charge", ("0",)), *chemistry.DERIVED_ATOM_CATEGORIES)
    atoms = Features(np.tile(codes, (len(positions), 1)), np.empty((len(nodes), 0)), categories)
    return Edits(np.column_stack([nodes, parents.ravel()]), nodes, atoms)
