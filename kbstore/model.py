"""A model in use: it answers from memory, and follows its name or tag."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from datetime import date, datetime
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from .ask import MAX_ROWS, TIMEOUT_SECONDS
from .learners.answering.answers import Answer, Answers
from .learners.answering.classifier import Classifier
from .learners.answering.extras import NO_EXTRAS, Extras, kept_columns
from .learners.answering.frames import as_pandas
from .learners.answering.missing_inputs import KnownNames, with_every_input
from .learners.columns.names import GIVEN_NAMES, as_written, spellings
from .learners.contract import Explanation
from .learners.language.analyser import Names
from .learners.support.errors import UsageError
from .learners.tables.column import Cells
from .learners.tables.table import BARE, Case, as_record
from .learners.tables.values import spell, spell_all
from .readers import Data, Reading, may_be_endless, read, stream
from .results import VersionInfo
from .versions.following import Follower, Loaded

if TYPE_CHECKING:
    from .answer_log.recorder import Recorder
    from .ask import Asked, Lookups
    from .ask.evaluation import CommandEvaluation
    from .example_search import Matches
    from .inspection import Description
    from .learners.answering.audit import Audit
    from .learners.answering.evaluation import Evaluation
    from .learners.answering.suggestions import Suggestion

OneOrMore = str | Iterable[Any]


class Model:
    """What `Store.model` returns. Threads may share it, and it works after a fork.

    Each call uses one version throughout: the one that the name or tag points to, or, while another thread is loading
    that, the one before. A call raises `InputError` for data that cannot be read or does not fit the model's columns,
    and `UsageError` for a wrong option.

    Several methods share these parameters:

    - `data`: a path, a data frame, or an iterable of dicts or strings.
    - `min_confidence`: below it, the label is None.
    - `keep`: input columns to carry through to the answers. The model's key is carried wherever the input has it.
    - `probability`: classes whose confidence gets a column of its own.
    - `reasons`: how many of the terms that count most towards the answer, or towards the class `why`, to give.
    - `reading`: `header`, `encoding` and `input_format`, for data in a file; or, in place of `data`, a SQL `query`
      and the URL of its `database`.
    """

    def __init__(
        self,
        version: Loaded | Follower,
        lookups: "Lookups",
        asked: str = "",
        recorder: "Recorder | None" = None,
        confirmations: Callable[[], Mapping[str, str]] = dict,
    ) -> None:
        """`asked` is the reference that it was loaded by. The `recorder` logs its answers under that."""
        self._version, self._lookups, self._asked = version, lookups, asked
        self._recorder, self._confirmations = recorder, confirmations

    @property
    def info(self) -> VersionInfo:
        """The version that answers now."""
        return self._current().info

    @property
    def classifier(self) -> Classifier:
        """The stored objects of the version that answers now: its schema, learner, estimate and policy."""
        return self._current().classifier

    def pinned(self) -> "Model":
        """Return the version that answers now, as a model fixed to it. It can be pickled and sent to workers.

        If this model logs its answers, so does that one, under this one's name or tag.
        """
        return Model(self._current(), self._lookups, self._asked, self._recorder, self._confirmations)

    def classify(
        self,
        case: Case,
        *,
        min_confidence: float | None = None,
        keep: OneOrMore = (),
        probability: OneOrMore = (),
        reasons: int = 0,
        why: object = None,
    ) -> Answer:
        """Return the answer to one `case`: a string, or a dict of columns.

        Raises `InputError` if it lacks a column that training always had, and has a name that is unknown.
        """
        loaded = self._current()
        classifier, extras = loaded.classifier, NO_EXTRAS
        is_complete = type(case) is str or (type(case) is dict and case.keys() >= classifier.schema.kinds.keys())
        if not is_complete:
            keep = spell_all(keep)
            case = _completed(loaded, case, keep)
        cases = classifier.encode_one(case, self._database_names(loaded))
        if classifier.schema.key or keep != () or probability != () or reasons or why is not None:
            record = {spell(name): cell for name, cell in as_record(case).items()}
            kept = kept_columns(classifier.schema, record, spell_all(keep), "The row")
            cells = {name: Cells.filled(spell(record[given[0]]), 1) for name, given in kept.items()}
            extras = Extras(cells, spell_all(probability), reasons=reasons, why=why).checked(classifier.classes)
        return self._logged(classifier.answer(cases, loaded.ref, min_confidence, extras)).at(0)

    def classify_many(
        self,
        data: Data = None,
        *,
        min_confidence: float | None = None,
        keep: OneOrMore = (),
        probability: OneOrMore = (),
        reasons: int = 0,
        why: object = None,
        **reading: Unpack[Reading],
    ) -> Answers:
        """Return the answers to all rows of `data`, in order.

        A record that `classify` would refuse for its names gets no answer, with the `reason`.
        """
        loaded, keep = self._current(), spell_all(keep)
        classifier = loaded.classifier
        table = read(data, classifier.schema, keep=keep, to_answer=True, **reading)
        kept = kept_columns(classifier.schema, table.columns, keep, table.source) if table.rows else {}
        cells = {name: as_written(table, given) for name, given in kept.items()}
        extras = Extras(cells, spell_all(probability), as_pandas(data), reasons, why).checked(classifier.classes)
        refused = _known_names(loaded, keep).refusals(table) if GIVEN_NAMES in table.columns else None
        cases = classifier.encode(with_every_input(table, classifier.schema.kinds), self._database_names(loaded))
        return self._logged(classifier.answer(cases, loaded.ref, min_confidence, extras, refused))

    def classify_stream(
        self,
        data: Data = None,
        *,
        min_confidence: float | None = None,
        keep: OneOrMore = (),
        probability: OneOrMore = (),
        reasons: int = 0,
        why: object = None,
        **reading: Unpack[Reading],
    ) -> Iterator[Answers]:
        """Yield the answers to a large or endless input a batch at a time, in constant memory.

        A file is answered by one version. Standard input, `"-"`, follows the name as other calls do.
        """
        model = self if isinstance(data, str) and data == "-" else self.pinned()
        keep, probability = spell_all(keep), spell_all(probability)
        file_began = None if may_be_endless(data) else time.time()
        seen: list[str] = []
        for table in stream(data, model.classifier.schema, keep=keep, to_answer=True, **reading):
            if table.absent is not None:  # A batch of records may lack a kept column that earlier ones had.
                missing = [name for name in seen if not spellings(name, table.columns)]
                table = table.having(table.columns | dict.fromkeys(missing, Cells.filled("", table.rows)))
            answers = model._unlogged().classify_many(
                table, min_confidence=min_confidence, keep=keep, probability=probability, reasons=reasons, why=why
            )
            seen = keep
            yield model._logged(answers, file_began)

    def explain(self, case: Case | Answer, *, why: object = None, content: bool = False) -> Explanation:
        """Return the reason for the answer to a `case`. Given an answer, it is the reason of the version that gave it.

        `why` names another class to explain. Stored instances are cited by id, unless `content`.
        """
        return (case if isinstance(case, Answer) else self._unlogged().classify(case)).explain(why=why, content=content)

    def evaluate(
        self,
        data: Data = None,
        *,
        min_confidence: float | None = None,
        weight: str | None = None,
        by: OneOrMore = (),
        **reading: Unpack[Reading],
    ) -> "Evaluation":
        """Return how well the labelled rows of `data` are answered, with the policy applied.

        `weight` names a column that says how much each row counts. By default it is the one that the model was
        trained with, if `data` has it; "" weighs no rows. `by` names columns, which need not be inputs, for each of
        whose values the result has a segment.
        """
        from .learners.answering.evaluating import evaluate, evaluation_of_answers
        from .learners.multilabel.evaluation import evaluation_of_label_sets

        model = self._unlogged()
        schema = model.classifier.schema.replace(weight=weight) if weight else model.classifier.schema
        table = read(data, schema, keep=spell_all(by), to_answer=True, **reading)
        table = model._current().trained.with_present_names(table)
        answer = partial(model.classify_many, min_confidence=min_confidence)
        summarise = evaluation_of_label_sets if model.classifier.schema.multi_label else evaluation_of_answers
        return evaluate(model.classifier, table, answer, weight, spell_all(by), summarise)

    def suggest(self, data: Data, *, top: int = 50, **reading: Unpack[Reading]) -> "list[Suggestion]":
        """Return the `top` rows of `data` that are most worth labelling, best first: uncertain, and unlike each other.

        It streams the data. Rows that have a label are passed over, unless all have one.
        """
        from .learners.answering.suggestions import suggest

        model = self._unlogged()
        tables = stream(data, model.classifier.schema, keep=None, **reading)
        return suggest(model.classifier, ((table, model.classify_many(table)) for table in tables), top)

    def audit(self, *, top: int | None = 50) -> "Audit":
        """Return the `top` instances whose label is probably wrong, with contradictions and overlapping classes.

        A label that someone confirmed on the review page is left out, with a warning.
        """
        from .confirmations import without_confirmed
        from .learners.answering.audit import audit
        from .learners.multilabel.audit import audit_label_sets

        if top is not None and top < 1:
            raise UsageError(f"The number of instances to list must be 1 or more, not {top}.")
        classifier, confirmed = self.classifier, self._confirmations()
        find = audit_label_sets if classifier.schema.multi_label else audit
        return without_confirmed(find(classifier, top and top + len(confirmed)), classifier, confirmed, top)

    def ask(
        self,
        text: str,
        *,
        execute: bool = False,
        choose: Mapping[str, object] | None = None,
        now: datetime | date | str | None = None,
        time_zone: str | None = None,
        max_rows: int | None = MAX_ROWS,
        timeout: float | None = TIMEOUT_SECONDS,
    ) -> "Asked":
        """Turn a sentence into one of the interface's commands, and run that if it accounts for the whole sentence.

        A command that writes runs only with `execute`. `choose` confirms `candidates` of an earlier result: for a
        slot, a candidate's value or name, or a list of them. Relative dates count from `now` in `time_zone`; the
        defaults are the clock, and the interface's zone or else the system's. At most `max_rows` rows are fetched,
        and the command is stopped after `timeout` seconds; None or 0 is no limit.

        Returns the status, the values and the rows, or why the sentence is unclear. Raises `UsageError` if the model
        has no commands or no database, and `KBError` if the database refuses the command or takes too long.
        """
        from .ask.asking import ask

        loaded = self._current()
        return ask(
            loaded.classifier,
            loaded.ref,
            text,
            self._lookups,
            execute=execute,
            choose=choose,
            now=now,
            time_zone=time_zone,
            max_rows=max_rows,
            timeout=timeout,
        )

    def evaluate_commands(
        self,
        data: Data,
        *,
        now: datetime | date | str | None = None,
        time_zone: str | None = None,
        **reading: Unpack[Reading],
    ) -> "CommandEvaluation":
        """Measure what `ask` would run against labelled sentences, without running it.

        A column `slots` may hold the right values, as `room=Lake Cabin; first=2027-03-01`. For a class with no command,
        nothing should run. `now` and `time_zone` are as for `ask`, and `reading` says how to read a file.
        Returns each sentence's verdict, and their counts. Raises as `ask` does, and `InputError` for bad data.
        """
        from .ask.asking import evaluate

        loaded = self._current()
        return evaluate(loaded.classifier, loaded.ref, read(data, **reading), self._lookups, now, time_zone)

    def query(
        self,
        kind: str,
        *,
        label: str | None = None,
        feature: str | None = None,
        min_support: float = 0,
        taught: bool = False,
        key: str | None = None,
    ) -> Iterator[Any]:
        """Return the model's parts of one `kind`, such as `instances` or `rules`, as objects whose methods work.

        The filters are a class, `label`; a `feature`, which is a column, a value or phrase, or `column=value`; the
        `min_support` in instances; and, for instances, only those that were `taught`, or the one with your `key`.
        """
        from .inspection import query

        return query(self._current(), kind, label, feature, min_support, taught=taught, key=key)

    def search(self, text: str = "", *, label: str | None = None, taught: bool = False) -> "Matches":
        """Return the instances that have every term of `text`; optionally only those of one class, or the taught ones.

        A term is the start of a word in any cell, key or class, a "quoted phrase", an id such as `#12`, or
        `column=value`, where the column may be the label or the key. Case does not matter.
        """
        from .example_search import search

        return search(self._current().classifier.learner, text, label, taught=taught)

    def show(self, *, depth: int | None = None) -> "Description":
        """Return the version, its columns and classes, and what was learned, down to `depth`."""
        from .inspection import describe

        return describe(self._current(), depth)

    def draw(self, style: str = "dot", *, depth: int | None = None) -> str:
        """Return a tree or rules down to `depth`, as a graph in the `style` of Graphviz's `dot` or of `mermaid`."""
        from .inspection import draw

        return draw(self._current().classifier.learner, style, depth)

    def case(self, text: str | None, cells: dict[str, str]) -> Case:
        """Return a case from a `text` and `cells` that a person typed. An unknown column among them is an error."""
        loaded = self._current()
        if text is None and not cells.keys() >= loaded.classifier.schema.kinds.keys():
            _known_names(loaded, ()).check(cells)
        return loaded.classifier.schema.typed(text, cells)

    def __reduce__(self) -> tuple[Any, ...]:
        if isinstance(self._version, Follower):
            raise UsageError(f"{self._asked} may move, so workers could disagree. Send model.pinned() instead.")
        return Model, (self._version._replace(stamp=None), self._lookups, self._asked, self._recorder)

    def __repr__(self) -> str:
        loaded = self._version.loaded if isinstance(self._version, Follower) else self._version
        return f"<kbstore.Model {self._asked or loaded.ref} at {loaded.ref}>"

    def _logged(self, answers: Answers, file_began: float | None = None) -> Answers:
        if self._recorder is not None:
            self._recorder.add(self._asked, answers, file_began)
        return answers

    def _unlogged(self) -> "Model":
        """Return the version that answers now, for a call whose answers are not live traffic."""
        return Model(self._current(), self._lookups)

    def _database_names(self, loaded: Loaded) -> Names | None:
        return self._lookups.names(loaded.classifier.schema.interface)

    def _current(self) -> Loaded:
        version = self._version
        return version if isinstance(version, Loaded) else version.current()


def _known_names(loaded: Loaded, keep: OneOrMore) -> KnownNames:
    """Return the names that a record may have. The recipe has those of the columns that training left out."""
    classifier, schema = loaded.classifier, loaded.classifier.schema
    others = [*schema.label_columns, *schema.role_columns.values(), *loaded.trained.recipe.columns, *spell_all(keep)]
    return KnownNames(schema.kinds, classifier.required_inputs, others)


def _completed(loaded: Loaded, case: Case, keep: list[str]) -> Case:
    """Return a record with a blank cell for each input that it lacks. Raises `InputError` if one seems misnamed."""
    record = {spell(name): cell for name, cell in as_record(case).items()}
    absent = [name for name in loaded.classifier.schema.kinds if not spellings(name, record)]
    if BARE in record or not absent:
        return case
    _known_names(loaded, keep).check(record)
    return record | dict.fromkeys(absent, "")
