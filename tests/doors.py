"""The command line and the API behind one interface, so that a test of input runs through both."""

import json
import logging
from pathlib import Path
from types import SimpleNamespace

import pytest

import kbstore


def write(name, content):
    """Write a file. In text, ` / ` separates lines."""
    Path(name).write_bytes(content if isinstance(content, bytes) else content.replace(" / ", "\n").encode())
    return name


class Api:
    def __init__(self, caplog):
        self.caplog = caplog
        caplog.set_level(logging.WARNING, "kbstore")

    def train(self, *files, learner="ib1", **options):
        self.caplog.clear()
        with kbstore.open(create=True) as store:
            change = store.train("m", list(map(Path, files)), learner=learner, fresh=True, **options)
        return SimpleNamespace(**change.as_dict(), said=self.caplog.text)

    def classify(self, file, **options):
        return [answer.as_dict(3) for answer in kbstore.open().model("m").classify_many(file, **options)]

    def ask(self, text=None, **cells):
        model = kbstore.open().model("m")
        return model.classify(cells or text).as_dict(3)

    def evaluate(self, file, **options):
        return kbstore.open().model("m").evaluate(file, **options).as_dict()

    def refusal(self, action, *arguments, **options):
        with pytest.raises(kbstore.KBError) as caught:
            getattr(self, action)(*arguments, **options)
        return str(caught.value)


class CommandLine:
    def __init__(self, kb):
        self.kb, self.status, self.done = kb, 0, None

    def _run(self, *arguments, **options):
        for name, value in options.items():
            if name == "header":
                arguments += ("--header" if value else "--no-header",)
            elif value is True:
                arguments += (f"--{name}",)
            else:
                for each in value if isinstance(value, list) else [value]:
                    arguments += ("--" + name.replace("_", "-"), each)
        self.done = self.kb(*arguments, "--json", status=self.status)
        return [json.loads(line) for line in self.done.stdout.splitlines()]

    def train(self, *files, learner="ib1", **options):
        (change,) = self._run("train", "m", *files, "--fresh", learner=learner, **options) or [{}]
        return SimpleNamespace(**change, said=self.done.stderr)

    def classify(self, file, **options):
        return self._run("classify", "m", input=file, **options)

    def ask(self, text=None, **cells):
        given = [f"{name}={value}" for name, value in cells.items()]
        return next(iter(self._run("classify", "m", *[text] * (text is not None), set=given)), None)

    def evaluate(self, file, **options):
        return next(iter(self._run("evaluate", "m", file, **options)), None)

    def refusal(self, action, *arguments, **options):
        self.status = _Failure()
        getattr(self, action)(*arguments, **options)
        self.status = 0
        return self.done.stderr.partition("Error: ")[2]


class _Failure:
    def __eq__(self, status):
        return status in (1, 2)

    __hash__ = None


def labels(answers):
    return [answer["label"] for answer in answers]


def columns(table):
    return {name: cells.tolist() for name, cells in table.columns.items()}
