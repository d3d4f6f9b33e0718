"""One version as a file with no pickle in it.

An export is a zip file. `manifest.json` says what it is, `objects.json` lists each object's class and attributes, and
`arrays.bin` holds the bytes of their arrays.
"""

import io
import json
import zipfile
from graphlib import TopologicalSorter
from pathlib import Path
from typing import Any

import numpy as np

from ..learners.answering.classifier import Classifier
from ..learners.encoding.cases import Cases
from ..learners.support.derived import derived
from ..learners.support.errors import InputError, KBError
from ..learners.support.files import write_file
from ..learners.support.object_graph import Link, flatten, rebuild, relinked
from ..learners.support.store_format import FORMAT, READABLE_FORMATS
from ..learners.support.stored import State, class_named
from ..readers import limits
from ..results import VersionInfo

MEMBERS = ("manifest.json", "objects.json", "arrays.bin")
SAMPLE_ROWS = 20


def write(path: Path, info: VersionInfo, classifier: Classifier, mode: int = 0o600) -> None:
    """Write an export, whole or not at all. It replaces an earlier export, and no other file."""
    if path.exists() and not (path.is_file() and zipfile.is_zipfile(path) and _has_members(path)):
        raise KBError(f"{path} exists and is not a kb export. Choose another name, or remove it first.")
    arrays = bytearray()
    objects = [[kind, _encoded(state, arrays)] for kind, state in flatten(classifier)]
    manifest = {"kb_export": FORMAT, **info.as_dict()}
    contents = json.dumps(manifest).encode(), json.dumps(objects).encode(), bytes(arrays)
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, data in zip(MEMBERS, contents, strict=True):
            archive.writestr(name, data)
    write_file(path, buffer.getvalue(), mode)


def read(path: Path) -> tuple[dict[str, Any], Classifier]:
    """The manifest and the classifier of an export, which is checked and made to answer before it is trusted."""
    try:
        with zipfile.ZipFile(path) as archive:
            limits.check_unpacked(sum(each.file_size for each in archive.infolist()), path.stat().st_size, str(path))
            manifest = json.loads(archive.read(MEMBERS[0]))
            if (found := manifest["kb_export"]) not in READABLE_FORMATS:
                raise InputError(f"{path} has the format {found}, and this kb reads format {FORMAT}. Upgrade kb.")
            arrays = archive.read(MEMBERS[2])
            records = json.loads(archive.read(MEMBERS[1]), object_hook=lambda value: _decoded(value, arrays))
        _check(path, records)
        classifier = rebuild(records)
        if not isinstance(classifier, Classifier):
            raise TypeError("it holds no classifier")
        _exercise(classifier)
        return {key: str(manifest[key]) for key in ("name", "model", "message")}, classifier
    except KBError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except Exception as error:  # Whatever a damaged or hand-edited file causes, the user needs the same advice.
        raise InputError(
            f"{path} is not a whole kb export ({type(error).__name__}: {error}). Export it again."
        ) from error


def _has_members(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        return set(archive.namelist()) == set(MEMBERS)


def _encoded(value: Any, arrays: bytearray) -> Any:
    """What JSON lacks becomes an object with one key, which names the type."""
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


def _check(path: Path, records: list[tuple[str, State]]) -> None:
    """Only kb's classes, with nothing in place of their methods, linked without a cycle."""
    links: dict[int, list[int]] = {}
    for number, (kind, state) in enumerate(records):
        if class_named(kind) is None:
            raise InputError(f"Refused {path}: it names {kind!r}, which is not one of kb's classes.")
        for name in state:
            inherited = getattr(class_named(kind), name, None)
            if name.startswith(("__", "_v_", "_p_")) or callable(inherited) or isinstance(inherited, derived):
                raise ValueError(f"{kind} stores no {name}")
        relinked(state, links.setdefault(number, []).append)
    TopologicalSorter(links).prepare()


def _exercise(classifier: Classifier) -> None:
    """Decode every instance, and answer a few."""
    data = classifier.learner.data
    if len(data) != len(classifier.base) or data.y.min() < 0:
        raise ValueError("its instances do not fit its model")
    for cells in data.rows.table.columns.values():
        if len(cells) != len(data) or not 0 <= cells.codes.min() <= cells.codes.max() < len(cells.values):
            raise ValueError("an instance has no value")
    sample = data.rows.table.take(np.arange(min(len(data), SAMPLE_ROWS)))
    if not np.allclose(classifier.answer(Cases.encode(data.features, sample)).confidences.sum(axis=1), 1):
        raise ValueError("its model gives no answers")
