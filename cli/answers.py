"""Printing answers, a batch at a time and a column at a time, so that a million rows cost little."""

import sys
from collections.abc import Iterator
from typing import Any

from kbstore import Answers
from kbstore.learners.answering.answers import NO_ANSWER
from kbstore.learners.answering.decisions import class_number
from kbstore.learners.explanation import Explanation
from kbstore.learners.support.errors import shortened

from .output import WIDEST_CASE, as_json, csv_cell, csv_line, show, show_table

ROWS_AT_ONCE = 128
"""JSON records are made and written so many at a time, which is faster than one by one or all together."""


class Printer:
    """Prints JSON lines, or else a table on a terminal and CSV in a pipe. `why` names the class to explain."""

    def __init__(self, top: int | None, *, explain: bool, why: str | None, json: bool) -> None:
        self.top, self.explain, self.why, self.json = top, explain or why is not None, why, json
        self.rows = 0
        self._header: list[str] = []  # That of the CSV, which a newer version must not change.

    def write(self, answers: Answers) -> None:
        """Print the next batch."""
        if self.why is not None:
            class_number(answers.classes, self.why)  # A mistyped class is refused before a header is printed.
        if self.json:
            sys.stdout.writelines(self._json_blocks(answers))
        elif sys.stdout.isatty():
            self._show(answers)
        else:
            sys.stdout.writelines(self._csv_lines(answers))
        self.rows += len(answers)
        sys.stdout.flush()

    def _reason(self, answers: Answers, row: int) -> Explanation:
        return answers[row].explain(why=self.why, content=True)

    def _json_blocks(self, answers: Answers) -> Iterator[str]:
        for start in range(0, len(answers), ROWS_AT_ONCE):
            records = answers.as_dicts(self.top, slice(start, start + ROWS_AT_ONCE))
            if self.explain:
                for row, record in enumerate(records, start):
                    record["explanation"] = self._reason(answers, row).as_dict()
            yield "\n".join(map(as_json, records)) + "\n"

    def _csv_lines(self, answers: Answers) -> Iterator[str]:
        columns = answers.columns(self.top)
        if self.explain:
            reasons = (self._reason(answers, row) for row in range(len(answers)))
            columns["explanation"] = [f"{each.summary} {'; '.join(each.lines)}".strip() for each in reasons]
        if not self._header:
            self._header = list(columns)
            sys.stdout.write(csv_line(self._header))
        cells = [_csv_cells(columns.get(name) or [""] * len(answers)) for name in self._header]
        return (",".join(row) + "\n" for row in zip(*cells, strict=True))

    def _show(self, answers: Answers) -> None:
        records = answers.as_dicts(self.top)
        rows = [self._cells(answers, row, record) for row, record in enumerate(records)]
        if not self.explain:
            header = ["case", "label", "confidence", "then", *answers.extras.kept]
            header += [f"probability of {label}" for label in answers.extras.probability]
            header += ["unseen"] if answers.unseen else []
            show_table(header, [row[: len(header)] for row in rows], with_header=not self.rows)
            return
        for row, (record, (case, label, confidence, others, *_)) in enumerate(zip(records, rows, strict=True)):
            extras = [f"{name}={cell}" for name, cell in record.get("kept", {}).items()]
            extras += [f"probability of {name} {share:.2f}" for name, share in record.get("probabilities", {}).items()]
            reason = self._reason(answers, row)
            show(", ".join([f"{case}: {label} {confidence}" + (f" (then {others})" if others else ""), *extras]))
            show(f"  {reason.summary}", *(f"    {line}" for line in reason.lines))

    def _cells(self, answers: Answers, row: int, record: dict[str, Any]) -> list[str]:
        """Return an answer's cells in the terminal's table."""
        columns = answers.classifier.schema.kinds
        case = answers.cases.record(row)[next(iter(columns))] if len(columns) == 1 else f"row {self.rows + row + 1}"
        others = record["ranking"] if record["label"] is None else record["ranking"][1:]
        return [
            shortened(case, WIDEST_CASE),
            NO_ANSWER if record["label"] is None else record["label"],
            f"{record['confidence']:.2f}",
            ", ".join(f"{each['label']} {each['confidence']:.2f}" for each in others),
            *(shortened(cell, WIDEST_CASE) for cell in record.get("kept", {}).values()),
            *(f"{share:.2f}" for share in record.get("probabilities", {}).values()),
            "; ".join(f"{name}={shortened(cell, WIDEST_CASE)}" for name, cell in record.get("unseen", {}).items()),
        ]


def _csv_cells(values: list[Any]) -> list[str]:
    """Write a column of confidences or of texts. Most texts are one of a few labels, so each is quoted once."""
    if values and isinstance(values[0], float):
        return [f"{value:.4f}" for value in values]
    quoted = {value: csv_cell(value) for value in set(values)}
    return list(map(quoted.__getitem__, values))
