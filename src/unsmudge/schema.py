"""What a model file calls each field. The names are stated, so that renaming a field in the code changes no file."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any, Generic, NamedTuple, TypeVar

Stored = TypeVar("Stored")


class Codec(NamedTuple):
    """To JSON values and arrays, and back."""

    dump: Callable[[Any], Any]
    load: Callable[[Any], Any]


AS_IT_IS = Codec(lambda value: value, lambda value: value)
PAIRS = Codec(lambda mapping: list(mapping.items()), dict)
"""For a dictionary whose order matters, or whose keys aren't names."""


class Schema(Generic[Stored]):
    """`keys` lists each field of a dataclass by its name in a file, as `key`, or as `key:field` where they differ.

    `codecs` are for the keys whose values are more than JSON and arrays. The fields that are `given` aren't stored,
    but passed to `load`.
    """

    def __init__(self, kind: type[Stored], keys: str, /, given: str = "", **codecs: "Codec | Schema[Any]") -> None:
        self._kind, self._codecs, self._given = kind, codecs, given.split()
        self._fields = {key.partition(":")[0]: key.rpartition(":")[2] for key in keys.split()}
        declared = {field.name for field in fields(kind)}  # type: ignore[arg-type]
        if unmatched := declared ^ {*self._fields.values(), *self._given}:
            raise TypeError(f"{kind.__name__} and its schema differ in {', '.join(sorted(unmatched))}.")

    def dump(self, value: Stored | None) -> Any:
        if value is None:
            return None
        return {key: self._codecs.get(key, AS_IT_IS).dump(getattr(value, name)) for key, name in self._fields.items()}

    def load(self, state: Any, **given: Any) -> Stored:
        if state is None:
            return state  # type: ignore[return-value]
        values = {name: self._codecs.get(key, AS_IT_IS).load(state[key]) for key, name in self._fields.items()}
        return self._kind(**values, **{name: given[name] for name in self._given})


def each(codec: Codec | Schema[Any]) -> Codec:
    """For a list."""
    return Codec(lambda values: list(map(codec.dump, values)), lambda states: list(map(codec.load, states)))


def keyed(codec: Codec | Schema[Any]) -> Codec:
    """For a dictionary whose keys aren't names."""
    return Codec(
        lambda mapping: [[key, codec.dump(value)] for key, value in mapping.items()],
        lambda pairs: {key: codec.load(state) for key, state in pairs},
    )
