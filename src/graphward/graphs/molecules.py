"""The one bridge to RDKit: molecules to the features of `graphs.chemistry`, and back."""

from array import array
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from graphward.core.errors import InputError, require
from graphward.graphs import chemistry, segments
from graphward.graphs.features import MISSING, Category, Features
from graphward.graphs.graphset import GraphSet

Chem = require("rdkit.Chem", "chem")
_quiet = require("rdkit.rdBase", "chem").BlockLogs

Molecule = Any
_BOND_TYPES = (Chem.BondType.SINGLE, Chem.BondType.DOUBLE, Chem.BondType.TRIPLE, Chem.BondType.AROMATIC)
_BOND_CODES = {kind: code for code, kind in enumerate(_BOND_TYPES)}
_OTHER = len(_BOND_TYPES)
_DONORS = {"C", "N", "O", "P", "S", "F", "Cl", "Br", "I", "Se", "As"}
_STRICT = Chem.SmilesParserParams()
_STRICT.parseName = False
_AS_WRITTEN = Chem.SmilesParserParams()
_AS_WRITTEN.parseName = _AS_WRITTEN.sanitize = _AS_WRITTEN.removeHs = False


class Arrays(NamedTuple):
    """Molecules as `graphs.pack` takes them. `chemistry.refreshed` then fills in degrees and rings."""

    num_nodes: np.ndarray
    arcs: np.ndarray
    atoms: Features
    bonds: Features


def read_smiles(text: str, *, stereo: bool = True) -> Molecule:
    """The molecule without its hydrogen atoms. A `ValueError` gives the reason where there is none.

    Working out stereochemistry takes a third of the time and changes no feature, so readers leave it out.
    """
    with _quiet():
        # RDKit stops silently at a line break or at a character outside ASCII.
        is_plain = text.isascii() and text.isprintable()
        molecule = Chem.MolFromSmiles(text, _AS_WRITTEN) if is_plain else None
        if molecule is None:
            raise ValueError("it cannot be parsed")
        if stereo and (whole := Chem.MolFromSmiles(text, _STRICT)) is not None:
            return whole
        if molecule.GetNumHeavyAtoms() < molecule.GetNumAtoms():
            molecule = Chem.RemoveHs(molecule, updateExplicitCount=True, sanitize=False)
        Chem.SanitizeMol(molecule)
    return molecule


def is_smiles(text: str) -> bool:
    with _quiet():
        return bool(text) and text.isascii() and Chem.MolFromSmiles(text, _AS_WRITTEN) is not None


def read_block(block: str) -> tuple[Molecule, bool]:
    """The molecule of a molfile, and whether it is valid. An invalid one keeps the atoms and bonds it lists."""
    with _quiet():
        if (molecule := Chem.MolFromMolBlock(block, strictParsing=False)) is not None:
            return molecule, True
        molecule = Chem.MolFromMolBlock(block, sanitize=False, strictParsing=False)
        if molecule is None:
            raise ValueError("it cannot be parsed")
        return _leniently_sanitized(molecule), False


def _leniently_sanitized(molecule: Molecule) -> Molecule:
    molecule.UpdatePropertyCache(strict=False)
    molecule = Chem.RemoveHs(molecule, sanitize=False)
    Chem.SanitizeMol(molecule, Chem.SANITIZE_ALL ^ Chem.SANITIZE_PROPERTIES, catchErrors=True)
    return molecule


def to_arrays(molecules: Iterable[Molecule | None]) -> Arrays:
    """None stands for a graph with no nodes. Molecules are taken one at a time and not kept."""
    sizes, bond_counts, atom_rows, bond_rows = [], [], array("h"), array("i")
    for molecule in molecules:
        sizes.append(0 if molecule is None else molecule.GetNumAtoms())
        bond_counts.append(0 if molecule is None else molecule.GetNumBonds())
        if molecule is None:
            continue
        # Indexing is several times as fast as RDKit's iterators.
        for atom in map(molecule.GetAtomWithIdx, range(sizes[-1])):
            atom_rows.extend((atom.GetAtomicNum(), atom.GetFormalCharge(), atom.GetTotalNumHs(), atom.GetIsAromatic()))
        for bond in map(molecule.GetBondWithIdx, range(bond_counts[-1])):
            bond_rows.extend(
                (bond.GetBeginAtomIdx(), bond.GetEndAtomIdx(), _BOND_CODES.get(bond.GetBondType(), _OTHER))
            )
    atoms, bonds = np.asarray(atom_rows).reshape(-1, 4), np.asarray(bond_rows).reshape(-1, 3)
    elements, charges = np.unique(atoms[:, 0]), np.unique(atoms[:, 1])
    codes = np.zeros((len(atoms), 6), np.int32)
    codes[:, 0], codes[:, 1] = np.searchsorted(elements, atoms[:, 0]), np.searchsorted(charges, atoms[:, 1])
    codes[:, 2], codes[:, 4] = atoms[:, 2], atoms[:, 3]
    categories = (
        Category("element", tuple(map(Chem.GetPeriodicTable().GetElementSymbol, elements.tolist()))),
        Category("charge", tuple(map(str, charges.tolist()))),
        *chemistry.DERIVED_ATOM_CATEGORIES,
    )
    num_nodes = np.array(sizes, np.int64)
    return Arrays(
        num_nodes,
        bonds[:, :2] + np.repeat(segments.pointers(num_nodes)[:-1], bond_counts)[:, None],
        Features(codes, np.empty((len(atoms), 0)), categories),
        Features(np.pad(bonds[:, 2:], ((0, 0), (0, 1))), np.empty((len(bonds), 0)), chemistry.BOND_CATEGORIES),
    )


