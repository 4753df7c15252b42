"""YAML as people mean it: `no` is a word, `1e-3` a number, and a key given twice a mistake."""

import re
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import yaml
from pydantic_core import to_jsonable_python

from simulator.errors import InputError
from simulator.plugins import Supplied
from simulator.spelling import command

MAX_BYTES = 1_000_000
MAX_DEPTH = 20
MAX_NODES = 50_000


class _Loader(yaml.SafeLoader):
    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012 (PyYAML's own class attribute)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, Any]:
        seen = set()
        for name, _ in node.value:
            if not isinstance(name, yaml.ScalarNode):
                raise yaml.MarkedYAMLError(problem="a key must be text", problem_mark=name.start_mark)
            if name.value in seen:
                problem = f"the key '{name.value}' is given twice"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=name.start_mark)
            seen.add(name.value)
            if name.value != "<<":
                name.tag = "tag:yaml.org,2002:str"
        return super().construct_mapping(node, deep)


_PLAIN_VALUES = {
    "null": r"~|null|Null|NULL|",
    "bool": r"true|True|TRUE|false|False|FALSE",
    "int": r"[-+]?\d[\d_]*",
    "float": r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?",
    "merge": r"<<",
}
for _tag, _pattern in _PLAIN_VALUES.items():
    _Loader.add_implicit_resolver(f"tag:yaml.org,2002:{_tag}", re.compile(f"^(?:{_pattern})$"), None)
_Loader.add_constructor("tag:yaml.org,2002:int", lambda _, node: int(node.value.replace("_", "")))


def _check_size(text: str | bytes) -> None:
    """Count depth and nodes from the event stream, with each alias as large as its anchor."""
    sizes: dict[str | None, int] = {}
    unfinished: list[tuple[str | None, int]] = []
    nodes = 0
    for event in yaml.parse(text, _Loader):
        nodes += sizes.get(event.anchor, MAX_NODES) if isinstance(event, yaml.AliasEvent) else 1
        if isinstance(event, yaml.CollectionStartEvent):
            unfinished.append((event.anchor, nodes))
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = unfinished.pop()
            sizes[anchor] = nodes - before
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = 1
        if len(unfinished) > MAX_DEPTH:
            raise ValueError(f"it nests more than {MAX_DEPTH} levels deep")
        if nodes > MAX_NODES:
            raise ValueError(f"it holds more than {MAX_NODES:,} values with aliases expanded, or an unknown alias")


def parse_value(text: str | bytes, origin: object = None) -> Any:
    """Read YAML. Errors name the `origin`, or else quote the text."""
    where = origin or str(text)
    try:
        _check_size(text)
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{where}{line}: {error.problem}.") from None
    except yaml.reader.ReaderError:
        raise InputError(f"{where}: this is not UTF-8 text. Save it as UTF-8.") from None
    except ValueError as error:
        raise InputError(f"{where}: {error}.") from None


def read_mapping(path: Path) -> dict[str, Any]:
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is larger than the limit for YAML files, {MAX_BYTES:,} bytes.")
    content = parse_value(path.read_bytes(), path)
    if content in (None, {}):
        raise InputError(f"{path} is empty. Give it lines of `key: value`, or start from {command('init')}.")
    if not isinstance(content, dict):
        raise InputError(f"{path}: expected lines of `key: value`.")
    return content


def shown(value: Any) -> str:
    """What stands in a file for a user's object."""
    return str(value if isinstance(value, Supplied) else Supplied(value))


def dump(content: Any) -> str:
    class Dumper(yaml.SafeDumper):
        yaml_implicit_resolvers = _Loader.yaml_implicit_resolvers

    plain = to_jsonable_python(content, fallback=shown)
    return yaml.dump(plain, Dumper=Dumper, sort_keys=False, allow_unicode=True, default_flow_style=None, width=110)
