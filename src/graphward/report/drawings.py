"""Drawing a sketch as SVG: a molecule with RDKit, and anything else as a graph."""

import math
from importlib.util import find_spec
from xml.sax.saxutils import escape

import numpy as np

from graphward.analysis.sketch import Pair, Sketch

WIDTH, HEIGHT = 300, 230
ADDED, REMOVED, SCORED = "#0072b2", "#d55e00", "#b3261e"
_EDGE = "#a4adb9"
_MARGIN = 14
_FILLS = ("#e3e7ed", "#cfe5d8", "#f3e3bd", "#dcd5ee", "#d2e4f2", "#f1d6dc", "#e6ecc6")
_BOND_ORDERS = {"single": 1, "double": 2, "triple": 3, "aromatic": 1}


def sketch_svg(sketch: Sketch) -> str:
    return (_molecule_svg(sketch) if sketch.chemistry and find_spec("rdkit") else None) or _graph_svg(sketch)


def _graph_svg(sketch: Sketch) -> str:
    places = _layout(len(sketch.labels), sketch.edges + sketch.added)
    radius = min(9, max(5, 42 / math.sqrt(max(len(places), 1))))
    removed = set(sketch.removed)
    scores = sketch.scores or [0.0] * len(sketch.edges)

    def edge(pair: Pair, color: str, width: float, extra: str = "") -> str:
        start, end = places[pair[0]], places[pair[1]]
        if sketch.directed:
            end = end - (end - start) * (radius + 1) / max(math.dist(start, end), radius + 1)
            extra += ' marker-end="url(#arrow)"'
        path = f"M{start[0]:.1f} {start[1]:.1f}L{end[0]:.1f} {end[1]:.1f}"
        return f'<path d="{path}" stroke="{color}" stroke-width="{width:.1f}"{extra}/>'

    parts = [edge(pair, _EDGE, 1) for pair in sketch.edges if pair not in removed]
    parts += [
        edge(pair, SCORED, 1 + 2.5 * score, f' opacity="{score:.2f}"')
        for score, pair in sorted(zip(scores, sketch.edges, strict=True))
        if score > 0.05
    ]
    parts += [edge(pair, REMOVED, 2.4, ' stroke-dasharray="4 3"') for pair in sketch.removed]
    parts += [edge(pair, ADDED, 2.6) for pair in sketch.added]
    for node, ((x, y), label) in enumerate(zip(places, sketch.labels, strict=True)):
        ring = f'stroke="{ADDED}" stroke-width="2.2"' if node in sketch.changed_nodes else 'stroke="#7b8694"'
        fill = _FILLS[sum(map(ord, label)) % len(_FILLS)]
        parts.append(f'<circle cx="{x:.1f}" cy="{y:.1f}" r="{radius:.1f}" fill="{fill}" {ring}/>')
        if label:
            # XML has no way to write a control character.
            text = escape("".join(filter(str.isprintable, label))[:3])
            size = radius * (1.25 if len(label) < 3 else 0.95)
            parts.append(f'<text x="{x:.1f}" y="{y + size * 0.35:.1f}" font-size="{size:.1f}">{text}</text>')
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" font-family="sans-serif" '
        'text-anchor="middle" stroke-width="0.8"><marker id="arrow" markerUnits="userSpaceOnUse" markerWidth="6" '
        'markerHeight="6" refX="5" refY="3" orient="auto"><path d="M0 0L6 3L0 6z" fill="#7b8694"/></marker>'
        f"{''.join(parts)}</svg>"
    )


