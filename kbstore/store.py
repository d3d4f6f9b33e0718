"""The store: everything that the command line does, as methods."""

import logging
import os
import pathlib
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Self, Unpack

from .diff import Diff, changed_answers, compare_versions
from .interface import Lookups, read_interface
from .learners.answering.classifier import Classifier
from .learners.encoding.inference import Roles
from .learners.support.errors import UsageError
from .learners.tables.table import Table
from .learners.tables.values import spell_all
from .learners.training import teaching, training
from .learners.training.corrections import lost
from .model import Model
from .readers import Data, Reading, read
from .results import Change, LogEntry, Move, VersionInfo
from .storages import retrying
from .versions import maintenance
from .versions.refs import Ref, check_name, check_tag

Path = str | os.PathLike[str]
Columns = str | Iterable[str]
log = logging.getLogger("kbstore")


def open(location: Path | None = None, *, create: bool = False) -> "Store":
    """Open the store at a path or URL; by default `KB_STORE`, or else `kb.fs`.

    Raises `NotFoundError` if there is none, unless `create`: then the first training or import makes it.
    """
    return Store(os.fspath(location or os.environ.get("KB_STORE") or "kb.fs"), create=create)


class Store:
    """Models by name, each with numbered versions. It holds no lock between calls, and threads may share it."""

    def __init__(self, location: str, *, create: bool = False) -> None:
        from .versions.repository import Database

        self._db = Database(location)
        if not self._db.storage.exists() and not create:
            self._db.storage.require()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<kbstore.Store {self._db.storage.location}>"

    def close(self) -> None:
        """Release connections to a server. Models that were loaded go on answering."""
        self._db.close()

    def model(self, ref: str, *, database: str | None = None, follow: bool = True) -> Model:
        """Load `NAME`, `NAME@3` or `NAME@tag`. A name or tag is followed as it moves, unless `follow` is false.

        `database`, or else `KB_DATABASE`, is where a model with an interface looks names up.
        """
        parsed = Ref.parse(ref)
        source = self._db if follow and parsed.number is None else None
        return Model(source, parsed, self._db.load(parsed), Lookups(database))

    def train(
        self,
        name: str,
        data: Data,
        *,
        learner: str = "auto",
        params: Mapping[str, object] | None = None,
        message: str = "",
        label: str | None = None,
        text: Columns = (),
        nominal: Columns = (),
        numeric: Columns = (),
        ignore: Columns = (),
        out_of_scope: Data | None = None,
        fresh: bool = False,
        interface: Path | None = None,
        database: str | None = None,
        semantic: Path | None = None,
        **reading: Unpack[Reading],
    ) -> Change:
        """Train the next version of `name` on a file, a list of files, a data frame or an iterable of dicts.

        What was taught to or forgotten by the current version is applied again, unless `fresh`.
        """
        check_name(name)
        settings = {**(params or {}), **({} if semantic is None else {"semantic": os.fspath(semantic)})}
        roles = Roles.of(label, text, nominal, numeric, ignore)
        source = None if interface is None else read_interface(interface)
        recipe = training.Recipe(learner, settings, roles, out_of_scope=None, interface=source)
        recipe.check()
        table = read(data, roles, **reading)
        recipe = replace(recipe, names=Lookups(database).check(source, table, roles))
        if out_of_scope is not None:
            recipe = replace(recipe, out_of_scope=read(out_of_scope, training.schema_for(table, roles), **reading))
        needs = "nothing" if fresh else "any"
        return self._change(name, "train", message, lambda earlier: training.train(table, recipe, earlier), needs)

    def learn(
        self,
        name: str,
        data: Data,
        *,
        label: str | None = None,
        message: str = "",
        database: str | None = None,
        **reading: Unpack[Reading],
    ) -> Change:
        """Teach labelled examples, or with `label`, cases that all have that class.

        A case identical to a taught example gets its label, whatever the learner.
        """
        tables: list[Table] = []

        def teach(old: Classifier) -> training.Outcome:
            if not tables:  # The work may be done twice, and an iterator can be read only once.
                tables.append(read(data, old.schema, **reading))
            return teaching.learn(old, tables[0], label, Lookups(database).names(old.schema.interface))

        return self._change(check_name(name), "learn", message, teach, "current")

    def forget(self, name: str, ids: int | Iterable[int] = (), *, label: Columns = (), message: str = "") -> Change:
        """Remove instances by id, or whole classes. `still_in` names the older versions that hold them."""
        from .versions.erasure import holders

        chosen, labels = list(map(_id, spell_all(ids))), spell_all(label)
        before: list[Classifier] = []

        def remove(old: Classifier) -> training.Outcome:
            before.append(old)
            return teaching.forget(old, chosen, labels)

        change = self._change(check_name(name), "forget", message, remove, "current")
        return replace(change, still_in=holders(self._db, name, before[-1], change.forgotten, change.version))

    @retrying
    def models(self) -> list[VersionInfo]:
        """The current version of each model."""
        if not self._db.storage.exists():
            return []
        with self._db.reading() as catalog:
            return [history.info(history.resolve(Ref(history.name))) for history in catalog.histories()]

    @retrying
    def info(self, ref: str) -> VersionInfo:
        """The version that a reference points to, without loading it."""
        with self._db.reading() as catalog:
            history, version = catalog.resolve(Ref.parse(ref))
            return history.info(version)

    @retrying
    def log(self, name: str) -> list[LogEntry]:
        """The versions of a model, newest first."""
        with self._db.reading() as catalog:
            history = catalog.history(Ref.parse(name).name)
            tags, moves = history.tags(), dict[int | None, list[Move]]()
            for move in history.log():
                moves.setdefault(move.version or move.previous, []).append(move)
            infos = [history.info(version, tags) for version in history.versions.values()]
        return [LogEntry(**vars(info), moves=moves.get(info.version, [])) for info in reversed(infos)]

    @retrying
    def moves(self, name: str) -> list[Move]:
        """Every move of a model's name and tags, newest first, including those to versions since deleted."""
        with self._db.reading() as catalog:
            return list(catalog.history(Ref.parse(name).name).log())[::-1]

    @retrying
    def tag(self, ref: str, tag: str) -> Move:
        """Point a tag at a version. Models that follow the tag answer from it on their next call."""
        check_tag(tag)
        with self._db.writing() as catalog:
            history, version = catalog.resolve(Ref.parse(ref))
            return history.move("tag", tag, version.number)

    @retrying
    def untag(self, name: str, tag: str) -> Move:
        """Remove a tag."""
        with self._db.writing() as catalog:
            history, _ = catalog.resolve(Ref(Ref.parse(name).name, tag=check_tag(tag)))
            return history.move("untag", tag, None)

    @retrying
    def rollback(self, ref: str, *, to: int | None = None) -> Move:
        """Return `NAME` or `NAME@tag` to where it was before, or to version `to`. Nothing is destroyed."""
        parsed = Ref.parse(ref)
        if parsed.number is not None:
            raise UsageError(
                f"A version does not move. To make it current: kb rollback {parsed.name} --to {parsed.number}"
            )
        with self._db.writing() as catalog:
            history, _ = catalog.resolve(parsed)
            if to is None:
                return history.roll_back(parsed.tag or "")
            return history.move("rollback", parsed.tag or "", history.resolve(Ref.parse(f"{parsed.name}@{to}")).number)

    @retrying
    def delete(self, ref: str, *, all_versions: bool = False) -> list[str]:
        """Delete a version, or every version of the model, and return their references. A tagged one is refused.

        The data stays in the file until `pack`.
        """
        with self._db.writing() as catalog:
            history, version = catalog.resolve(Ref.parse(ref))
            numbers = list(history.versions) if all_versions else [version.number]
            history.delete(numbers)
            return [f"{history.name}@{number}" for number in numbers]

    def diff(
        self, old: str, new: str, *, on: Data | None = None, database: str | None = None, **reading: Unpack[Reading]
    ) -> Diff:
        """What changed from one version to another; with `on`, also the rows whose answer changed."""
        sides = [self._db.load(Ref.parse(ref)) for ref in (old, new)]
        result = compare_versions((sides[0].ref, sides[1].ref), sides[0].classifier, sides[1].classifier)
        if on is None:
            return result
        table = read(on, sides[1].classifier.schema, **reading)
        was, now = (Model(None, Ref.parse(side.ref), side, Lookups(database)).classify_many(table) for side in sides)
        return replace(result, answers=changed_answers(was, now, table))

    def export(self, ref: str, path: Path) -> VersionInfo:
        """Write a version, with its instances, to a file that holds no pickle."""
        from .versions import export_file

        if os.fspath(path) == "-":
            raise UsageError("An export cannot go to standard output. Name a file.")
        loaded = self._db.load(Ref.parse(ref))
        export_file.write(pathlib.Path(path), loaded.info, loaded.classifier)
        return loaded.info

    def import_(self, path: Path, *, name: str | None = None) -> Change:
        """Check an export, and add it as the next version of its model, or of `name`."""
        from .versions import export_file

        manifest, classifier = export_file.read(pathlib.Path(path))
        message = f"from {manifest['model']}" + f": {manifest['message']}" * bool(manifest["message"])
        name = check_name(manifest["name"] if name is None else name)
        return self._change(
            name, "import", message, lambda old: training.Outcome(classifier, lost(old, classifier)), "any"
        )

    def pack(self, *, keep: int | None = None) -> maintenance.Packed:
        """Remove what only deleted versions held.

        With `keep`, first delete all but each model's newest `keep` versions, unless they are tagged or current.
        """
        return maintenance.pack(self._db, keep)

    def check(self) -> maintenance.Checked:
        """Read every stored object. Damage is not raised: the result names it, and its `ok` is false."""
        return maintenance.check(self._db)

    def _change(self, name: str, action: str, message: str, make: Any, needs: str) -> Change:
        change = self._db.change(name, action, str(message or ""), make, needs=needs)
        for warning in change.warnings:
            log.warning("%s", warning)
        return change


def _id(text: str) -> int:
    if not text.removeprefix("#").isdecimal():
        raise UsageError(f"An instance id is a whole number, not {text!r}.")
    return int(text.removeprefix("#"))
