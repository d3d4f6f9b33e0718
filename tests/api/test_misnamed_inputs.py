"""What kb suggests when it is given the wrong file, or a file in the wrong way."""

import pandas as pd
import pytest

import kbstore

PAYMENTS = pd.DataFrame({"pay_1": range(40), "pay_2": [0, 1] * 20, "class": ["a"] * 20 + ["b"] * 20})


def test_another_trained_column_is_not_suggested_for_an_absent_one(store):
    store.train("m", PAYMENTS, learner="c45")
    with pytest.raises(kbstore.InputError, match=r"column 'pay_1'\. It has 'pay_2', 'class'"):
        store.model("m").evaluate(PAYMENTS.drop(columns="pay_1"))
    with pytest.raises(kbstore.InputError, match=r"Is it 'pay_01'\?"):
        store.model("m").evaluate(PAYMENTS.rename(columns={"pay_1": "pay_01"}))


def test_a_file_that_is_given_as_a_text_gets_a_hint(store, kb):
    store.train("m", PAYMENTS, learner="c45")
    PAYMENTS.to_csv("new.csv", index=False)
    assert "use --input" in kb("classify", "m", "new.csv", status=1).stderr
