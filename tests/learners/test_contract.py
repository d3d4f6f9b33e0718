import pytest

from kbstore.checks import CHECKS
from kbstore.learners.training.registry import LEARNERS


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
@pytest.mark.parametrize("learner", LEARNERS)
def test_every_learner_keeps_the_contract(learner, check, tmp_path):
    check(tmp_path / "kb.fs", learner)
