"""Any mix of commands, against a simple model of what must be remembered and what must be gone from the file."""

import shutil
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path

import pytest

hypothesis = pytest.importorskip("hypothesis")

from hypothesis import strategies as st  # noqa: E402
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule  # noqa: E402

import kbstore  # noqa: E402

CLASSES = ["red", "green", "blue"]
FILE_WORDS = [f"filed{letter}" for letter in "abcdefgh"]
ANCHORS = {"anchora": "fixed", "anchorb": "fixed"}
picks = st.integers(0, 1000)


@dataclass(frozen=True)
class Expected:
    """A version: the class of each word, which words were taught, and what to do to the rows of a later file."""

    labels: dict
    taught: frozenset = frozenset()
    edits: tuple = ()

    def edited(self, kind, subject, label=None):
        """`kind` is `word` or `class`, and no label forgets."""
        moved = {w: label if subject == (w if kind == "word" else c) else c for w, c in self.labels.items()}
        return Expected({w: c for w, c in moved.items() if c}, self.taught, (*self.edits, (kind, subject, label)))

    def without(self, words):
        return replace(self, labels={w: c for w, c in self.labels.items() if w not in words})


@dataclass
class World:
    versions: dict = field(default_factory=dict)
    erased: set = field(default_factory=set)
    exported: Expected | None = None
    lessons: int = 0


class Remembering(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.world = Path(tempfile.mkdtemp()), World()
        self.store = kbstore.open(self.folder / "kb.fs", create=True)

    def teardown(self):
        self.store.close()
        shutil.rmtree(self.folder)

    def at(self, ref):
        return self.world.versions[self.store.info(ref).version]

    def made(self, ref, expected):
        self.world.versions[self.store.info(ref).version] = expected

    def words(self, expected):
        return sorted(expected.labels.keys() - ANCHORS.keys())

    def id_of(self, word):
        return next(self.store.model("m").query("instances", feature=word)).id

    def rows(self, labels):
        return [{"text": f"about {word}", "email": "unstored@example.org", "class": c} for word, c in labels.items()]

    @initialize(learner=st.sampled_from(["bin-pro", "svm-pro"]))
    def begin(self, learner):
        labels = ANCHORS | {word: CLASSES[n % 3] for n, word in enumerate(FILE_WORDS)}
        self.learner = learner
        self.store.train("m", self.rows(labels), learner=learner, ignore="email")
        self.store.tag("m", "prod")
        self.made("m", Expected(labels))

    @rule(
        classes=st.lists(st.sampled_from(CLASSES), min_size=8, max_size=8), fresh=st.sampled_from([False] * 4 + [True])
    )
    def train(self, classes, fresh):
        old, labels = self.at("m"), ANCHORS | dict(zip(FILE_WORDS, classes, strict=True))
        self.store.train("m", self.rows(labels), fresh=fresh, learner=self.learner)
        new = Expected(labels).without(self.world.erased)
        if not fresh:
            for edit in old.edits:
                new = new.edited(*edit)
            lessons = {word: label for word, label in old.labels.items() if word in old.taught}
            new = Expected(new.labels | lessons, old.taught, old.edits)
        self.made("m", new)

    @rule(ref=st.sampled_from(["m", "m@prod"]), label=st.sampled_from(["red", "taught"]))
    def learn(self, ref, label):
        self.world.lessons += 1
        word, live, current = f"lesson{self.world.lessons}x", self.at(ref), self.at("m")
        self.store.learn(ref, self.rows({word: label}))
        self.made(ref, replace(live, labels=live.labels | {word: label}, taught=live.taught | {word}))
        for edit in current.edits:
            if edit[:2] == ("class", label) and edit not in live.edits:
                label = edit[2]
        self.made("m", replace(current, labels=current.labels | {word: label}, taught=current.taught | {word}))

    @precondition(lambda self: self.words(self.at("m")))
    @rule(pick=picks, label=st.sampled_from([None, "moved"]))
    def forget_or_relabel(self, pick, label):
        old = self.at("m")
        word = self.words(old)[pick % len(self.words(old))]
        if label is None:
            self.store.forget("m", self.id_of(word))
        elif old.labels[word] != label:
            self.store.relabel("m", self.id_of(word), to=label)
        else:
            return
        self.made("m", old.edited("word", word, label))

    @rule(name=st.sampled_from(CLASSES))
    def rename(self, name):
        old = self.at("m")
        if name in old.labels.values():
            label = f"renamed {len(self.store.moves('m'))}"
            self.store.relabel("m", label=name, to=label)
            self.made("m", old.edited("class", name, label))

    @rule(pick=picks)
    def erase(self, pick):
        versions = self.world.versions
        held = sorted({word for expected in versions.values() for word in self.words(expected)})
        if held:
            word, before = held[pick % len(held)], {ref: self.at(ref) for ref in ("m", "m@prod")}
            self.store.erase(word.upper())
            self.world.erased.add(word)
            self.world.versions = {number: each for number, each in versions.items() if word not in each.labels}
            for ref, expected in before.items():
                self.made(ref, expected.without({word}))

    @rule(ref=st.sampled_from(["m", "m@prod"]), pick=picks, by_tag=st.booleans())
    def tag_or_roll_back(self, ref, pick, by_tag):
        number = sorted(self.world.versions)[pick % len(self.world.versions)]
        move = self.store.tag(f"m@{number}", "prod") if by_tag else self.store.rollback(ref, to=number)
        assert move.version == number

    @rule()
    def export(self):
        self.store.export("m", self.folder / "m.kb")
        self.world.exported = self.at("m")

    @precondition(lambda self: self.world.exported)
    @rule()
    def import_(self):
        self.store.import_(self.folder / "m.kb")
        self.made("m", self.world.exported.without(self.world.erased))

    @rule(keep=st.sampled_from([None, 2]))
    def pack(self, keep):
        for ref in self.store.pack(keep=keep).deleted:
            del self.world.versions[int(ref.partition("@")[2])]

    @invariant()
    def remembers_what_it_must_and_holds_nothing_that_it_must_not(self):
        with kbstore.open(self.folder / "kb.fs") as newcomer:
            assert {entry.version for entry in newcomer.log("m")} == self.world.versions.keys()
            for ref in ("m", "m@prod"):
                model, expected = newcomer.model(ref), self.at(ref)
                found = [(each.values["text"].split()[1], each.label) for each in model.query("instances")]
                assert sorted(found) == sorted(expected.labels.items())
                for word in expected.taught & expected.labels.keys():
                    assert model.classify(f"about {word}").label == expected.labels[word]
        stored = b"".join(path.read_bytes() for path in self.folder.glob("kb.fs*"))
        assert [word for word in ("unstored", *self.world.erased) if word.encode() in stored] == []


TestRemembering = Remembering.TestCase
TestRemembering.settings = hypothesis.settings(
    max_examples=25, stateful_step_count=20, derandomize=True, deadline=None, database=None
)
