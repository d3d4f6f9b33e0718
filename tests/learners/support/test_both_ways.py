"""A kernel that may run uncompiled gives the same bits as when it is compiled."""

import copy
import random
from unittest.mock import patch

import numpy as np
import pytest

from kbstore.learners import analogy
from kbstore.learners.support.jit import Kernel
from kbstore.learners.training.registry import LEARNERS
from kbstore.warming import exercise

CALLS_A_KERNEL = 12


def arrays_in(value):
    if isinstance(value, tuple | list):
        return [array for item in value for array in arrays_in(item)]
    return [] if value is None else [np.asarray(value)]


def same(this, that):
    return np.asarray((this == that) | ((this != this) & (that != that)))


def uncompiled(kernel, arguments, filler):
    """Every array after a run on copies. `filler` stands for `np.empty`, so two runs show what was never written."""
    copies = copy.deepcopy(arguments)
    with np.errstate(all="ignore"), patch.object(np, "empty", filler):
        return arrays_in([kernel.uncompiled(*copies), copies])


@pytest.fixture
def agreement(monkeypatch):
    """Runs a sample of the calls both ways on copies. Gives each compared kernel, with whether it always agreed."""
    agrees, calls, dice = {}, {}, random.Random(0)

    def both_ways(kernel, *arguments):
        calls[kernel] = calls.get(kernel, 0) + 1
        if kernel.work is None or dice.randrange(calls[kernel]) > CALLS_A_KERNEL or kernel.work(*arguments) > 300_000:
            return kernel.compiled(*arguments)
        zeros, ones = uncompiled(kernel, arguments, np.zeros), uncompiled(kernel, arguments, np.ones)
        result = kernel.compiled(*arguments)
        name = f"{kernel.__module__}.{kernel.__name__}"
        agrees.setdefault(name, True)
        for this, again, that in zip(zeros, ones, arrays_in([result, arguments]), strict=True):
            written = same(this, again)
            if this.shape != that.shape or not same(this, that)[written].all():
                agrees[name] = False
        return result

    monkeypatch.setattr(Kernel, "__call__", both_ways)
    monkeypatch.setenv("KB_THREADS", "1")
    return agrees


@pytest.mark.slow
@pytest.mark.parametrize("learner", [name for name, kind in LEARNERS.items() if kind not in analogy.LEARNERS])
def test_a_learners_kernels_agree(learner, agreement):
    """The analogy kernels are always compiled."""
    exercise([learner])
    assert agreement, "No kernel was compared."
    assert [name for name, agrees in agreement.items() if not agrees] == []
