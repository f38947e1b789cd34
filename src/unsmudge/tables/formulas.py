"""Arithmetic between columns, as a tree that can be worked out, solved for any member, and written as a rule.

A formula is a member's place, as an int; a constant, as a float; or a list of an operator and two formulas.
"""

import ast
from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np

Formula = Any
_OPERATIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}
_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/"}
_INVERSES = {"+": "-", "-": "+", "*": "/", "/": "*"}


def chain(operators: Sequence[str]) -> Formula:
    """Members 1, 2 and so on, with these between them."""
    return reduce(lambda left, step: [step[1], left, step[0]], enumerate(operators, start=2), 1)  # type: ignore[arg-type,return-value]


def parse(text: str) -> Formula:
    """From text that calls the members `_1`, `_2` and so on. It raises `SyntaxError` for anything but arithmetic."""

    def read(node: ast.expr) -> Formula:
        match node:
            case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
                return [_OPERATORS[type(operator)], read(left), read(right)]
            case ast.UnaryOp(ast.USub(), operand):
                return ["-", 0.0, read(operand)]
            case ast.Constant(int() | float() as number):
                return float(number)
            case ast.Name(name) if name[0] == "_" and name[1:].isdecimal():
                return int(name[1:])
        raise SyntaxError(ast.unparse(node))

    return read(ast.parse(text.strip(), mode="eval").body)


def places(formula: Formula) -> list[int]:
    if isinstance(formula, list):
        return places(formula[1]) + places(formula[2])
    return [formula] * isinstance(formula, int)


def only_adds(formula: Formula) -> bool:
    return not isinstance(formula, list) or (formula[0] in "+-" and all(map(only_adds, formula[1:])))


def evaluate(formula: Formula, values: np.ndarray) -> np.ndarray:
    """For each row of `values`, which has a column for each member."""
    if isinstance(formula, list):
        with np.errstate(all="ignore"):
            return _OPERATIONS[formula[0]](evaluate(formula[1], values), evaluate(formula[2], values))
    return values[:, formula] if isinstance(formula, int) else np.full(len(values), formula)


def solved_for(place: int, formula: Formula, result: Formula = 0) -> Formula:
    """The formula for one member, where `formula` equals `result`. None for a member that occurs twice."""
    if place == 0 or not isinstance(formula, list):
        return formula if place == 0 else result
    operator, left, right = formula
    if places(formula).count(place) > 1:
        return None
    if place in places(left):
        return solved_for(place, left, [_INVERSES[operator], result, right])
    return solved_for(
        place, right, [_INVERSES[operator], result, left] if operator in "+*" else [operator, left, result]
    )


def written(formula: Formula, names: Sequence[str]) -> str:
    if not isinstance(formula, list):
        return names[formula] if isinstance(formula, int) else f"{formula:.12g}"
    operator, *parts = formula
    texts = [written(part, names) for part in parts]
    for side, part in enumerate(parts):
        if isinstance(part, list) and (
            (operator in "*/" and part[0] in "+-") or (side == 1 and operator + part[0] in ("-+", "--", "/*", "//"))
        ):
            texts[side] = f"({texts[side]})"
    return f" {operator} ".join(texts)
