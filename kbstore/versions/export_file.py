"""One version as a file with no pickle in it.

An export is a zip file. `manifest.json` says what it is, `objects.json` lists each object's class and attributes, and
`arrays.bin` holds the bytes of their arrays.
"""

import inspect
import io
import json
import zipfile
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ..learners.answering.classifier import Classifier
from ..learners.encoding.cases import Cases
from ..learners.support.derived import derived
from ..learners.support.errors import InputError, KBError
from ..learners.support.files import write_file
from ..learners.support.object_graph import Link, flatten, reachable, rebuild
from ..learners.support.store_format import FORMAT, READABLE_FORMATS
from ..learners.support.stored import CLASSES, State, Stored, class_named
from ..learners.training.trained import Trained
from ..readers import limits
from ..results import Source, VersionInfo
from .validation import validate

MEMBERS = ("manifest.json", "objects.json", "arrays.bin")
SAMPLE_ROWS = 20
_CODE = (classmethod, property, derived)


def write(path: Path, info: VersionInfo, trained: Trained, mode: int) -> None:
    """Write an export, whole or not at all, with at most the permissions `mode`.

    Raises `KBError` if it cannot, or if `path` is any file but an earlier export.
    """
    if path.exists() and not (path.is_file() and zipfile.is_zipfile(path) and _has_members(path)):
        raise KBError(f"{path} exists and is not a kb export. Choose another name, or remove it first.")
    arrays = bytearray()
    objects = [[kind, _encoded(state, arrays)] for kind, state in flatten(trained)]
    manifest = {"kb_export": FORMAT, **info.as_dict()}
    contents = json.dumps(manifest).encode(), json.dumps(objects).encode(), bytes(arrays)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in zip(MEMBERS, contents, strict=True):
            archive.writestr(name, data)
    write_file(path, buffer.getvalue(), mode)


def read(path: Path) -> tuple[dict[str, Any], Trained]:
    """Return the manifest and the content of an export. Raises `InputError` unless it is valid and gives answers."""
    try:
        with zipfile.ZipFile(path) as archive:
            limits.check_unpacked(sum(each.file_size for each in archive.infolist()), path.stat().st_size, str(path))
            manifest = json.loads(archive.read(MEMBERS[0]))
            if (found := manifest["kb_export"]) not in READABLE_FORMATS:
                raise InputError(f"{path} has the format {found}, and this kb reads format {FORMAT}. Upgrade kb.")
            arrays = archive.read(MEMBERS[2])
            records = json.loads(archive.read(MEMBERS[1]), object_hook=lambda value: _decoded(value, arrays))
        root = _rebuilt(path, records)
        validate(root)
        if isinstance(root, Classifier):
            from ..learners.older_formats.format_1 import with_recipe_and_corrections

            root = with_recipe_and_corrections(root)
            validate(root)
        if not isinstance(root, Trained):
            raise TypeError("it holds no classifier")
        _try_out(root.classifier)
        return {key: str(manifest[key]) for key in ("name", "model", "message")} | {"source": _source(manifest)}, root
    except KBError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except Exception as error:  # Whatever a damaged or hand-edited file causes, the user needs the same advice.
        raise InputError(
            f"{path} is not a whole kb export ({type(error).__name__}: {error}). Export it again."
        ) from error


def _source(manifest: dict[str, Any]) -> Source:
    """Return the source of the exported version, with its reference. An older export recorded only that."""
    source = Source(**manifest.get("source", {}))
    if not all(isinstance(text, str | None) for text in (source.name, source.digest)) or not isinstance(
        source.rows, int | None
    ):
        raise TypeError("its source is not one that kb wrote")
    return replace(source, imported_from=str(manifest["model"]))


def _has_members(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return set(archive.namelist()) == set(MEMBERS)


def _encoded(value: Any, arrays: bytearray) -> Any:
    """Return a state as JSON values. A type that JSON lacks becomes an object whose one key names it."""
    if isinstance(value, Link):
        return {"object": int(value)}
    if isinstance(value, bytes):
        arrays += value
        return {"bytes": [len(arrays) - len(value), len(arrays)]}
    if isinstance(value, dict):
        return {"dict": [[key, _encoded(item, arrays)] for key, item in value.items()]}
    if isinstance(value, list | tuple):
        items = [item if type(item) is str else _encoded(item, arrays) for item in value]
        return items if isinstance(value, list) else {"tuple": items}
    return value


def _decoded(value: dict[str, Any], arrays: bytes) -> Any:
    ((kind, content),) = value.items()
    if kind == "bytes":
        return arrays[slice(*content)]
    return {"object": Link, "dict": dict, "tuple": tuple}[kind](content)


def _rebuilt(path: Path, records: list[tuple[str, State]]) -> Stored:
    """Refuse a class that is not kb's, and an attribute that would take the place of a method or a derived value."""
    for stored_name, _ in records:
        if class_named(stored_name) is None:
            raise InputError(f"Refused {path}: it names {stored_name!r}, which is not one of kb's classes.")
    root = rebuild(records)
    for item in reachable(root):
        for name in vars(item):
            if name.startswith(("__", "_v_", "_p_")) or name in _fixed_by_class(item.stored_name):
                raise ValueError(f"{item.stored_name} stores no {name}")
    return root


@cache
def _fixed_by_class(stored_name: str) -> set[str]:
    kind = CLASSES[stored_name]
    names = {name for name, value in inspect.getmembers_static(kind) if isinstance(value, _CODE) or callable(value)}
    for base in kind.__mro__:
        names.update(name for name, hint in inspect.get_annotations(base).items() if "ClassVar" in str(hint))
    return names


def _try_out(classifier: Classifier) -> None:
    """Answer a few of the instances."""
    data = classifier.learner.data
    if len(data) != len(classifier.base) or data.y.min() < 0:
        raise ValueError("its instances do not fit its model")
    sample = data.rows.table.take(np.arange(min(len(data), SAMPLE_ROWS)))
    if not np.isfinite(classifier.answer(Cases.encode(data.features, sample)).confidences).all():
        raise ValueError("its model gives no answers")
