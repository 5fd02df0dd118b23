"""The features of molecular sets, and how edits change them. It needs no RDKit.

Only features that follow exactly from an edit are kept, so none goes stale: a new bond is single and takes a
hydrogen from each end, and a removed bond gives hydrogens back.
"""

from dataclasses import replace

import numpy as np

from graphward.graphs import topology
from graphward.graphs.features import Category
from graphward.graphs.graphset import GraphSet

_COUNTS = tuple(str(count) for count in range(9))
_FLAG = ("no", "yes")

DERIVED_ATOM_CATEGORIES = (
    Category("hydrogens", _COUNTS),
    Category("degree", _COUNTS),
    Category("aromatic", _FLAG),
    Category("in_ring", _FLAG),
)
"""These follow `element` (symbols) and `charge` (signed integers), whose vocabularies come from the data.
Their codes are their values, and counts stop at `MAX_COUNT`."""
MAX_COUNT = len(_COUNTS) - 1

BOND_CATEGORIES = (
    Category("bond", ("single", "double", "triple", "aromatic", "other")),
    Category("in_ring", _FLAG),
)
SINGLE = 0
"""A new bond has code 0 in both categories."""
_HYDROGENS_REPLACED = np.array([1, 2, 3, 1, 0])


def spare_hydrogens(before: GraphSet, after: GraphSet) -> np.ndarray:
    """Each atom's hydrogens once the bonds of `before` become those of `after`; negative where overbonded."""
    return before.node_features.column("hydrogens") + _bond_orders(before) - _bond_orders(after)


def refreshed(before: GraphSet, after: GraphSet) -> GraphSet:
    """`after`, which has the atoms of `before` and other bonds, with its derived features recomputed."""
    bond_in_ring = ~topology.bridges(after)
    atom_in_ring = np.zeros(after.node_ptr[-1], bool)
    atom_in_ring[after.global_edges[bond_in_ring]] = True
    atoms, bonds = after.node_features, after.edge_features
    atom_codes, bond_codes = atoms.codes.copy(), bonds.codes.copy()
    for name, column in (
        ("hydrogens", spare_hydrogens(before, after).clip(0, MAX_COUNT)),
        ("degree", after.degrees.clip(0, MAX_COUNT)),
        ("aromatic", atoms.column("aromatic") & atom_in_ring),
        ("in_ring", atom_in_ring),
    ):
        atom_codes[:, atoms.names.index(name)] = column
    bond_codes[:, bonds.names.index("in_ring")] = bond_in_ring
    return replace(
        after, node_features=replace(atoms, codes=atom_codes), edge_features=replace(bonds, codes=bond_codes)
    )


def _bond_orders(graphs: GraphSet) -> np.ndarray:
    orders = np.repeat(_HYDROGENS_REPLACED[graphs.edge_features.column("bond")], 2)
    return np.bincount(graphs.global_edges.ravel(), orders, minlength=graphs.node_ptr[-1]).astype(np.int64)
