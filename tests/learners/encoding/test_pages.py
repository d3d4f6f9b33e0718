"""Numbers and ids come back from a page as they went in."""

import pickle

import numpy as np
import pytest

from kbstore.learners.columns.inference import infer
from kbstore.learners.encoding.dataset import Rows
from kbstore.learners.instances import InstanceBase, Page
from kbstore.learners.support.arrays import pack_numbers, unpack_numbers
from kbstore.learners.tables.column import Cells, NumberCells
from kbstore.learners.tables.table import Table
from kbstore.learners.tables.typed import canonical
from kbstore.learners.training.options import roles_from


def rows_of(numbers, **roles):
    columns = {f"x{n}": NumberCells(column) for n, column in enumerate(numbers.T)}
    table = Table({**columns, "class": Cells.filled("a", len(numbers))}, len(numbers))
    schema = infer(table, roles_from(**roles)).schema
    return Rows.of(schema, schema.align(table, labelled=True))


def test_packing_loses_nothing():
    rng = np.random.default_rng(0)
    for _ in range(500):
        numbers = (rng.normal(size=rng.integers(40)) * 10.0 ** rng.integers(-3, 12)).round(rng.integers(12))
        odd = rng.choice([np.nan, np.inf, -128, 127, 128, -(2**31), 2**31 - 1, 1e-300], rng.integers(3))
        numbers = np.concatenate([numbers, odd])
        assert np.array_equal(unpack_numbers(pack_numbers(numbers)), numbers, equal_nan=True)


@pytest.mark.parametrize(("decimals", "most"), [(17, 10), (6, 6)])
def test_a_fraction_takes_few_bytes(decimals, most):
    numbers = np.random.default_rng(0).normal(size=(1024, 8)).round(decimals)
    assert len(pickle.dumps(Page(rows_of(numbers)).__getstate__())) <= most * numbers.size


def test_pages_and_the_tail_join_as_numbers():
    numbers = np.random.default_rng(0).normal(size=(1030, 2))
    numbers[-3:, 0] = np.nan, np.inf, 1e22
    rows = rows_of(numbers)._replace(ids=np.random.default_rng(1).permutation(100_000)[:1030] + 1)
    base = InstanceBase("class", 1).added(rows)
    assert (len(base.pages), len(base.tail)) == (1, 6)
    assert np.array_equal(base.rows().table.columns["x0"].per_row, numbers[:, 0], equal_nan=True)
    assert base.rows().ids.tolist() == rows.ids.tolist()


def test_an_instance_shows_the_users_key():
    (instance,) = InstanceBase("class", 1).added(rows_of(np.array([[71.0, 2.5]]), key="x0")).tail
    assert (instance.key, instance.as_dict()["key"], str(instance)) == ("71", "71", "#1 [71] '2.5' -> a")


@pytest.mark.parametrize(
    "forged", [{"codes": np.ones((1, 200), np.uint8)}, {"numbers": {"x0": ("<f8", 0, b"")}}, {"names": ["class"]}]
)
def test_a_forged_page_is_refused(forged):
    page = Page(rows_of(np.arange(200.0)[:, None] / 2))
    page.validate()
    with pytest.raises(ValueError, match="expected"):
        page.replace(**forged).validate()


def test_a_cell_has_one_canonical_text():
    alike = [
        ["1037.5", "$1,037.50", "1.037,50 €"],
        ["true", "TRUE", "1", "1.0"],
        ["2021-03-25", "25.03.2021", "03/25/2021", "2021-03-25 00:00:00"],
        ["café au lait", "Cafe\u0301  au lait"],
        ["007"],
        ["7"],
    ]
    texts = [set(map(canonical, cells)) for cells in alike]
    assert list(map(len, texts)) == [1] * len(alike)
    assert len(set.union(*texts)) == len(alike)
