"""The store: everything that the command line does, as methods.

A method documents the call, parses its arguments, and calls one function of the module that does the work. It imports
that module itself where it is large, so that a process which only answers starts quickly.
"""

import os
import pathlib
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Self, Unpack

from . import version_control
from .arguments import Columns, Ids, TrainArguments, moves_from, numbers_from, targets_from, training_options
from .ask import Lookups
from .learners.corrections.bans import Bans
from .learners.support.errors import UsageError
from .learners.support.options import option
from .learners.tables.label_sets import given_label
from .learners.tables.values import spell, spell_all
from .learners.training.options import TrainingOptions
from .model import Model
from .moments import Moment
from .readers import Data, Reading
from .results import BanInfo, Change, CorrectionInfo, Erased, LogEntry, Move, Retraction, Rollback, Tagged, VersionInfo
from .versions.following import Follower
from .versions.history import Act
from .versions.refs import Ref, check_name, movable
from .versions.repository import Repository

if TYPE_CHECKING:
    from .answer_log.recorder import Recorder
    from .diff import Diff
    from .monitoring.monitor import MonitorReport
    from .monitoring.outcomes import RecordedOutcomes
    from .policy import Costs, PolicyReport
    from .readers.rules_file import Rules
    from .releasing import Release
    from .tokens import Tokens
    from .versions.maintenance import Checked, Packed

Path = str | os.PathLike[str]


def open(location: Path | None = None, *, create: bool = False) -> "Store":
    """Open the store at a path or URL; by default `KB_STORE`, or else `kb.fs`.

    Raises `NotFoundError` if there is none, unless `create`: then the first training or import makes it.
    """
    return Store(location_of(location), create=create)


def location_of(location: Path | None) -> str:
    """Return the path or URL that `open(location)` would use."""
    return os.fspath(location or os.environ.get("KB_STORE") or "kb.fs")


