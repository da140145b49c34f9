"""Read YAML, and refuse a duplicate key. PyYAML alone silently keeps the last of the two."""

from typing import Any

import yaml


class _UniqueKeyLoader(yaml.CSafeLoader):
    def construct_document(self, node: yaml.Node) -> Any:
        # Checked before `<<` merges are applied, since a key may override one that was merged in.
        pending, seen = [node], set()
        while pending:
            if (each := pending.pop()) in seen:  # an alias leads to the same node again
                continue
            seen.add(each)
            if isinstance(each, yaml.MappingNode):
                require_unique_keys(each)
                pending += (value for _, value in each.value)
            elif isinstance(each, yaml.SequenceNode):
                pending += each.value
        return super().construct_document(node)


def require_unique_keys(mapping: yaml.MappingNode) -> None:
    lines: dict[str, int] = {}
    for key, _ in mapping.value:
        name, line = str(key.value), key.start_mark.line + 1
        if name in lines:
            problem = f"`{name}` is given twice, on lines {lines[name]} and {line}"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
        lines[name] = line


def load_yaml(text: str | bytes) -> Any:
    return yaml.load(text, _UniqueKeyLoader)
