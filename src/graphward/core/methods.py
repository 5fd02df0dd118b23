"""Named, configurable methods: `gin:hidden=32x16:pool=max` and the registries that resolve such names."""

from collections.abc import Iterator, Mapping
from importlib import metadata
from typing import Annotated, Any, ClassVar, Generic, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PositiveInt, ValidationError

from graphward.core.errors import InputError, unknown


def _as_widths(value: Any) -> Any:
    if isinstance(value, str):
        return value.lower().split("x")
    return [value] if isinstance(value, int) else value


Widths = Annotated[tuple[PositiveInt, ...], BeforeValidator(_as_widths), Field(min_length=1)]
"""Layer widths, written `32x16` in a name."""

Share = Annotated[float, Field(ge=0, le=1)]


class Options(BaseModel):
    """Validated, immutable settings."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Method(Options):
    """A model, attack, defense or generator. Its fields are its options, and it holds no run state.

    The first line of its docstring is what `graphward methods` prints.
    """

    version: ClassVar[int] = 1
    """Raise it when results change, so that stored trials run again."""
    effort: ClassVar[float] = 1.0
    """Roughly what it costs, in plain trainings of the model. Only estimates of time use it."""

    def identity(self) -> dict[str, Any]:
        """Everything that decides this method's results, for a trial's key."""
        return {"method": type(self).__name__, "version": self.version, **self.model_dump(mode="json")}


OptionsT = TypeVar("OptionsT", bound=BaseModel)
MethodT = TypeVar("MethodT", bound=Method)


def validated(kind: type[OptionsT], values: Mapping[str, Any], subject: str) -> OptionsT:
    """Build `kind` from what a user typed, with a one-line error."""
    for key in values:
        if key not in kind.model_fields:
            raise unknown(f"option of {subject}:", key, kind.model_fields)
    try:
        return kind.model_validate(dict(values))
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ").rstrip(".")
        setting = f" {first['loc'][0]}={first['input']!r}" if first["loc"] else ""
        raise InputError(f"Bad setting for {subject}{setting}: {reason}.") from None


def split_outside_brackets(text: str, separator: str) -> list[str]:
    """Split, leaving a nested name such as `attack=[rpa:stage=train]` whole."""
    parts, depth = [""], 0
    for character in text:
        depth += (character == "[") - (character == "]")
        if character == separator and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts]


def parse_name(text: str) -> tuple[str, dict[str, str]]:
    """`gin:hidden=32x16` gives `("gin", {"hidden": "32x16"})`."""
    name, *settings = split_outside_brackets(text, ":")
    options = {}
    for setting in settings:
        key, equals, value = (part.strip() for part in setting.partition("="))
        if not equals:
            raise InputError(f"Cannot read '{setting}' in '{text}'. Write options as NAME:KEY=VALUE.")
        options[key.lower().replace("-", "_")] = value[1:-1] if value.startswith("[") else value
    return name, options


class Registry(Generic[MethodT]):
    """The methods of one kind. Each is imported on first use; other packages add theirs by entry point."""

    def __init__(self, kind: str, built_in: Mapping[str, str]) -> None:
        self.kind = kind
        group = f"graphward.{kind}s"
        self._entries = {name: metadata.EntryPoint(name, path, group) for name, path in built_in.items()}
        for entry in metadata.entry_points(group=group):
            self._entries.setdefault(entry.name.lower(), entry)

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __getitem__(self, name: str) -> type[MethodT]:
        if name.lower() not in self._entries:
            raise unknown(self.kind, name, self._entries)
        return self._entries[name.lower()].load()

    def create(self, text: str, defaults: Mapping[str, Any] | None = None) -> MethodT:
        """The method that `text` names. `defaults` fill the options that it has and `text` leaves out.

        Defaults under a method's own name, as in `{"boa": {"queries": 10}}`, are for that method alone.
        """
        name, options = parse_name(text)
        method = self[name]
        usable = {key: value for key, value in (defaults or {}).items() if key in method.model_fields}
        return validated(method, usable | (defaults or {}).get(name.lower(), {}) | options, name)
