"""Reading YAML 1.2, in which `1e-3` is a number, and pointing at a key's line."""

from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, SequenceNode
from ruamel.yaml.reader import ReaderError

from dqnlab.errors import InputError
from dqnlab.settings.base import SettingError
from dqnlab.settings.limits import MAX_FILE_BYTES, MAX_NESTING, MAX_VALUES


class Document:
    def __init__(self, path: Path) -> None:
        self.path = path
        if not path.is_file():
            raise InputError(f"{path}: no such file. `dqnlab init DIR` makes a study folder.")
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise InputError(f"{path}: {size:,} bytes, and the limit is {MAX_FILE_BYTES:,}.")
        yaml = YAML(typ="safe", pure=True)
        yaml.max_depth = MAX_NESTING
        try:
            self._root = yaml.compose(path.read_bytes())
            if self._root is None:
                raise InputError(f"{path}: the file is empty. It needs `studies:`.")
            self._check_expansion()
            self.data: Any = yaml.constructor.construct_document(self._root)
        except ReaderError as error:
            raise InputError(
                f"{path}: unreadable character at position {error.position}. Save it as UTF-8."
            ) from error
        except MarkedYAMLError as error:
            raise InputError(f"{path}:{error.problem_mark.line + 1}: {_explain(error)}") from error
        except InputError:
            raise
        except (YAMLError, ValueError, TypeError) as error:
            raise InputError(f"{path}: not valid YAML: {error}") from error

    def _check_expansion(self) -> None:
        pending, seen = [(self._root, 1)], 0
        while pending:
            (node, depth), seen = pending.pop(), seen + 1
            if seen > MAX_VALUES or depth > MAX_NESTING:
                raise InputError(
                    f"{self.path}: with its aliases expanded it passes the limit of "
                    f"{MAX_VALUES:,} values or {MAX_NESTING} levels of nesting."
                )
            if isinstance(node, MappingNode):
                pending += [(part, depth + 1) for pair in node.value for part in pair]
            elif isinstance(node, SequenceNode):
                pending += [(item, depth + 1) for item in node.value]

    def locate(self, error: SettingError) -> InputError:
        node, line = self._root, 0
        for key in error.keys:
            if isinstance(node, MappingNode):
                found = [pair for pair in node.value if pair[0].value == str(key)]
            elif isinstance(node, SequenceNode) and isinstance(key, int):
                found = [(item, item) for item in node.value[key : key + 1]]
            else:
                found = []
            if not found:
                break
            line, node = found[-1][0].start_mark.line, found[-1][1]
        where = ".".join(map(str, error.keys)) or "the top level"
        cause = str(error) if str(error).endswith((".", "?")) else f"{error}."
        return InputError(f"{self.path}:{line + 1}: {where}: {cause}")


def _explain(error: MarkedYAMLError) -> str:
    problem = str(error.problem)
    if "'\\t'" in problem:
        return "a tab. YAML is indented with spaces."
    if "duplicate key" in problem:
        return f"{problem.split(' with value')[0]}. Remove one of the two."
    if "depth" in problem:
        return f"nested too deeply. The limit is {MAX_NESTING} levels."
    return f"not valid YAML: {problem}. Check the indentation, brackets and quotes."
