"""The docstrings below the fields of option classes, which describe the config keys.

pydantic's `use_attribute_docstrings` would parse every class's source at import, which costs each command about
50 ms. Only `forecast schema` needs the descriptions.
"""

import ast
import inspect
from functools import cache
from itertools import pairwise


def get_field_description(options_class: type, field_name: str) -> str | None:
    """Return the docstring below the field, in the nearest base class that declares the field."""
    declaring_class = next(base for base in options_class.__mro__ if field_name in inspect.get_annotations(base))
    return _parse_field_docstrings(declaring_class).get(field_name)


@cache
def _parse_field_docstrings(options_class: type) -> dict[str, str]:
    [definition] = ast.parse(inspect.getsource(options_class)).body
    assert isinstance(definition, ast.ClassDef)
    docstrings = {}
    for statements in pairwise(definition.body):
        match statements:
            case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                docstrings[name] = inspect.cleandoc(text)
    return docstrings
