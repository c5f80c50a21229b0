"""The text of a live function's annotations, which bytecode does not hold."""

import sys
from types import FunctionType, ModuleType
from typing import Any


def labels_of(function: FunctionType) -> dict[str, str]:
    """Each annotation by its parameter's name, written as the function's own module would."""
    if sys.version_info >= (3, 14) and function.__annotate__ is not None:
        import annotationlib

        try:
            return annotationlib.get_annotations(function, format=annotationlib.Format.STRING)
        except Exception:  # `__annotate__` can be any function, and labels change no behaviour.
            return {}
    annotations = function.__annotations__.items()
    return {name: _text(value, function.__globals__) for name, value in annotations}


def _text(annotation: object, namespace: dict[str, Any]) -> str:
    if isinstance(annotation, str):
        return annotation
    if not isinstance(annotation, type):
        return repr(annotation).replace("typing.", "")
    name = annotation.__qualname__
    if type(annotation).__name__ == "GenericAlias":  # Python 3.10 takes `list[int]` for a class.
        return repr(annotation)
    if annotation.__module__ == "builtins" or namespace.get(name) is annotation:
        return name
    for alias, module in list(namespace.items()):
        if isinstance(module, ModuleType) and vars(module).get(name) is annotation:
            return f"{alias}.{name}"
    return name
