import csv
import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest
from support import EXAMPLES

from kbstore.checks import examples

distributed = pytest.importorskip("dask.distributed")
pd = pytest.importorskip("pandas")
dd = pytest.importorskip("dask.dataframe")
RECIPE = EXAMPLES / "classify_on_dask.py"
ROWS = examples(400, seed=8)


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": str(tmp_path_factory.mktemp("dask"))}
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        cluster.get_client() as made,
    ):
        yield made


def test_each_worker_answers_as_one_process_does_without_the_store(client, store):
    store.train("m", examples(80, seed=7), learner="svm-pro")
    model = store.model("m").pinned()
    expected = [answer.as_dict() for answer in model.classify_many(ROWS)]
    Path("kb.fs").unlink()

    found = client.run(lambda: (os.getpid(), [answer.as_dict() for answer in model.classify_many(ROWS)])).values()
    assert len({os.getpid(), *(pid for pid, _ in found)}) == 3
    assert [answers for _, answers in found] == [expected, expected]


@pytest.mark.slow
def test_a_batch_keeps_its_version_while_the_name_moves(client, store):
    store.train("m", examples(80, seed=7), learner="svm-pro")
    expected = store.model("m").classify_many(ROWS)
    rows = dd.from_pandas(pd.DataFrame(ROWS).astype(str), npartitions=6)
    planned = runpy.run_path(str(RECIPE))["classify"](client, store.model("m"), rows)
    store.learn("m", [ROWS[0] | {"class": "black"}])

    found = planned.compute()
    assert found["answer"].tolist() == expected.labels
    assert found["confidence"].tolist() == [answer.confidence for answer in expected]
    assert set(found["model"]) == {"m@1"}


@pytest.mark.slow
def test_the_recipe_runs_from_files_to_files(client, store):
    store.train("m", examples(80, seed=7), learner="svm-pro")
    for part in range(2):
        pd.DataFrame(ROWS[200 * part : 200 * part + 200]).to_csv(f"in{part}.csv", index=False)
    files = [Path(name).resolve() for name in ("in*.csv", "out*.csv")]
    subprocess.run([sys.executable, RECIPE, client.scheduler.address, "m", *files], check=True, timeout=300)

    found = [row for part in range(2) for row in csv.DictReader(Path(f"out{part}.csv").read_text().splitlines())]
    assert [row["answer"] for row in found] == store.model("m").classify_many(ROWS).labels