class Store:
    """Models by name, each with numbered versions. It holds no lock between calls, and threads may share it.

    Every method raises `NotFoundError` for a model, version, tag or instance that is not there, `UsageError` for a
    wrong call, and `StoreError` if the store cannot be read or written. A call that fails has changed nothing.

    Several methods share these parameters:

    - `ref`: `NAME`, `NAME@3` or `NAME@tag`.
    - `message`: a note for the log.
    - `author`: who does it; by default `KB_AUTHOR`, or else the system's name for the user.
    - `database`: where a model with an interface looks names up; by default `KB_DATABASE`.
    - `reading`: `header`, `encoding` and `input_format` for a file, or a `query` on `database` in place of data.
    """

    def __init__(self, location: str, *, create: bool = False) -> None:
        self._db = Repository(location)
        self._recorders: dict[tuple[str, float | None], Recorder] = {}
        if not self._db.storage.exists() and not create:
            self._db.storage.require()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<kbstore.Store {self._db.storage.location}>"

    def close(self) -> None:
        """Write the answers that wait for a log, and release connections. Models that were loaded go on answering."""
        for recorder in list(self._recorders.values()):
            recorder.close()
        self._db.close()

    def model(
        self,
        ref: str,
        *,
        database: str | None = None,
        follow: bool = True,
        log: Path | None = None,
        log_days: float | None = None,
    ) -> Model:
        """Load `NAME`, `NAME@3` or `NAME@tag`. A name or tag is followed as it moves, unless `follow` is false.

        `database`, or else `KB_DATABASE`, is where a model with an interface looks names up.

        With `log`, an SQLite file or a PostgreSQL URL, the answers of the `classify` methods go to that answer log.
        A log that cannot be written gives a warning, and fails no answer. `log_days` sets how long the log keeps
        answers; a new one keeps them for 400 days.
        """
        if log is None and log_days is not None:
            raise UsageError(f"{option('log_days')} says how long a log keeps answers. Give {option('log')} too.")
        parsed, lookups = Ref.parse(ref), Lookups(database)
        version = self._db.follow(parsed, lookups) if follow and parsed.number is None else self._db.load(parsed)
        recorder = None if log is None else self._recorder(os.fspath(log), log_days)
        return Model(version, lookups, str(parsed), recorder, confirmations=lambda: self._confirmations(parsed.name))

    def _confirmations(self, name: str) -> dict[str, str]:
        from .confirmations import confirmations

        return confirmations(self._db, name)

    def _recorder(self, location: str, days: float | None) -> "Recorder":
        from .answer_log.log import AnswerLog
        from .answer_log.recorder import Recorder

        log = AnswerLog(location, other_urls=[self._db.given_location])
        if (log.location, days) not in self._recorders:
            self._recorders[log.location, days] = Recorder(log, self, days, bans_of=self)
        recorder = self._recorders[log.location, days]
        recorder.prepare()
        return recorder

    def train(
        self,
        name: str,
        data: Data = None,
        *,
        message: str = "",
        author: str | None = None,
        **arguments: Unpack[TrainArguments],
    ) -> Change:
        """Train the next version of `name`, repeating its recipe and its corrections, with any given option on top.

        `data` is a file, a list of files, a data frame or an iterable of dicts. The options are those of `kb train`,
        with `params` for `--param`. One that is repeatable there takes a name or a list, and one that is written
        `KEY=VALUE` also takes a dict: `ignore=["name", "email"], monotone={"income": "down"}`.

        Raises:
            InputError: The data cannot be read, or lacks a column or most of the rows of the recipe.
            UsageError: An option is unknown, or contradicts another.
        """
        from . import changes

        given, reading = training_options(arguments, TrainingOptions)
        act = Act.by("train", author, message)
        lookups = Lookups(reading.get("database"))
        return changes.train(self._db, check_name(name), act, data, given, lookups=lookups, reading=reading)

    def learn(
        self,
        name: str,
        data: Data,
        *,
        label: Columns | None = None,
        key: str | None = None,
        provisional: bool = False,
        message: str = "",
        author: str | None = None,
        **reading: Unpack[Reading],
    ) -> Change:
        """Teach labelled examples, or with `label`, cases that all have that class.

        A case identical to a taught example gets its label, whatever the learner. With `NAME@tag`, the tagged version
        is taught and the tag moves; the current version gets the lesson too, and `also` names the result.
        `key` is your own id of a single example; several bring theirs in the model's key column. An example replaces
        the instance with its key.

        A `provisional` example, such as a language model's guess, is only trained on. It decides no case, replaces
        nothing, and gives way to any row or lesson for the same case.

        Raises:
            InputError: An example is empty, does not fit the columns, or was erased.
        """
        from . import changes
        from .learners.corrections.teaching import Given

        act = Act.by("learn", author, message)
        lesson = Given(None if label is None else given_label(label), spell(key) or None, provisional)
        return changes.learn(self._db, movable(name), act, data, lesson, Lookups(reading.get("database")), reading)

    def forget(
        self,
        name: str,
        ids: Ids = (),
        *,
        key: Columns = (),
        label: Columns = (),
        keep_out: bool = True,
        message: str = "",
        author: str | None = None,
    ) -> Change:
        """Remove instances from `NAME` or `NAME@tag`. Older versions keep them, and `still_in` names those.

        Args:
            ids, key: Instances, by kb's id or by your own.
            label: Whole classes.
            keep_out: Later trainings leave their rows out too. To take back a mistaken lesson, use `retract`.

        Raises:
            InputError: No instance would be left.
        """
        from . import changes

        act = Act.by("forget", author, message)
        return changes.forget(self._db, movable(name), act, targets_from(ids, key, label), keep_out=keep_out)

    def policy(
        self,
        name: str,
        *,
        precision: float | None = None,
        on: Data | None = None,
        cost: "Costs | None" = None,
        rules: "Rules | None" = None,
        unset: Columns = (),
        message: str = "",
        author: str | None = None,
        **reading: Unpack[Reading],
    ) -> "PolicyReport":
        """Make a version of `name` with another policy, without training. With no options, report the policy.

        Args:
            precision: Abstain so that at least this share of the answers is right.
            on: Labelled real cases to measure that on, in place of held-out rows. Only a file's path is kept.
            cost: For some classes, how many ordinary errors it costs to miss one. 1 removes a cost.
            rules: The path of a rules file, or the list that one holds. They replace the earlier rules.
            unset: Any of `precision`, `on`, `cost` and `rules`, to drop first.

        Raises `InputError` for a rule that does not suit the model, or a precision that cannot be promised.
        """
        from .policy import PolicyOptions, change_policy

        options = PolicyOptions(precision, on, cost or {}, rules, spell_all(unset))
        act = Act.by("policy", author, message)
        return change_policy(self._db, check_name(name), act, options, Lookups(reading.get("database")), reading)

    def relabel(
        self,
        name: str,
        ids: Ids | Mapping[int, Columns] = (),
        *,
        to: Columns = "",
        key: Columns = (),
        label: Columns = (),
        message: str = "",
        author: str | None = None,
    ) -> Change:
        """Move instances of `NAME` or `NAME@tag` to another class. Later trainings do the same to their rows.

        Args:
            ids, key: Instances, by kb's id or by your own. `ids` may be a dict that gives each its new class.
            label: Whole classes, to rename or merge.
            to: The new class.

        Raises:
            InputError: They all have that class already.
        """
        from . import changes

        act = Act.by("relabel", author, message)
        return changes.relabel(self._db, movable(name), act, moves_from(ids, key, label, to))

    def corrections(
        self, name: str, *, by: str | None = None, since: Moment | None = None, not_in: str | None = None
    ) -> list[CorrectionInfo]:
        """Return the corrections that a model's name or any of its tags has, oldest first.

        With `NAME@tag` or `NAME@3`, they are those of that version.

        Args:
            by: Only this author's.
            since: Only those made at this time or later, written as for `retract`.
            not_in: Only those that this other version of the model lacks.
        """
        from . import retracting

        other = None if not_in is None else Ref.parse(not_in)
        return retracting.corrections(self._db, Ref.parse(name), by, since, other)

    def corrections_made(self, name: str, versions: Ids) -> dict[int, list[CorrectionInfo]]:
        """Return, for each of these versions that exists, the corrections that it added, even if retracted since."""
        from . import retracting

        return retracting.corrections_made(self._db, check_name(name), numbers_from(versions))

    def retract(
        self,
        name: str,
        numbers: Ids = (),
        *,
        by: str | None = None,
        since: Moment | None = None,
        message: str = "",
        author: str | None = None,
        database: str | None = None,
    ) -> Retraction:
        """Take corrections back from the name, its tags and later trainings, in one commit. The others stay.

        A protected tag is passed over, with a warning. `rollback` undoes the retraction.

        Args:
            numbers: Corrections, as `corrections` numbers them.
            by: In place of `numbers`, all of this author's.
            since: Only those made at this time or later. A time with no zone is in UTC, and `7d` means a week ago.
        """
        from . import retracting

        act = Act.by("retract", author, message)
        return retracting.retract(self._db, check_name(name), act, numbers_from(numbers), by, since, Lookups(database))

    def erase(
        self,
        text: Columns = (),
        *,
        key: Columns = (),
        model: str | None = None,
        dry_run: bool = False,
        author: str | None = None,
    ) -> Erased:
        """Erase phrases and keys from every version and from the answer logs, and ban them. It does not ask.

        The versions in use are rebuilt without the instances found, the versions that held them are deleted, and the
        store is packed. The result's `warnings` say what remains. If it is interrupted, call it again.

        Args:
            text: Phrases. Each matches whole words in texts, nominal cells, keys and labels, whatever the case or
                spacing, and a whole numeric cell of seven digits or more.
            key: Keys of one model.
            model: The only model to erase from. Keys need it where several models have keys.
            dry_run: Report what would be erased, and change nothing.

        Raises:
            StoreError: An answer log cannot be reached.
        """
        from . import erasing

        request = erasing.request(self._db, spell_all(text), spell_all(key), model)
        if dry_run:
            return erasing.preview(self._db, request)
        return erasing.erase(self._db, request, Act.by("erase", author))

    def bans(self) -> list[BanInfo]:
        """Return the bans that `erase` made, oldest first."""
        from . import erasing

        return erasing.bans(self._db)

    def lift(self, number: int, *, dry_run: bool = False) -> BanInfo:
        """Lift a ban, so that its rows can be stored again, and return it. It restores nothing, and does not ask.

        Raises:
            NotFoundError: No ban has that number.
        """
        from . import erasing

        return erasing.lift(self._db, number, dry_run=dry_run)

    def outcomes(
        self,
        name: str,
        data: Data = None,
        *,
        label: str | None = None,
        time: str | None = None,
        since: Moment | None = None,
        log: Path | None = None,
        **reading: Unpack[Reading],
    ) -> "RecordedOutcomes":
        """Record the classes that turned out to be true for a model's logged answers. It teaches nothing.

        Each row has a label, and an `answer_id` or the model's key. A key means the latest answer for each name or
        tag, up to the outcome's time. An outcome replaces an answer's earlier one. One that matches no answer waits.

        Args:
            label: The column of outcomes. By default it is the model's label column.
            time: The column that says when each became known. By default that is now.
            since: Skip the rows from before this time: a `datetime`, an ISO text, or a span such as `7d`.
            log: The answer log. By default `KB_LOG`.

        Raises:
            InputError: A row has no key or id, or a bad time. Nothing is recorded then.
        """
        from .monitoring.outcomes import read_and_record

        ref = Ref.parse(name)
        return read_and_record(self._db, ref, data, log, label=label, time_column=time, since=since, reading=reading)

    def export_outcomes(
        self,
        name: str,
        *,
        since: Moment | None = None,
        until: Moment | None = None,
        latest: int | None = None,
        log: Path | None = None,
    ) -> list[dict[str, str]]:
        """Return the logged cases that have an outcome, oldest first, as labelled rows to train or evaluate on.

        `NAME` gives those of all its tags too. `since` and `until` select by when the outcome became known.
        They and `log` are written as for `outcomes`. With `latest`, only that many of the newest answers are read.
        """
        from .monitoring.outcomes import export

        return export(self._db, Ref.parse(name), log, since=since, until=until, latest=latest)

    def monitor(self, ref: str, *, since: Moment | None = None, log: Path | None = None) -> "MonitorReport":
        """Return how the logged answers of `NAME` or `NAME@tag` fared against their outcomes, and whether they drift.

        Each name and tag is judged apart. `alert` is true if the promised precision is clearly broken, or on drift.
        `since` selects by when an answer was given. It and `log` are written as for `outcomes`.
        """
        from .monitoring.monitor import monitor

        return monitor(self._db, Ref.parse(ref), log, since)

    def models(self) -> list[VersionInfo]:
        """Return the current version of each model."""
        return version_control.current_versions(self._db)

    def version_numbers(self) -> dict[str, int]:
        """Return the number of each model's current version. With many models, it is much faster than `models`."""
        return version_control.current_numbers(self._db)

    def versions(self, name: str) -> list[int]:
        """Return the numbers of a model's versions, oldest first, without reading them as `log` does."""
        return version_control.numbers(self._db, Ref.parse(name).name)

    def info(self, ref: str) -> VersionInfo:
        """Return the version that a reference points to, without loading it."""
        return version_control.info(self._db, Ref.parse(ref))

    def log(self, name: str) -> list[LogEntry]:
        """Return the versions of a model, newest first."""
        return version_control.log(self._db, Ref.parse(name).name)

    def moves(self, name: str) -> list[Move]:
        """Return every move of a model's name and tags, newest first, including those to versions since deleted."""
        return version_control.moves(self._db, Ref.parse(name).name)

    def tag(self, ref: str, tag: str, *, protect: bool | None = None, author: str | None = None) -> Tagged:
        """Point a tag at a version. Models that follow the tag answer from it on their next call.

        With `protect`, corrections and retractions pass the tag over, until it is set with `protect=False`.
        """
        return version_control.set_tag(self._db, Ref.parse(ref), tag, Act.by("tag", author), protect)

    def release(
        self,
        ref: str,
        tag: str,
        *,
        on: Data = None,
        must_pass: Data = None,
        force: bool = False,
        dry_run: bool = False,
        author: str | None = None,
        **reading: Unpack[Reading],
    ) -> "Release":
        """Move a tag, even a protected one, to a version that is not clearly worse than the one that the tag holds.

        The two are compared `on` labelled rows, and every case of `must_pass` must get its label. Raises
        `ReleaseRefused` if a check fails, unless `force`. A `dry_run` only compares, and never refuses.
        """
        from . import releasing

        candidate, act = Ref.parse(ref), Act.by("release", author)
        return releasing.release(
            self._db, candidate, tag, act, on=on, must_pass=must_pass, force=force, dry_run=dry_run, reading=reading
        )

    def untag(self, name: str, tag: str, *, author: str | None = None) -> Move:
        """Remove a tag."""
        return version_control.remove_tag(self._db, Ref.parse(name).name, tag, Act.by("untag", author))

    def rollback(
        self,
        ref: str,
        *,
        to: int | None = None,
        keep_corrections: bool = False,
        dry_run: bool = False,
        author: str | None = None,
        database: str | None = None,
    ) -> Rollback:
        """Return `NAME` or `NAME@tag` to where it was before, or to the version `to`. Nothing is destroyed.

        Undoing `learn`, `forget` or `relabel` retracts those corrections everywhere, and undoing `retract` reinstates
        them. Undoing anything else moves this name or tag alone, and the result lists the corrections that it lacks.
        `keep_corrections` retracts nothing, and applies the later corrections to the earlier version, as a new one.
        A `dry_run` returns the same result, and changes nothing.
        """
        from . import retracting

        act = Act.by("rollback", author)
        return retracting.roll_back(
            self._db, Ref.parse(ref), act, to, Lookups(database), keep_corrections=keep_corrections, dry_run=dry_run
        )

    def delete(
        self, ref: str, *, all_versions: bool = False, answers: bool = False, author: str | None = None
    ) -> list[str]:
        """Delete a version, or every version of the model, and return their references. A tagged one is refused.

        The data stays in the file until `pack`. With `all_versions`, `answers` also deletes the model's answers,
        outcomes and uploads from every answer log, even if the model itself was deleted earlier.
        """
        from . import erasing

        parsed, act = Ref.parse(ref), Act.by("delete", author)
        if all_versions:
            return erasing.delete_model(self._db, parsed, act, answers=answers)
        if answers:
            raise UsageError(
                f"{option('answers', True)} is for deleting a whole model, with "
                f"{option('all_versions', True, flag='all')}."
            )
        return version_control.delete(self._db, parsed, act, all_versions=False)

    def diff(
        self, old: str, new: str, *, on: Data | None = None, parts: bool = True, **reading: Unpack[Reading]
    ) -> "Diff":
        """Return what changed from one version to another; with `on`, also the rows whose answer changed.

        With `parts=False` the rules, nodes and prototypes are not compared, which takes seconds in a large model.
        """
        from .diff import diff_versions

        return diff_versions(self._db, Ref.parse(old), Ref.parse(new), on, reading, with_parts=parts)

    def export(
        self, ref: str, path: Path, *, dialect: str | None = None, probability: object = None, table: str | None = None
    ) -> VersionInfo:
        """Write a version, with its instances, to a file that holds no pickle; or to a `.sql` file, as SQL.

        The SQL is an expression for a row's label, or for its `probability` of that class. With the name of a `table`,
        it is a whole query for each row's key, label and probability, and a scorecard's points and reasons.
        `dialect` is `sqlite`, `postgresql` or `duckdb`. By default the SQL runs on the first two.
        Raises `KBError` if the file cannot be written, or if SQL cannot give exactly the model's answers.
        """
        return version_control.export(
            self._db, Ref.parse(ref), path, dialect=dialect, probability=probability, table=table
        )

    def write_html(self, ref: str, path: Path) -> None:
        """Write a version's document as a page: its source, recipe and policy, and what it learned."""
        from .inspection import describe
        from .reports.html import write_page

        loaded = self._db.load(Ref.parse(ref))
        write_page(describe(loaded, depth=1).html(), path, mode=self.file_mode)

    def import_(self, path: Path, *, name: str | None = None, author: str | None = None) -> Change:
        """Check an export, and add it as the next version of its model, or of `name`.

        Raises `InputError` if the file is damaged, or the model stores a column that this one ignores.
        """
        from . import importing

        return importing.import_file(self._db, pathlib.Path(path), name, author)

    def pack(self, *, keep: int | None = None, keep_days: float | None = None) -> "Packed":
        """Remove what only deleted versions held.

        With `keep` or `keep_days`, first delete the versions that are neither among a model's newest `keep`, nor from
        the last `keep_days` days, nor tagged or current.
        """
        from .versions.maintenance import pack

        return pack(self._db, keep, keep_days, Act.by("delete", None).author)

    def check(self) -> "Checked":
        """Read every stored object. Damage is not raised: the result names it, and its `ok` is false."""
        from .versions.maintenance import check

        return check(self._db)

    @property
    def file_mode(self) -> int:
        """The permissions of the store's file, which exports and reports of its data must not exceed."""
        return self._db.storage.file_mode()

    @property
    def tokens(self) -> "Tokens":
        """The tokens of `kb serve`."""
        from .tokens import Tokens

        return Tokens(self)

    def settings(self, section: str) -> dict[str, Any]:
        """Return one section of the settings that belong to the whole store, such as its tokens."""
        return self._db.settings(section)

    def update_settings(self, section: str, change: Callable[[dict[str, Any]], object]) -> None:
        """Call `change` on a section's dict and commit it, in one transaction. A retry calls `change` again."""
        self._db.update_settings(section, change)

    def follower(self, ref: str) -> Follower:
        """Load `ref` for a caller that decides itself when to look for a new version, as the server does."""
        return self._db.follow(Ref.parse(ref), None)

    def bans_for(self, name: str) -> Bans:
        """Return the bans as they apply to a model, for a server to test cases against before it stores them."""
        return self._db.current_bans(name)

    def stamp(self) -> object:
        """Return a cheap value that differs once any process has committed."""
        return self._db.storage.stamp()
