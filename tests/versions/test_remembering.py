"""Any mix of commands, against a simple model of what must be kept and what must be gone.

Each case is one word. In the model `keyed` that word is also its key, so lessons replace rows. In `plain`, every
lesson is a new word. `prod` follows corrections, and `signed` is a protected tag. The rows of both
have the word in their `id` column, so a ban on an instance of `keyed` also takes it from later data for `plain`.
"""

import shutil
import tempfile
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

import pytest

hypothesis = pytest.importorskip("hypothesis")

from hypothesis import strategies as st  # noqa: E402
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule  # noqa: E402

import kbstore  # noqa: E402
from kbstore.answer_log import LoggedAnswer, register_log  # noqa: E402
from kbstore.answer_log.log import AnswerLog  # noqa: E402

CLASSES = ["red", "green", "blue"]
FILE_WORDS = [f"filed{letter}" for letter in "abcde"]
ANCHORS = {"anchora": "fixed", "anchorb": "fixed"}
NAME, PROD, SIGNED = POINTERS = "", "@prod", "@signed"
picks = st.integers(0, 1000)
names = st.sampled_from(["keyed", "keyed", "plain"])
pointers = st.sampled_from([NAME, NAME, PROD, PROD, SIGNED])
authors = st.sampled_from(["first", "second"])


class Edit(NamedTuple):
    """A correction. Its `subject` is a word, or for `rename` a class."""

    number: int
    kind: str
    subject: str
    label: str | None = None
    author: str = "first"
    applied_to: int | None = None
    follows: frozenset = frozenset()
    """The numbers of the earlier renamings that its first version lacked."""


@dataclass(frozen=True)
class Expected:
    """A version: the rows that it holds of the data, its corrections, and the numbers of the lessons that it holds."""

    data: dict
    edits: tuple = ()
    lessons: frozenset = frozenset()

    @property
    def numbers(self):
        return {edit.number for edit in self.edits}

    def instances(self):
        """The class of each word, and whether it comes from the data, a lesson or a guess."""
        layers = {"guess": {}, "data": dict(self.data), "learn": {}}
        for edit in self.edits:
            given = edit.label
            for rename in self.edits:
                if rename.number in edit.follows and rename.subject == given:
                    given = rename.label
            if edit.number in self.lessons:
                layers[edit.kind][edit.subject] = given
            for layer in layers.values():
                if edit.kind == "relabel" and edit.subject in layer:
                    layer[edit.subject] = given
                elif edit.kind == "rename":
                    layer.update({word: edit.label for word, label in layer.items() if label == edit.subject})
        return {word: (label, source) for source, layer in layers.items() for word, label in layer.items()}

    def with_edits(self, edits, data=None, lessons=()):
        """This version with other corrections and perhaps more rows, but without the rows that those forget."""
        edits = tuple(sorted(edits))
        forgotten = {edit.subject: edit.number for edit in edits if edit.kind == "forget"}
        held = self.lessons.union(lessons)
        return Expected(
            {word: label for word, label in ((data or {}) | self.data).items() if word not in forgotten},
            edits,
            frozenset(e.number for e in edits if e.number in held and e.number > forgotten.get(e.subject, 0)),
        )

    def words_held(self):
        return self.data.keys() | {edit.subject for edit in self.edits if edit.number in self.lessons}

    def without_words(self, words):
        lessons = self.lessons - {edit.number for edit in self.edits if edit.subject in words}
        return Expected({word: label for word, label in self.data.items() if word not in words}, self.edits, lessons)


class Step(NamedTuple):
    """A move of a pointer, with the corrections that it made or reinstated, and those that it retracted."""

    version: int
    added: frozenset = frozenset()
    removed: frozenset = frozenset()


class Ban(NamedTuple):
    """A word that was erased as a `phrase` or a `key`, from one model or with None from both."""

    kind: str
    word: str
    model: str | None


