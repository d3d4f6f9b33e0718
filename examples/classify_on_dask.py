"""Classify CSV files on a Dask cluster: python classify_on_dask.py SCHEDULER REF 'in/*.csv' 'out/*.csv'"""

import sys

import dask.dataframe as dd
import pandas as pd
from dask.distributed import Client

import kbstore


def answer(rows: pd.DataFrame, model: kbstore.Model) -> pd.DataFrame:
    answers = model.classify_many(rows)
    columns = {"answer": answers.labels, "confidence": answers.confidences.max(axis=1), "model": answers.model}
    return pd.DataFrame(columns, index=rows.index).astype({"answer": object, "model": object})


def classify(client: Client, model: kbstore.Model, rows: dd.DataFrame) -> dd.DataFrame:
    """Each worker gets one copy of the version that is current now, and needs no access to the store."""
    copies = client.scatter(model.pinned(), broadcast=True, hash=False)
    return rows.map_partitions(answer, copies, meta={"answer": object, "confidence": float, "model": object})


if __name__ == "__main__":
    scheduler, ref, source, target = sys.argv[1:]
    with kbstore.open() as store, Client(scheduler) as client:
        # As text, so that pandas does not turn the code 007 into 7, or the region NA into a missing value.
        rows = dd.read_csv(source, dtype=str, keep_default_na=False)
        classify(client, store.model(ref), rows).to_csv(target, index=False)