def _layout(size: int, edges: list[Pair]) -> np.ndarray:
    """Kamada and Kawai's layout, turned to lie along the picture's width."""
    import networkx as nx

    if size < 2:
        return np.full((size, 2), (WIDTH / 2, HEIGHT / 2))
    graph = nx.empty_graph(size)
    graph.add_edges_from(edges)
    hops = dict(nx.all_pairs_shortest_path_length(graph))
    # Separate components would otherwise fly far apart, and each shrink to a dot.
    apart = 0.6 * max(max(row.values()) for row in hops.values()) + 1.5
    distances = {u: dict.fromkeys(graph, apart) | row for u, row in hops.items()}
    places = np.array(list(nx.kamada_kawai_layout(graph, dist=distances).values()))
    places = places @ np.linalg.eigh(np.cov(places.T))[1][:, ::-1]
    places -= (places.max(axis=0) + places.min(axis=0)) / 2
    stretch = (np.array([WIDTH, HEIGHT]) - 2 * _MARGIN) / np.maximum(np.ptp(places, axis=0), 1e-9)
    return places * np.minimum(stretch, 1.5 * stretch.min()) + (WIDTH / 2, HEIGHT / 2)


def _molecule_svg(sketch: Sketch) -> str | None:
    """Removed bonds stay in the picture, marked. None where RDKit cannot draw it."""
    from rdkit import Chem, rdBase
    from rdkit.Chem.Draw import rdMolDraw2D

    chemistry = sketch.chemistry
    assert chemistry is not None
    if not all(label.isalpha() and len(label) < 3 for label in sketch.labels):
        return None
    kinds = {name: getattr(Chem.BondType, name.upper()) for name in _BOND_ORDERS}
    bonds = dict(zip(sketch.edges, chemistry.bonds, strict=True))
    hydrogens = np.array(chemistry.hydrogens)
    try:
        with rdBase.BlockLogs():
            molecule = Chem.RWMol()
            for element, charge, count in zip(sketch.labels, chemistry.charges, chemistry.hydrogens, strict=True):
                atom = Chem.Atom(element)
                atom.SetFormalCharge(charge)
                atom.SetNumExplicitHs(count)
                atom.SetNoImplicit(True)
                molecule.AddAtom(atom)
            for pair, kind in bonds.items():
                molecule.AddBond(*pair, kinds.get(kind, Chem.BondType.ZERO))
            Chem.SanitizeMol(molecule, Chem.SANITIZE_SYMMRINGS | Chem.SANITIZE_KEKULIZE, catchErrors=True)
            for pair in sketch.added:
                molecule.AddBond(*pair, Chem.BondType.SINGLE)
                hydrogens[list(pair)] -= 1
            for pair in sketch.removed:
                hydrogens[list(pair)] += _BOND_ORDERS.get(bonds[pair], 0)
            for atom, count in zip(molecule.GetAtoms(), hydrogens.clip(0).tolist(), strict=True):
                atom.SetNumExplicitHs(count)
            molecule.UpdatePropertyCache(strict=False)
            Chem.GetSymmSSSR(molecule)
            marks = {
                pair: _tint(SCORED, 0.6 * score)
                for pair, score in zip(bonds, sketch.scores or (), strict=False)
                if score > 0.05
            }
            marks |= dict.fromkeys(sketch.removed, _tint(REMOVED, 0.6)) | dict.fromkeys(sketch.added, _tint(ADDED, 0.5))
            colors = {molecule.GetBondBetweenAtoms(*pair).GetIdx(): color for pair, color in marks.items()}
            drawer = rdMolDraw2D.MolDraw2DSVG(WIDTH, HEIGHT)
            options = drawer.drawOptions()
            options.useBWAtomPalette()
            options.prepareMolsBeforeDrawing, options.bondLineWidth, options.fixedBondLength = False, 1.3, 28
            options.highlightBondWidthMultiplier = 14
            drawer.DrawMolecule(
                rdMolDraw2D.PrepareMolForDrawing(molecule, kekulize=False, addChiralHs=False),
                highlightAtoms=sketch.changed_nodes,
                highlightAtomColors=dict.fromkeys(sketch.changed_nodes, _tint(ADDED, 0.5)),
                highlightBonds=list(colors),
                highlightBondColors=colors,
            )
    except (RuntimeError, ValueError):
        return None
    drawer.FinishDrawing()
    return drawer.GetDrawingText()


def _tint(color: str, strength: float) -> tuple[float, ...]:
    return tuple(1 - strength * (1 - channel / 255) for channel in bytes.fromhex(color[1:]))
