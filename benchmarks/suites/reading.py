"""Reading: a million rows beside pandas and scikit-learn, each format beside its usual reader, and growth with size."""

import json
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import yaml
from scipy.io import arff
from sklearn.datasets import dump_svmlight_file, load_svmlight_file
from sklearn.preprocessing import OneHotEncoder

import kbstore
from kbstore.learners.columns.inference import infer
from kbstore.learners.columns.roles import Roles
from kbstore.learners.encoding.cases import Cases
from kbstore.learners.encoding.features import Features
from kbstore.readers import read

from ..harness import Row, data_file, process, seconds, threads

WITHIN_FIVE_TIMES = 0.2


def run(folder: Path) -> Iterator[Row]:
    table = pd.read_csv(data_file("tables/connect-4.train"))
    with threads(1), pd.option_context("mode.max_threads", 1):
        yield from _large(folder, table)
        yield from _fractions(folder)
        yield from _formats(folder, table)
        yield from _in_memory(table)


def _encode(path: Path) -> Cases:
    table = read(path)
    schema = infer(table, Roles()).schema
    table = schema.align(table, labelled=True)
    return Cases.encode(Features(schema, table), table)


def _large(folder: Path, table: pd.DataFrame) -> Iterator[Row]:
    usual, large = folder / "usual.csv", folder / "large.csv"
    header, body = table.sample(100_000, replace=True, random_state=0).to_csv(index=False).split("\n", 1)
    usual.write_text(f"{header}\n{body}")
    large.write_text(f"{header}\n{body * 10}")
    ours = seconds(partial(_encode, large), 2)
    theirs = seconds(lambda: OneHotEncoder().fit_transform(pd.read_csv(large).drop(columns="class")), 1)
    yield Row("Read and encode a CSV of 1,000,000 rows", "s", ours, "pandas and OneHotEncoder", theirs, 2)
    yield Row("Time for ten times the rows", "×", ours / seconds(partial(_encode, usual)), goal=13)
    script = "import sys; from kbstore.readers import read; read(sys.argv[1])"
    peaks = [process(sys.executable, "-c", script, path).megabytes for path in (usual, large)]
    yield Row("Memory to read 1,000,000 rows", "MB", peaks[1])
    yield Row("Memory for ten times the rows", "×", peaks[1] / peaks[0], goal=10)


def _fractions(folder: Path) -> Iterator[Row]:
    numbers = np.random.default_rng(0).normal(size=(100_000, 10))
    for name, decimals, goal in ("6 decimals", 6, 1), ("17 digits", 20, None):
        path, store = folder / f"fractions-{decimals}.csv", folder / f"fractions-{decimals}.fs"
        frame = pd.DataFrame(numbers.round(decimals)).add_prefix("x")
        frame.assign(label=np.where(numbers[:, 0] > 0, "a", "b")).to_csv(path, index=False)
        ours, theirs = seconds(partial(read, path), 9), seconds(partial(pd.read_csv, path), 9)
        yield Row(f"Read a CSV of distinct fractions, {name}", "s", ours, "pandas", theirs, goal)
        with pd.option_context("mode.max_threads", 2):
            theirs = seconds(partial(pd.read_csv, path), 9)
        yield Row(f"Read a CSV of distinct fractions, {name}", "s", ours, "pandas on two threads", theirs)
        with kbstore.open(store, create=True) as opened:
            opened.train("fractions", path, learner="c45")
        yield Row(f"Store them, {name}", "bytes a cell", store.stat().st_size / numbers.size, goal=10)


