"""`graphward methods`."""

import inspect
import textwrap

from graphward.attacks.base import Attack, Backdoor, Perturbation
from graphward.attacks.registry import ATTACKS
from graphward.core.methods import Method, Registry
from graphward.datasets import DATASETS
from graphward.defenses.base import Defense
from graphward.defenses.registry import DEFENSES
from graphward.training.specs import MODELS

_ACCESS = {
    "none": "no access to the model",
    "labels": "the model's predicted labels",
    "scores": "the model's scores",
    "gradients": "the model's gradients",
}


def print_methods() -> None:
    sections: list[tuple[str, Registry, str]] = [
        ("Models", MODELS, "Also FILE.py:FACTORY for your own, and a model folder from harden."),
        ("Attacks", ATTACKS, "Also none, and hybrids such as rewatt+boa."),
        ("Defenses", DEFENSES, "Also none, and combinations such as casr+adversarial."),
        ("Generated data", DATASETS, "Also a path, or the name of a TU or MoleculeNet set."),
    ]
    for title, registry, others in sections:
        print(f"{title}\n")
        for name in registry:
            method = registry[name]()
            options = " ".join(f"{key}={_as_typed(value)}" for key, value in _options(method).items())
            lines = (inspect.getdoc(method) or "").partition("\n")[0], _needs(method), options and f"Options: {options}"
            for line in filter(None, lines):
                print(textwrap.fill(line, 110, initial_indent=f"  {name:<16}", subsequent_indent=" " * 20))
                name = ""
        print(f"  {others}\n")
    print("A name takes options after colons, as in gin:hidden=32x16:pool=max.")


def _options(method: Method) -> dict[str, object]:
    return method.model_dump(exclude={"budget"} if isinstance(method, Attack) and not method.takes_budget else None)


def _needs(method: Method) -> str:
    if isinstance(method, Defense):
        return "Needs a built-in model." if method.needs_backbone else "Works on any model."
    if not isinstance(method, Attack):
        return ""
    kind = (
        "Backdoor" if isinstance(method, Backdoor) else "Perturbation" if isinstance(method, Perturbation) else "Shift"
    )
    limit = f" Graphs of up to {method.max_nodes} nodes." if method.max_nodes else ""
    validity = "" if method.can_stay_valid else " Does not keep molecules valid."
    return f"{kind}; {method.extent()}; needs {_ACCESS[method.access]}.{limit}{validity}"


def _as_typed(value: object) -> str:
    if isinstance(value, tuple):
        return ("-" if isinstance(value[0], str) else "x").join(map(str, value))
    return "auto" if value is None else str(value).lower()
