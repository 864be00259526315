"""Reads YAML into settings, with errors that name the line and the key.

The declared type decides what a word means. YAML's own guesses would turn `off` into False,
and the address 1:2:3:4:5:6:7:8 into a number.
"""

import difflib
import re
from typing import Any, NoReturn, TypeVar

import msgspec
import yaml
from msgspec import inspect as types

from idsd.common.errors import IdsdError
from idsd.common.text import printable

S = TypeVar("S", bound=msgspec.Struct)

NULL = "tag:yaml.org,2002:null"
MAX_VALUES = 100_000  # with aliases expanded, which can multiply a small file a thousandfold
MAX_CHARACTERS = 10_000_000  # likewise
BOOLEANS = yaml.SafeLoader.bool_values


class _Composer(yaml.composer.Composer, yaml.CSafeLoader):
    """libyaml parses ten times as fast, but its own composer would overflow the stack."""

    def __init__(self, content: bytes) -> None:
        yaml.CSafeLoader.__init__(self, content)
        yaml.composer.Composer.__init__(self)


def parse_yaml(content: bytes, kind: type[S], source: str) -> S:
    try:
        root = _Composer(content).get_single_node()
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = ", ".join(filter(None, (error.context, error.problem)))
        raise IdsdError(printable(f"{source}, line {line}: not YAML: {problem}")) from error
    except (yaml.YAMLError, RecursionError) as error:
        raise IdsdError(f"{source} is not YAML text; save the settings as UTF-8") from error
    reader = _Reader(source)
    if root is None or root.tag == NULL:
        return kind()
    try:
        return msgspec.convert(reader.read(root, types.type_info(kind), ""), kind, strict=False)
    except msgspec.ValidationError as error:
        problem, _, where = str(error).partition(" - at `$")
        reader.refuse(re.sub(r"^\.|(\[\.\.\.\])?`$", "", where), problem)


class _Reader:
    def __init__(self, source: str) -> None:
        self._source = source
        self._nodes: dict[str, yaml.Node] = {}  # by key, to find the line of an error
        self._characters = 0

    def refuse(self, key: str, problem: str) -> NoReturn:
        node = self._nodes.get(key)
        place = f"{self._source}, line {node.start_mark.line + 1}" if node else self._source
        if problem.endswith("got `str`") and isinstance(node, yaml.ScalarNode):
            problem = problem.removesuffix("`str`") + repr(node.value)
        problem = problem.replace("Invalid RFC3339 encoded date", "write the date as YYYY-MM-DD")
        raise IdsdError(printable(": ".join(filter(None, (place, key, problem)))))

    def read(self, node: yaml.Node, declared: types.Type | None, key: str) -> Any:
        self._nodes[key] = node
        self._characters += len(node.value)
        if len(self._nodes) > MAX_VALUES or self._characters > MAX_CHARACTERS:
            limits = f"{MAX_VALUES:,} values or {MAX_CHARACTERS:,} characters"
            self.refuse("", f"has over {limits}, counting each use of an alias (*name)")
        kinds = _alternatives(declared)
        list_type = next((kind for kind in kinds if isinstance(kind, types.VarTupleType)), None)
        if isinstance(node, yaml.SequenceNode):
            if list_type is None:
                self.refuse(key, "a list is not allowed here")
            if not node.value and "]." in key:
                # As a rule's condition it would match everything, and hide attacks.
                self.refuse(key, "the list is empty; name at least one, or remove the key")
            return [
                self.read(item, list_type.item_type, f"{key}[{at}]")
                for at, item in enumerate(node.value)
            ]
        if list_type is not None and len(kinds) == 1:  # one item may stand for a list of one
            return [self.read(node, list_type.item_type, f"{key}[0]")]
        if isinstance(node, yaml.MappingNode):
            return self._read_mapping(node, kinds[0], key)
        if isinstance(kinds[0], types.StructType):
            self.refuse(key, f"expected lines of `key: value`, got {node.value[:40]!r}")
        if "\0" in node.value:
            self.refuse(key, "a NUL character is not allowed")
        if isinstance(kinds[0], types.BoolType):
            return BOOLEANS.get(node.value.lower(), node.value)
        if isinstance(kinds[0], types.IntType | types.FloatType):
            return node.value.replace("_", "")
        if isinstance(kinds[0], types.LiteralType) and node.value not in kinds[0].values:
            choices = ", ".join(map(str, kinds[0].values))
            self.refuse(key, f"{node.value!r} is not one of {choices}")
        return node.value

    def _read_mapping(self, node: yaml.MappingNode, kind: Any, key: str) -> dict[str, Any]:
        if not isinstance(kind, types.StructType | types.DictType):
            self.refuse(key, "expected a single value; quote it if it holds a colon or a brace")
        values: dict[str, Any] = {}
        seen = set()
        for name_node, value in node.value:
            if not isinstance(name := name_node.value, str):
                self.refuse(key, "a key must be a single word")
            child = f"{key}.{name}".removeprefix(".")
            self._nodes[child] = name_node
            if name in seen:
                self.refuse(child, "is given twice; merge the two")
            seen.add(name)
            declared = self._declared(kind, name, child)
            if value.tag != NULL:
                values[name] = self.read(value, declared, child)
            elif key.endswith("]"):
                # Leaving a rule's condition out would widen the rule, and hide attacks.
                self.refuse(child, "has no value; give one or remove the key")
        return values

    def _declared(self, kind: types.StructType | types.DictType, name: str, key: str) -> types.Type:
        if isinstance(kind, types.DictType):
            return kind.value_type
        known = {field.encode_name: field.type for field in kind.fields}
        if name not in known:
            close = difflib.get_close_matches(name.lower(), known, n=1)
            advice = f"did you mean {close[0]}?" if close else f"known are {', '.join(known)}"
            self.refuse(key, f"unknown setting; {advice}")
        return known[name]


def _alternatives(declared: types.Type | None) -> list[types.Type | None]:
    if isinstance(declared, types.Metadata):
        return _alternatives(declared.type)
    if isinstance(declared, types.UnionType):
        kinds = [kind for each in declared.types for kind in _alternatives(each)]
        return [kind for kind in kinds if not isinstance(kind, types.NoneType)]
    return [declared]