def to_rdkit(graphs: GraphSet, position: int, source: Molecule | None = None) -> Molecule:
    """An unsanitised molecule with this graph's atoms, in their order.

    Given `source`, the molecule that the graph was read from, it keeps the coordinates, isotopes and stereo
    marks that the edits have left meaningful.
    """
    if not graphs.molecular:
        raise InputError(f"{graphs.origin.name} is not a set of molecules.")
    molecule = Chem.RWMol() if source is None else Chem.RWMol(source)
    edges = slice(*graphs.edge_ptr[position : position + 2])
    pairs = map(tuple, graphs.edges[edges].tolist())
    bonds = dict(zip(pairs, graphs.edge_features.codes[edges, 0].tolist(), strict=True))
    for bond in list(molecule.GetBonds()):
        pair = tuple(sorted((bond.GetBeginAtomIdx(), bond.GetEndAtomIdx())))
        if bonds.get(pair) == _BOND_CODES.get(bond.GetBondType(), _OTHER):
            del bonds[pair]
        else:
            for end in pair:
                molecule.GetAtomWithIdx(end).SetChiralTag(Chem.ChiralType.CHI_UNSPECIFIED)
            molecule.RemoveBond(*pair)
    elements, charges = (category.vocabulary for category in graphs.node_features.categories[:2])
    atoms = graphs.node_features.codes[slice(*graphs.node_ptr[position : position + 2])].tolist()
    for index, (element, charge, hydrogens, _, aromatic, _) in enumerate(atoms):
        symbol = "*" if element == MISSING else elements[element]
        if index == molecule.GetNumAtoms():
            molecule.AddAtom(Chem.Atom(0) if symbol == "*" else Chem.Atom(symbol))
        elif molecule.GetAtomWithIdx(index).GetSymbol() != symbol:
            molecule.ReplaceAtom(index, Chem.Atom(0) if symbol == "*" else Chem.Atom(symbol))
        atom = molecule.GetAtomWithIdx(index)
        atom.SetFormalCharge(0 if charge == MISSING else int(charges[charge]))
        atom.SetNumExplicitHs(max(hydrogens, 0))
        atom.SetNoImplicit(True)
        atom.SetIsAromatic(aromatic == 1)
    for (u, v), code in bonds.items():
        if 0 <= code < _OTHER:
            molecule.AddBond(u, v, _BOND_TYPES[code])
        else:  # In practice a bond to a metal, which takes nothing from the valence of the other atom.
            donor_first = molecule.GetAtomWithIdx(u).GetSymbol() in _DONORS
            molecule.AddBond(*((u, v) if donor_first else (v, u)), Chem.BondType.DATIVE)
    molecule.ClearComputedProps()
    molecule.UpdatePropertyCache(strict=False)
    return molecule.GetMol()


def sanitize(molecule: Molecule) -> str | None:
    """Sanitise in place. Returns what is wrong with the molecule, or None."""
    with _quiet():
        try:
            Chem.SanitizeMol(molecule)
        except (ValueError, RuntimeError) as error:
            return " ".join(str(error).split()).rstrip(".")
        Chem.AssignStereochemistry(molecule, cleanIt=True, force=True)
    return None


def is_valid(graphs: GraphSet) -> np.ndarray:
    """Whether RDKit's sanitisation accepts each molecule."""
    return np.array([sanitize(to_rdkit(graphs, i)) is None for i in range(len(graphs))], bool)


def write_smiles(molecule: Molecule) -> str:
    with _quiet():
        return Chem.MolToSmiles(molecule)


def write_block(molecule: Molecule) -> str:
    with _quiet():
        try:
            return Chem.MolToMolBlock(molecule)
        except ValueError:
            return Chem.MolToMolBlock(molecule, kekulize=False)


def scaffolds(graphs: GraphSet) -> np.ndarray:
    """The Bemis-Murcko scaffold of each molecule as read, without stereo marks. It is empty with no ring."""
    if "smiles" not in graphs.columns:
        raise InputError(f"Scaffolds need molecules, and {graphs.origin.name} has no SMILES.")
    return np.array([_scaffold(text) for text in graphs.columns["smiles"]], object)


def _scaffold(text: str) -> str:
    with _quiet():
        molecule = Chem.MolFromSmiles(text, _AS_WRITTEN)
        if molecule is None:
            return ""
        # Valence is not checked, so that the invalid molecules of SDF and OGB sets still join their group.
        molecule = _leniently_sanitized(molecule)
        Chem.RemoveStereochemistry(molecule)
        core = Chem.MurckoDecompose(molecule)
        core.UpdatePropertyCache(strict=False)
        Chem.FastFindRings(core)
        return Chem.MolToSmiles(core, isomericSmiles=False)
