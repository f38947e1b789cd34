from dataclasses import dataclass

import pytest

from unsmudge.schema import Schema, each


@dataclass
class Point:
    across: int
    down: int


@dataclass
class Path:
    points: list
    owner: str


def test_a_renamed_field_keeps_its_stored_name():
    schema = Schema(Path, "stops:points", given="owner", stops=each(Schema(Point, "x:across y:down")))
    stored = {"stops": [{"x": 1, "y": 2}, None]}
    assert schema.load(stored, owner="me") == Path([Point(1, 2), None], "me")
    assert schema.dump(Path([Point(1, 2), None], "me")) == stored


def test_a_field_that_the_schema_does_not_name_is_refused():
    with pytest.raises(TypeError, match="differ in down, y"):
        Schema(Point, "across y")
