"""A kernel that may run uncompiled gives the same bits as when it is compiled."""

import copy
import random

import numpy as np
import pytest

from kbstore.learners.support.jit import Kernel
from kbstore.learners.training.registry import LEARNERS
from kbstore.warming import exercise

CALLS_A_KERNEL = 12


def arrays_in(value):
    if isinstance(value, tuple | list):
        return [array for item in value for array in arrays_in(item)]
    return [] if value is None else [np.asarray(value)]


@pytest.fixture
def differing(monkeypatch):
    """Runs a sample of the calls both ways on copies, and gathers the kernels whose results or arguments differ."""
    found, calls, dice = set(), {}, random.Random(0)

    def both_ways(kernel, *arguments):
        calls[kernel] = calls.get(kernel, 0) + 1
        if kernel.work is None or dice.randrange(calls[kernel]) > CALLS_A_KERNEL or kernel.work(*arguments) > 300_000:
            return kernel.compiled(*arguments)
        copies = copy.deepcopy(arguments)
        with np.errstate(all="ignore"):
            plain = kernel.uncompiled(*copies)
        result = kernel.compiled(*arguments)
        for this, that in zip(arrays_in([plain, copies]), arrays_in([result, arguments]), strict=True):
            if not np.array_equal(this, that, equal_nan=True):
                found.add(f"{kernel.__module__}.{kernel.__name__}")
        return result

    monkeypatch.setattr(Kernel, "__call__", both_ways)
    monkeypatch.setenv("KB_THREADS", "1")
    return found


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_learners_kernels_agree(learner, differing):
    exercise([learner])
    assert not differing