@dataclass
class Model:
    versions: dict = field(default_factory=dict)
    steps: dict = field(default_factory=lambda: {pointer: [] for pointer in POINTERS})
    retracted: dict = field(default_factory=dict)
    """By number: the version that each pointer had when the correction was taken from it."""
    last_number: int = 0
    exported: Expected | None = None

    def in_use(self):
        """The versions that a pointer is on, or would roll back to."""
        numbers = set()
        for steps in self.steps.values():
            existing = [step.version for step in reversed(steps) if step.version in self.versions]
            numbers.update(list(dict.fromkeys(existing))[:2])
        return numbers

    def erase(self, word, holders, rebuilt):
        """Put each `rebuilt` version in its original's place. No correction recognises the word any more."""

        def successor(number):
            return rebuilt.get(number, number)

        def without_word(version):
            version = version.without_words({word})
            edits = (edit._replace(applied_to=successor(edit.applied_to)) for edit in version.edits)
            return replace(version, edits=tuple(e._replace(subject="") if e.subject == word else e for e in edits))

        kept = self.versions.keys() - holders | rebuilt.keys()
        self.versions = {successor(number): without_word(self.versions[number]) for number in kept}
        for pointer, steps in self.steps.items():
            self.steps[pointer] = [step._replace(version=successor(step.version)) for step in steps]
        for number, had in self.retracted.items():
            self.retracted[number] = {pointer: successor(version) for pointer, version in had.items()}

    def target(self, pointer):
        return self.steps[pointer][-1].version

    def at(self, pointer):
        return self.versions[self.target(pointer)]

    def without(self, old, numbers):
        """A version after a retraction. Forgotten rows return if the version that they were forgotten in is there."""
        data, lessons = {}, set()
        for edit in old.edits:
            if edit.number in numbers and edit.kind == "forget" and (source := self.versions.get(edit.applied_to)):
                if edit.subject in source.data:
                    data.setdefault(edit.subject, source.data[edit.subject])
                lessons |= {e.number for e in source.edits if e.subject == edit.subject} & source.lessons
        return old.with_edits([edit for edit in old.edits if edit.number not in numbers], data, lessons)

    def with_those_of(self, source, numbers, pointer):
        """A pointer's version with some corrections of `source`. Their classes follow the earlier renamings."""
        target, edits = self.at(pointer), []
        for edit in (each for each in source.edits if each.number in numbers):
            earlier = {each.number for each in target.edits if each.kind == "rename" and each < edit}
            follows = edit.follows | (earlier - source.numbers)
            edits.append(edit._replace(follows=follows, applied_to=self.target(pointer)))
        return target.with_edits([*target.edits, *edits], lessons=source.lessons & numbers)


