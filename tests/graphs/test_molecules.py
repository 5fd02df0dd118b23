import pytest
from rdkit import Chem
from victims import to_smiles

from graphward.core.errors import InputError
from graphward.datasets import load
from graphward.graphs import Edits, molecules

TEXTS = ["Cc1cc[nH]c1", "C1CC1C#N", "[Na+].[Cl-]", "C[N+](=O)[O-]", "[NH3]->[Pt](Cl)Cl", "[CH3]", "[H]C([H])=O"]


def test_features_agree_with_rdkit():
    graphs = load(TEXTS, labelled=False)
    atoms = [atom for text in TEXTS for atom in Chem.MolFromSmiles(text).GetAtoms()]
    expected = [[a.GetTotalNumHs(), a.GetDegree(), a.GetIsAromatic(), a.IsInRing()] for a in atoms]
    assert graphs.node_features.names == ("element", "charge", "hydrogens", "degree", "aromatic", "in_ring")
    assert graphs.node_features.codes[:, 2:].tolist() == expected


def test_molecules_are_rebuilt_from_the_arrays():
    graphs = load(TEXTS, labelled=False)
    assert molecules.is_valid(graphs).all()
    assert to_smiles(graphs).tolist() == [Chem.CanonSmiles(text) for text in TEXTS]
    assert [atom.GetSymbol() for atom in molecules.to_rdkit(graphs, 3).GetAtoms()] == ["C", "N", "O", "O"]


def test_validity_after_edits():
    graphs = load(["CCCO", "CC(C)(C)C.C", "c1ccccc1", "CCO", "c1ccc2ccccc2c1"], labelled=False)
    edited = graphs.apply(Edits([(0, 0, 3), (1, 1, 5), (2, 0, 1), (3, 1, 2), (4, 0, 1)]))
    assert molecules.is_valid(edited).tolist() == [True, False, False, True, False]
    assert to_smiles(edited[[0, 3]]).tolist() == ["C1COC1", "CC.O"]


def test_scaffolds():
    graphs = load(["Cc1ccccc1", "OC1=CC=CC=C1", "CCO", "Cn1cccc1CC1CC1"], labelled=False)
    assert molecules.scaffolds(graphs).tolist() == ["c1ccccc1", "c1ccccc1", "", "c1c[nH]c(CC2CC2)c1"]
    with pytest.raises(InputError, match="no SMILES"):
        molecules.scaffolds(load("spurious-motif:train_graphs=1:validation_graphs=0:test_graphs=0"))
