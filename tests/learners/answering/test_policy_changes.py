"""Which calls of `policy` make a version, and the estimate that goes with it."""

import pytest
from made_tables import applicants

ROWS, _ = applicants(300, seed=1)
RULES = [{"when": {"home": "own"}, "then": "no"}]


def test_an_option_cannot_be_given_and_unset(store, kb):
    store.train("m", ROWS, learner="c45")
    assert "contradict" in kb("policy", "m", "--cost", "yes=2", "--unset", "cost", status=2).stderr
    assert len(store.log("m")) == 1


@pytest.mark.parametrize("options", [{"cost": {"yes": 2}}, {"rules": RULES}, {"precision": 0.6}])
def test_a_change_of_nothing_makes_no_version(store, options):
    store.train("m", ROWS, learner="c45")
    assert not store.policy("m", unset=list(options)).changed
    assert not store.policy("m", cost={"no": 1}).changed
    assert store.policy("m", **options).changed
    again = store.policy("m", **options)
    assert (again.changed, again.model) == (False, "m@2")


def test_the_estimate_follows_the_policy_through_a_training_and_back(store):
    plain = store.train("m", ROWS, learner="scorecard").estimate
    costly = store.policy("m", cost={"yes": 9}).estimate
    assert costly.accuracy < plain.accuracy - 0.05
    assert store.train("m", ROWS).estimate == costly
    assert store.policy("m", unset="cost").estimate == plain


def test_an_estimate_that_was_stored_before_the_policy_is_measured_again(store):
    plain = store.train("m", ROWS, learner="scorecard").estimate
    costly = store.policy("m", cost={"yes": 9}).estimate
    as_format_2_has_it = plain.replace(cost=None, precision=None, coverage=None, class_shares={})
    assert store.model("m").classifier.replace(stored_estimate=as_format_2_has_it).estimate == costly


def test_training_warns_of_a_class_that_the_policy_never_lets_through(store):
    assert store.train("m", ROWS, learner="scorecard").warnings == []
    store.policy("m", cost={"yes": 1e6})
    assert "never answers 'no'" in " ".join(store.train("m", ROWS).warnings)
