"""Defining and registering a learner of one's own, each time in a new process."""

import subprocess
import sys
import textwrap

import pytest
from support import EXAMPLES

import kbstore
from kbstore.learners.contract import Learner
from kbstore.learners.training.registry import LEARNERS

DEFINITION = """
import numpy as np
import kbstore
from kbstore.learners.contract import Learner, Stored

class Rule(Stored):
    def __init__(self, winner):
        self.winner = winner

@kbstore.register
class Fixed(Learner):
    name = "fixed"

    def fit(self, previous):
        self.rule = Rule(WINNER)

    def scores(self, cases):
        return np.eye(len(self.features.classes))[[self.rule.winner] * len(cases)]
"""


def run(*cells):
    script = "\n".join(map(textwrap.dedent, cells))
    done = subprocess.run([sys.executable, "-c", script, EXAMPLES / "tennis.csv"], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


def test_a_learner_may_be_defined_twice_and_a_class_may_be_named_rule():
    train = "import sys; store = kbstore.open(create=True); store.train({!r}, sys.argv[1], learner={!r})"
    first, second = (DEFINITION.replace("WINNER", winner) for winner in "01")
    run(first, train.format("a", "fixed"), second, train.format("b", "fixed"), train.format("c", "c45-rules"))
    answers = """
        import sys
        store = kbstore.open()
        store.export("b", "b.kb")
        store.import_("b.kb", name="d")
        for name in "abdc":
            print("/".join(sorted({answer.label for answer in store.model(name).classify_many(sys.argv[1])})))
        print(store.check().ok)
    """
    assert run(second, answers) == ["yes", "no", "no", "no/yes", "True"]


@pytest.mark.parametrize("taken", ["c45", "C45", "auto"])
def test_the_name_of_a_built_in_learner_is_refused(taken):
    before = dict(LEARNERS)
    with pytest.raises(kbstore.UsageError, match="learner of its own"):
        kbstore.register(type("Impostor", (Learner,), {"name": taken}))
    assert before == LEARNERS
