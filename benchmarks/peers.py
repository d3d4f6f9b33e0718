"""TiMBL and Weka, run on the same files as kb. They are Debian's `timbl` and `weka` packages."""

import csv
import re
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from .harness import data_file, process

WEKA_JAR = "/usr/share/java/weka.jar"
NUMERIC = {"adult", "letter"}
"""The tables whose columns of numbers are declared numeric to the peers."""


def frames(table: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The training and test rows of a table."""
    kind = None if table in NUMERIC else str
    train, test = (
        pd.read_csv(data_file(f"tables/{table}.{part}"), dtype=kind, keep_default_na=False)
        for part in ("train", "test")
    )
    return train, test


class Timbl(NamedTuple):
    accuracy: float
    cases_a_second: float
    """By TiMBL's own clock, which leaves out its training."""
    training_seconds: float
    """A process that trains and answers one row."""


def timbl(folder: Path, table: str, *options: str) -> Timbl:
    train, test = frames(table)
    for name, frame in {"train": train, "test": test, "one": test[:1]}.items():
        frame.to_csv(folder / name, header=False, index=False)
    command = ["timbl", "-f", folder / "train", "-o", folder / "out", *options, "-t"]
    output = process(*command, folder / "test", repeat=2).output
    right, rate = _found(r"overall accuracy:\s+([\d.]+)", output), _found(r"\(([\d.e+]+) p/s\)", output)
    return Timbl(100 * right, rate, process(*command, folder / "one", repeat=2).seconds)


class Weka(NamedTuple):
    accuracy: float
    size: float
    """Nodes or rules."""


def weka(folder: Path, table: str, classifier: str) -> Weka:
    """Train and test a `classifier`, such as `trees.J48` or `rules.PART`."""
    train, test = _arff_files(folder, table)
    output = process("java", "-cp", WEKA_JAR, f"weka.classifiers.{classifier}", "-t", train, "-T", test).output
    return Weka(
        _found(r"Correctly Classified Instances\s+\d+\s+([\d.]+)", output),
        _found(r"(?:Size of the tree|Number of Rules)\s*:\s*(\d+)", output),
    )


def weka_seconds(folder: Path, table: str, classifier: str) -> float:
    """The quickest of three trainings in one JVM, so that its compiler is warm. Starting and reading are left out.

    Weka's experimenter must test on something, so each training has all but a thousandth of the rows.
    """
    results = folder / "runs.csv"
    experiment = "weka.experiment.Experiment", "-r", "-L", 1, "-U", 3, "-T", _arff_files(folder, table)[0]
    listener = "-D", f"weka.experiment.CSVResultListener -O {results}"
    split = "-P", "weka.experiment.RandomSplitResultProducer", "--", "-P", 99.9
    learner = "-W", "weka.experiment.ClassifierSplitEvaluator", "--", "-W", f"weka.classifiers.{classifier}"
    process("java", "-cp", WEKA_JAR, *experiment, *listener, *split, *learner)
    return float(pd.read_csv(results, quotechar="'")["Elapsed_Time_training"].min())


def _arff_files(folder: Path, table: str) -> tuple[Path, Path]:
    train, test = frames(table)
    header = "@relation r\n"
    for number, (_, column) in enumerate(pd.concat([train, test]).items()):
        values = ",".join(f'"{value}"' for value in sorted(set(map(str, column)) - {"?"}))
        header += f"@attribute a{number} {'numeric' if column.dtype.kind in 'if' else '{' + values + '}'}\n"
    for name, frame in {"train.arff": train, "test.arff": test}.items():
        rows = frame.to_csv(header=False, index=False, quoting=csv.QUOTE_NONNUMERIC).replace('"?"', "?")
        (folder / name).write_text(header + "@data\n" + rows)
    return folder / "train.arff", folder / "test.arff"


def _found(pattern: str, output: str) -> float:
    return float(re.findall(pattern, output)[-1])