class Remembering(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.models = Path(tempfile.mkdtemp()), {"keyed": Model(), "plain": Model()}
        self.store = kbstore.open(self.folder / "kb.fs", create=True)
        self.log, self.logged, self.new_words = AnswerLog(str(self.folder / "answers.db")), {}, 0
        self.bans, self.last_ban = {}, 0
        self.found_in_keyed = set()
        """The numbers of the bans that hold an instance of `keyed`."""

    def banning(self, name, word, *, imported=False):
        """The numbers of the bans that take a word's row. An export of `plain` has no `id` column."""
        return [
            number
            for number, ban in self.bans.items()
            if ban.word == word and (ban.model in (None, name) or (number in self.found_in_keyed and not imported))
        ]

    def banned(self, name, *, imported=False):
        return {ban.word for ban in self.bans.values() if self.banning(name, ban.word, imported=imported)}

    def teardown(self):
        self.log.close()
        self.store.close()
        shutil.rmtree(self.folder)

    def moved(self, name, pointer, expected, added=(), removed=()):
        """Note where a pointer is now. If that is a version which is known, it must be the `expected` one."""
        model, number = self.models[name], self.store.info(name + pointer).version
        assert model.versions.setdefault(number, expected).instances() == expected.instances()
        if not model.steps[pointer] or number != model.target(pointer):
            model.steps[pointer].append(Step(number, frozenset(added), frozenset(removed)))

    def stepped_back(self, name, pointer):
        """Note that a pointer is back where it was. There it must not get a retracted correction back."""
        model = self.models[name]
        left = model.steps[pointer].pop().version
        while model.target(pointer) == left or model.target(pointer) not in model.versions:
            model.steps[pointer].pop()
        reached, number = model.at(pointer), self.store.info(name + pointer).version
        if reached.numbers & model.retracted.keys() and pointer != SIGNED:
            assert number not in model.versions
            model.versions[number] = model.without(reached, model.retracted)
            model.steps[pointer][-1] = model.steps[pointer][-1]._replace(version=number)
        assert number == model.target(pointer)

    def followed(self, name, pointer, expected, added=(), removed=()):
        """Note how a pointer followed the rollback of another: by stepping back, or with a new version."""
        moves = [move for move in self.store.moves(name)[: self.new_moves(name)] if move.tag == (pointer[1:] or None)]
        if moves[-1].action == "rollback" and moves[-1].version in self.known_versions:
            self.stepped_back(name, pointer)
            assert self.models[name].at(pointer).numbers == expected.numbers - self.models[name].retracted.keys()
        else:
            self.moved(name, pointer, expected, added, removed)

    def new_moves(self, name):
        return len(self.store.moves(name)) - self.moves_before

    def given(self, label):
        """What kb is given, and must give back, for a class."""
        return label

    def rows(self, labels):
        return [
            {"id": word, "text": f"about {word}", "email": "unstored@example.org", "class": self.given(label)}
            for word, label in labels.items()
        ]

    def fit(self, name, labels, **options):
        roles = {"key": "id", "ignore": "email"} if name == "keyed" else {"ignore": ["id", "email"]}
        return self.store.train(
            name, self.rows(labels), learner=self.learner, text="text", force=True, **roles, **options
        )

    @initialize(learner=st.sampled_from(["bin-pro", "svm-pro"]))
    def begin(self, learner):
        self.learner = learner
        labels = ANCHORS | {word: CLASSES[n % 3] for n, word in enumerate(FILE_WORDS[:-1])}
        for name in self.models:
            self.fit(name, labels)
            self.store.tag(name, "prod")
            self.store.tag(name, "signed", protect=True)
            for pointer in POINTERS:
                self.moved(name, pointer, Expected(labels))
        self.log.check()
        register_log(self.store, self.log.location)

    @rule(
        name=names,
        classes=st.lists(st.sampled_from([*CLASSES, None]), min_size=len(FILE_WORDS), max_size=len(FILE_WORDS)),
        fresh=st.sampled_from([False] * 7 + [True]),
        release=st.booleans(),
    )
    def train_nightly(self, name, classes, fresh, release):
        model = self.models[name]
        labels = ANCHORS | {word: label for word, label in zip(FILE_WORDS, classes, strict=True) if label}
        taken = self.fit(name, labels, fresh=fresh).banned
        assert taken == {number: 1 for word in labels for number in self.banning(name, word)}
        labels = {word: label for word, label in labels.items() if word not in self.banned(name)}
        old = Expected({}) if fresh else model.without(model.at(NAME), model.retracted)
        new = replace(old, data=labels).with_edits(old.edits)
        outdated = {e.number for e in new.edits if e.kind == "guess" and e.subject in new.data} & new.lessons
        self.moved(name, NAME, new.with_edits([edit for edit in new.edits if edit.number not in outdated]))
        if release:
            self.store.tag(name, "prod")
            self.moved(name, PROD, model.at(NAME))

    def corrected(self, name, pointer, change, kind, subject, label, author):
        model = self.models[name]
        model.last_number += 1
        assert change.corrections == [model.last_number]
        edit = Edit(model.last_number, kind, subject, label, author, model.target(pointer))
        old, numbers = model.at(pointer), {edit.number}
        new = old.with_edits([*old.edits, edit], lessons=numbers if kind in ("learn", "guess") else ())
        current = model.with_those_of(new, numbers, NAME)
        if pointer == PROD:
            self.moved(name, PROD, new, added=numbers)
        self.moved(name, NAME, current, added=numbers)
        assert (pointer == SIGNED) == any("is protected" in warning for warning in change.warnings)

    @rule(name=names, pointer=pointers, pick=picks, label=st.sampled_from(["red", "taught"]), author=authors)
    def learn(self, name, pointer, pick, label, author, provisional=False):
        self.new_words += 1
        choices = [f"lesson{self.new_words}x"]
        if name == "keyed":
            choices += sorted({FILE_WORDS[0], FILE_WORDS[-1], "lessonagain"})
        word = choices[pick % len(choices)]
        if word in self.banned(name):
            with pytest.raises(kbstore.InputError, match="was erased"):
                self.store.learn(name + pointer, self.rows({word: label}), provisional=provisional)
            return
        change = self.store.learn(name + pointer, self.rows({word: label}), provisional=provisional, author=author)
        self.corrected(name, pointer, change, "guess" if provisional else "learn", word, label, author)

    @rule(name=names, pointer=pointers, pick=picks, author=authors)
    def learn_provisionally(self, name, pointer, pick, author):
        self.learn(name, pointer, pick, "guessed", author, provisional=True)

    @rule(name=names, pointer=pointers, pick=picks, label=st.sampled_from([None, "moved"]), author=authors)
    def forget_or_relabel(self, name, pointer, pick, label, author):
        instances = self.models[name].at(pointer).instances()
        # Without a key, a lesson is known by its id, which a fresh start or an import may have given to another.
        words = [word for word in sorted(instances.keys() - ANCHORS.keys()) if instances[word][0] != label]
        words = [word for word in words if name == "keyed" or pointer == NAME or word in FILE_WORDS]
        if not words:
            return
        word = words[pick % len(words)]
        id_ = next(self.store.model(name + pointer).query("instances", feature=word)).id
        if label is None:
            change = self.store.forget(name + pointer, id_, author=author)
        else:
            change = self.store.relabel(name + pointer, id_, to=self.given(label), author=author)
        self.corrected(name, pointer, change, "relabel" if label else "forget", word, label, author)

    @rule(name=names, old=st.sampled_from(CLASSES), author=authors)
    def rename(self, name, old, author):
        model = self.models[name]
        if any(label == old for label, _ in model.at(NAME).instances().values()):
            label = f"renamed {model.last_number}"
            change = self.store.relabel(name, label=old, to=label, author=author)
            self.corrected(name, NAME, change, "rename", old, label, author)

    def note_retracted(self, model, numbers):
        for number in numbers:
            holders = {pointer: model.target(pointer) for pointer in POINTERS if number in model.at(pointer).numbers}
            model.retracted[number] = model.retracted.get(number, {}) | holders

    @rule(name=names, pick=picks, by_author=st.booleans())
    def retract(self, name, pick, by_author):
        model = self.models[name]
        if not (live := sorted({edit[:1] + edit[4:5] for p in POINTERS for edit in model.at(p).edits})):
            return
        number, author = live[pick % len(live)]
        numbers = {n for n, its_author in live if its_author == author} if by_author else {number}
        result = self.store.retract(name, by=author) if by_author else self.store.retract(name, number)
        assert {each.number for each in result.retracted} == numbers
        self.note_retracted(model, numbers)
        for pointer in (NAME, PROD):
            old = model.at(pointer)
            self.moved(name, pointer, model.without(old, numbers), removed=old.numbers & numbers)

    @rule(name=names, pointer=pointers)
    def roll_back(self, name, pointer):
        model = self.models[name]
        if not {step.version for step in model.steps[pointer]} & model.versions.keys() - {model.target(pointer)}:
            with pytest.raises(kbstore.KBError, match="nowhere earlier"):
                self.store.rollback(name + pointer)
            return
        undone, others = model.steps[pointer][-1], [each for each in (NAME, PROD) if each != pointer]
        retracted = undone.added & model.at(pointer).numbers
        reinstated = {number: model.retracted.pop(number) for number in undone.removed & model.retracted.keys()}
        self.note_retracted(model, retracted)
        self.moves_before, self.known_versions = len(self.store.moves(name)), set(model.versions)
        result = self.store.rollback(name + pointer)
        assert {each.number for each in result.retracted} == retracted
        earlier = model.versions.keys() - {undone.version}
        reached = next(step.version for step in reversed(model.steps[pointer]) if step.version in earlier)
        self.stepped_back(name, pointer)
        for other in others:
            old = model.at(other)
            sources = {n: had[other] for n, had in reinstated.items() if other in had and n not in old.numbers}
            for number in sources.keys() & model.versions[reached].numbers:
                if sources[number] not in model.versions:
                    sources[number] = reached
            if lost := old.numbers & retracted:
                self.followed(name, other, model.without(old, retracted), removed=lost)
            elif sources and set(sources.values()) <= model.versions.keys():
                hypothesis.assume(len(set(sources.values())) == 1)
                new = model.with_those_of(model.versions[max(sources.values())], set(sources), other)
                self.followed(name, other, new, added=sources)

    @rule(name=names, pointer=st.sampled_from([PROD, SIGNED]), pick=picks)
    def tag(self, name, pointer, pick):
        model = self.models[name]
        number = sorted(model.versions)[pick % len(model.versions)]
        move = self.store.tag(f"{name}@{number}", pointer[1:])
        assert (move.version, move.protected) == (number, pointer == SIGNED)
        assert bool(move.warnings) == bool(model.versions[number].numbers & model.retracted.keys())
        self.moved(name, pointer, model.versions[number])

    @rule(name=names)
    def export_or_import(self, name):
        model, path = self.models[name], self.folder / f"{name}.kb"
        if model.exported is None:
            self.store.export(name, path)
            model.exported = model.at(NAME)
            return
        live = {edit.number: edit.applied_to for p in reversed(POINTERS) for edit in model.at(p).edits}
        if model.exported.numbers <= live.keys() | model.retracted.keys():  # Any other would get a new number.
            self.store.import_(path)
            edits = tuple(edit._replace(applied_to=live.get(edit.number)) for edit in model.exported.edits)
            imported = replace(model.exported, edits=edits).without_words(self.banned(name, imported=True))
            self.moved(name, NAME, imported)
        model.exported = None

    def words(self):
        held = {word for model in self.models.values() for v in model.versions.values() for word in v.words_held()}
        return sorted(held.union(FILE_WORDS) - ANCHORS.keys())

    @rule(name=names, pick=picks)
    def log_answers(self, name, pick):
        """One word is asked with no key, under its own, and under somebody else's."""
        word = self.words()[pick % len(self.words())]
        for key in None, word, "other":
            cells, new_id = {"text": f"about {word}"}, LoggedAnswer.new_id()
            self.log.add([LoggedAnswer(new_id, time.time(), "log", name, 1, key, cells, "red", True, False, 1, 1)])
            self.logged[new_id] = name, word, key

    @rule(pick=picks, how=st.sampled_from([("phrase", None), ("phrase", None), ("phrase", "plain"), ("key", "keyed")]))
    def erase(self, pick, how):
        asked = sorted({word for _, word, _ in self.logged.values()})
        choices = self.words() + 3 * asked
        ban = Ban(how[0], word := choices[pick % len(choices)], how[1])
        if ban.kind == "key":
            result = self.store.erase(key=word, model=ban.model)
        else:
            result = self.store.erase(word.upper(), model=ban.model)
        if ban not in self.bans.values():
            self.last_ban += 1
            self.bans[self.last_ban] = ban
        assert [self.bans[number] for number in result.bans] == [ban]

        found_in = set()
        for name, model in self.models.items():
            holders = {number for number, version in model.versions.items() if word in version.words_held()}
            if holders and ban.model in (None, name):
                found_in.add(name)
                rebuilt = {e.parent: e.version for e in self.store.log(name) if e.version not in model.versions}
                assert rebuilt.keys() == holders & model.in_use()
                model.erase(word, holders, rebuilt)
        assert {each.model for each in result.found} == found_in
        if "keyed" in found_in:
            self.found_in_keyed.update(result.bans)

        def must_go(name, its_word, key):
            was_asked = ban.model in (None, name) and (ban.kind == "phrase" or key == word)
            was_found = name in found_in or (found_in and key is None) or ("keyed" in found_in and key == word)
            return its_word == word and (was_asked or was_found)

        gone = [id_ for id_, answer in self.logged.items() if must_go(*answer)]
        assert (result.logged_answers, self.log.find(gone)) == (len(gone), [])
        self.logged = {id_: answer for id_, answer in self.logged.items() if id_ not in gone}
        if ban.model is None:
            assert word.encode() not in self.bytes_of("answers.db*")

    @precondition(lambda self: self.bans)
    @rule(pick=picks)
    def lift(self, pick):
        number = list(self.bans)[pick % len(self.bans)]
        assert self.store.lift(number).kind == self.bans.pop(number).kind

    @rule(keep=st.sampled_from([None, 3]))
    def pack(self, keep):
        for ref in self.store.pack(keep=keep).deleted:
            name, _, number = ref.partition("@")
            del self.models[name].versions[int(number)]

    @invariant()
    def keeps_what_it_must_and_holds_nothing_that_it_must_not(self):
        with kbstore.open(self.folder / "kb.fs") as newcomer:
            for name, model in self.models.items():
                assert {entry.version for entry in newcomer.log(name)} == model.versions.keys()
                live = {}
                for pointer in POINTERS:
                    self.check_instances(newcomer.model(name + pointer), model.at(pointer).instances())
                    for number in model.at(pointer).numbers:
                        live.setdefault(number, []).append(name + pointer)
                listed = newcomer.corrections(name)
                assert {each.number: each.live for each in listed} == live
                assert {each.number for each in listed if each.retracted} == live.keys() & model.retracted.keys()
            assert [(ban.number, ban.model) for ban in newcomer.bans()] == [(n, b.model) for n, b in self.bans.items()]
        assert [answer.id for answer in self.log.find(list(self.logged))] == list(self.logged)
        stored, everywhere = self.bytes_of("kb.fs*"), [ban.word for ban in self.bans.values() if ban.model is None]
        assert [word for word in ("unstored", *everywhere) if word.encode() in stored] == []

    def bytes_of(self, pattern):
        return b"".join(path.read_bytes() for path in self.folder.glob(pattern))

    def check_instances(self, loaded, expected):
        found = []
        for each in loaded.query("instances"):
            source = "learn" if each.taught else "guess" if each.provisional else "data"
            found.append((each.values["text"].split()[1], (each.as_dict()["label"], source)))
        assert sorted(found) == sorted(
            (word, (self.given(label), source)) for word, (label, source) in expected.items()
        )
        for word, (label, source) in expected.items():
            if source == "learn":
                assert loaded.classify(f"about {word}").label == self.given(label)


class RememberingLabelSets(Remembering):
    """The same with several labels a row: each class comes with a second label, which all rows have."""

    def given(self, label):
        return sorted([label, "known"])

    def fit(self, name, labels, **options):
        self.learner = self.learner.replace("bin-pro", "igtree")
        return super().fit(name, labels, **options)


TestRemembering = Remembering.TestCase
TestRemembering.settings = hypothesis.settings(
    max_examples=25, stateful_step_count=25, derandomize=True, deadline=None, database=None
)
TestRememberingLabelSets = RememberingLabelSets.TestCase
TestRememberingLabelSets.settings = hypothesis.settings(TestRemembering.settings, max_examples=8)
