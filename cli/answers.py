"""Printing answers, a batch at a time and a column at a time, so that a million rows cost little."""

import sys
from collections.abc import Iterator

import numpy as np

from kbstore import Answers
from kbstore.learners.encoding.features import UNSEEN
from kbstore.learners.support.errors import shortened
from kbstore.reports.charts import NO_ANSWER

from .output import WIDEST_CASE, as_json, cell, show, show_table


class Printer:
    def __init__(self, top: int | None, *, explain: bool, json: bool) -> None:
        self.top, self.explain, self.json = top, explain, json
        self.rows = 0
        self._width: int | None = None  # The ranks in the CSV header, which a newer version must not change.

    def write(self, answers: Answers) -> None:
        ranks = answers.ranks(self._width or self.top)
        confidences = np.take_along_axis(answers.confidences, ranks, axis=1)
        unseen = {
            row: answers[row].unseen for row in np.flatnonzero((answers.cases.codes == UNSEEN).any(axis=1)).tolist()
        }
        batch = _Batch(answers, ranks.T.tolist(), confidences.T.tolist(), unseen)
        if self.json:
            sys.stdout.writelines(batch.json_lines(explain=self.explain))
        elif sys.stdout.isatty():
            batch.show(self.rows, explain=self.explain)
        else:
            if self._width is None:
                self._width = len(batch.ranks)
                runners = "".join(f",label_{n},confidence_{n}" for n in range(2, self._width + 1))
                print(f"label,confidence{runners},model,unseen" + ",explanation" * self.explain)
            sys.stdout.writelines(batch.csv_lines(self._width, explain=self.explain))
        self.rows += len(answers)
        sys.stdout.flush()


class _Batch:
    def __init__(
        self,
        answers: Answers,
        ranks: list[list[int]],
        confidences: list[list[float]],
        unseen: dict[int, dict[str, str]],
    ) -> None:
        self.answers, self.ranks, self.confidences, self.unseen = answers, ranks, confidences, unseen
        self.firsts: list[int] = np.where(answers.abstained, -1, answers.best).tolist()

    def json_lines(self, *, explain: bool) -> Iterator[str]:
        names, model = [*map(as_json, self.answers.classes), "null"], as_json(self.answers.model)
        places = [
            [f'{{"label": {names[c]}, "confidence": {p!r}}}' for c, p in zip(classes, shares, strict=True)]
            for classes, shares in zip(self.ranks, self.confidences, strict=True)
        ]
        for row, (first, share, *ranking) in enumerate(zip(self.firsts, self.confidences[0], *places, strict=True)):
            more = f', "unseen": {as_json(self.unseen[row])}' if row in self.unseen else ""
            if explain:
                more += f', "explanation": {as_json(self.answers[row].explain().as_dict())}'
            head = f'"label": {names[first]}, "confidence": {share!r}'
            yield f'{{{head}, "ranking": [{", ".join(ranking)}], "model": {model}{more}}}\n'

    def csv_lines(self, width: int, *, explain: bool) -> Iterator[str]:
        names, count = [*map(_quoted, self.answers.classes), ""], len(self.firsts)
        columns = [
            [f"{names[c]},{p:.4f}" for c, p in zip(classes, shares, strict=True)]
            for classes, shares in zip([self.firsts, *self.ranks[1:]], self.confidences, strict=True)
        ]
        columns += [[","] * count] * (width - len(columns))
        flags = [""] * count
        for row, cells in self.unseen.items():
            flags[row] = _quoted(_listed(cells))
        columns += [[_quoted(self.answers.model)] * count, flags]
        if explain:
            reasons = (answer.explain() for answer in self.answers)
            columns.append([_quoted(f"{reason.summary} {'; '.join(reason.lines)}".strip()) for reason in reasons])
        return (",".join(cells) + "\n" for cells in zip(*columns, strict=True))

    def show(self, before: int, *, explain: bool) -> None:
        rows = [self._row(before, row) for row in range(len(self.firsts))]
        header = ["case", "label", "confidence", "then", "unseen"][: 5 if self.unseen else 4]
        if not explain:
            show_table(header, [row[: len(header)] for row in rows], with_header=not before)
            return
        for answer, (case, label, confidence, others, _) in zip(self.answers, rows, strict=True):
            reason = answer.explain()
            show(f"{case}: {label} {confidence}" + f" (then {others})" * bool(others), f"  {reason.summary}")
            show(*(f"    {line}" for line in reason.lines))

    def _row(self, before: int, row: int) -> list[str]:
        answers, names = self.answers, [*self.answers.classes, NO_ANSWER]
        columns = answers.classifier.schema.kinds
        case = answers.cases.record(row)[next(iter(columns))] if len(columns) == 1 else f"row {before + row + 1}"
        ranked = [(names[c[row]], p[row]) for c, p in zip(self.ranks, self.confidences, strict=True)]
        others = ", ".join(f"{name} {share:.2f}" for name, share in ranked[self.firsts[row] >= 0 :])
        case = shortened(case, WIDEST_CASE)
        return [case, names[self.firsts[row]], f"{ranked[0][1]:.2f}", others, _listed(self.unseen.get(row, {}))]


def _listed(cells: dict[str, str]) -> str:
    return "; ".join(f"{name}={value}" for name, value in cells.items())


def _quoted(text: str) -> str:
    text = cell(text)
    return '"' + text.replace('"', '""') + '"' if any(mark in text for mark in ',;"') else text
