"""YAML without its guesses: `NO` and `007` stay text, `0.1` is exact, and a repeated key is an error."""

import re
from collections.abc import Hashable
from decimal import Decimal
from typing import Any, ClassVar

import yaml

from eventgate.errors import InvalidInput

_TAG = "tag:yaml.org,2002:"


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {}  # type: ignore[misc]

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.tag != _TAG + "merge":
                if key.value in seen:
                    raise yaml.MarkedYAMLError(
                        problem=f"the key {key.value!r} is repeated", problem_mark=key.start_mark
                    )
                seen.add(key.value)
                key.tag = _TAG + "str"  # a field may be called `2024` or `null`
        return super().construct_mapping(node, deep)


for _name, _form in {
    "bool": r"true|True|TRUE|false|False|FALSE",
    "null": r"~|null|Null|NULL|",
    "int": r"-?(?:0|[1-9][0-9]{0,99})",
    "float": r"-?(?:0|[1-9][0-9]*)\.[0-9]+",
    "merge": r"<<",
}.items():
    _Loader.add_implicit_resolver(_TAG + _name, re.compile(rf"(?:{_form})\Z"), None)
_Loader.add_constructor(_TAG + "float", lambda _, node: Decimal(node.value))


def read_yaml(text: str, name: str) -> Any:
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InvalidInput(f"{name}{line}: {error.problem}; correct the YAML there") from error
    except (yaml.YAMLError, RecursionError, ArithmeticError, ValueError) as error:
        raise InvalidInput(f"{name}: not YAML that can be read ({error})") from error