def _formats(folder: Path, table: pd.DataFrame) -> Iterator[Row]:
    def race(name: str, file: str, peer: str, theirs: Callable[[Path], object], **reading: bool) -> Row:
        path = folder / file
        ours = seconds(partial(read, path, **reading))
        return Row(f"Read {name}", "s", ours, peer, seconds(partial(theirs, path), 2), WITHIN_FIVE_TIMES)

    adult = pd.read_csv(data_file("tables/adult.train"))
    texts = pd.read_csv(data_file("intents/clinc150.train"))
    adult.to_csv(folder / "adult.csv", index=False)
    yield race("CSV (adult)", "adult.csv", "pandas", pd.read_csv)
    texts.to_csv(folder / "texts.csv", index=False)
    yield race("CSV (CLINC150)", "texts.csv", "pandas", pd.read_csv)
    adult.to_json(folder / "adult.jsonl", orient="records", lines=True)
    yield race("JSON Lines", "adult.jsonl", "pandas", partial(pd.read_json, lines=True))
    adult.to_json(folder / "adult.json", orient="records")
    yield race("JSON", "adult.json", "json", lambda path: json.loads(path.read_text()))
    adult.to_parquet(folder / "adult.parquet")
    yield race("Parquet", "adult.parquet", "pandas", partial(pd.read_parquet, use_threads=False))
    adult[:5000].to_excel(folder / "adult.xlsx", index=False)
    yield race("xlsx", "adult.xlsx", "pandas with openpyxl", pd.read_excel)

    rows = table.to_csv(index=False, header=False)
    values = {name: ",".join(sorted(set(table[name]))) for name in table}
    attributes = "".join(f"@attribute {name} {{{listed}}}\n" for name, listed in values.items())
    (folder / "board.arff").write_text(f"@relation board\n{attributes}@data\n{rows}")
    yield race("ARFF", "board.arff", "scipy", arff.loadarff)
    classes = values.pop("class")
    (folder / "board.names").write_text(
        f"{classes}.\n" + "".join(f"{name}: {each}.\n" for name, each in values.items())
    )
    (folder / "board.data").write_text(rows)
    yield race("C4.5", "board.data", "pandas", partial(pd.read_csv, header=None))
    (folder / "board.train").write_text(rows.replace(",", " "))
    by_spaces = partial(pd.read_csv, header=None, sep=r"\s+")
    yield race("TiMBL's columns", "board.train", "pandas", by_spaces, header=False)

    labels = pd.factorize(adult["class"])[0]
    bits = OneHotEncoder(sparse_output=False).fit_transform(adult.select_dtypes(exclude="number"))
    dump_svmlight_file(bits, labels, str(folder / "bits.svm"))
    yield race("LIBSVM, binary", "bits.svm", "scikit-learn", load_svmlight_file)
    dump_svmlight_file(adult.select_dtypes("number") / 7, labels, str(folder / "real.svm"))
    yield race("LIBSVM, real", "real.svm", "scikit-learn", load_svmlight_file)

    (folder / "texts.fasttext").write_text("".join("__label__" + texts["class"] + " " + texts["text"] + "\n"))
    yield race("fastText", "texts.fasttext", "str.split", lambda p: [s.split() for s in p.read_text().splitlines()])
    intents = [
        f"- intent: {name}\n  examples: |\n" + "".join("    - " + group["text"] + "\n")
        for name, group in texts.groupby("class")
    ]
    (folder / "nlu.yml").write_text("nlu:\n" + "".join(intents))
    yield race("Rasa", "nlu.yml", "PyYAML", lambda path: yaml.safe_load(path.read_text()))


def _in_memory(table: pd.DataFrame) -> Iterator[Row]:
    schema = infer(read(table), Roles()).schema
    for name, data in ("a pandas frame", table), ("a list of dicts", table.to_dict("records")):
        yield Row(f"Take in {name}, 43 columns", "rows/s", len(table) / seconds(partial(read, data, schema)))
    texts = pd.read_csv(data_file("intents/clinc150.train"))
    schema, strings = infer(read(texts), Roles()).schema, texts["text"].tolist()
    yield Row("Take in a list of strings", "rows/s", len(strings) / seconds(partial(read, strings, schema)))
