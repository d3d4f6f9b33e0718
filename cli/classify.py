"""The classify command. It prints a batch at a time and a column at a time, so that a million rows cost little."""

import logging
import os
import sys
from collections.abc import Iterable, Iterator
from typing import Annotated, Any

import typer

import kbstore
from kbstore import Answer, Answers, UsageError
from kbstore.learners.answering.answers import NO_ANSWER
from kbstore.learners.answering.decisions import NO_INPUT, class_number
from kbstore.learners.explanation import Explanation
from kbstore.learners.support.errors import shortened
from kbstore.learners.tables.label_sets import label_text

from . import options as o
from .output import WIDEST_CASE, as_json, csv_cell, csv_line, show, show_table

app = typer.Typer()
log = logging.getLogger("kbstore.progress")
JSON_BLOCK_ROWS = 128
"""JSON records are made and written in blocks, which is faster than one by one or all together."""


@app.command()
def classify(
    ref: o.Ref,
    texts: Annotated[list[str] | None, typer.Argument(metavar="TEXT", help="Texts to classify.")] = None,
    cells: o.Set = None,
    source: Annotated[
        str | None, typer.Option("--input", metavar="FILE|-", help="A file of cases, or - for standard input.")
    ] = None,
    query: o.Query = None,
    top: Annotated[int, typer.Option(metavar="N", min=0, help="How many classes to list; 0 lists all.")] = 3,
    explain: Annotated[bool, typer.Option("--explain", help="Give the reason for each answer.")] = False,
    why: Annotated[str | None, typer.Option(metavar="LABEL", help="Explain this class, whatever the answer.")] = None,
    reasons: Annotated[
        int, typer.Option(metavar="N", min=0, help="Add the N terms that count most towards the answer, or --why.")
    ] = 0,
    keep: Annotated[
        list[str] | None, typer.Option(metavar="COL", help="Copy this column to the output, as the key is. Repeatable.")
    ] = None,
    probability: Annotated[
        list[str] | None, typer.Option(metavar="LABEL", help="Add a column with this class's confidence. Repeatable.")
    ] = None,
    min_confidence: o.MinConfidence = None,
    answer_log: Annotated[
        str | None,
        typer.Option("--log", metavar="PATH_OR_URL", help="Log the answers in this SQLite file or on PostgreSQL."),
    ] = None,
    log_days: Annotated[
        float | None,
        typer.Option(metavar="N", help="How long the log keeps answers from now on. A new one keeps 400 days."),
    ] = None,
    header: o.Header = None,
    encoding: o.Encoding = None,
    input_format: o.InputFormat = None,
    database: o.Database = None,
    store: o.Store = None,
    json: o.Json = False,
) -> None:
    """Rank the classes for each case: a table on a terminal, CSV in a pipe.

    Example: kb classify intents "turn the light off" --explain
    """
    sources = [given for given in (source, query, texts or cells) if given is not None]
    if len(sources) > 1:
        raise UsageError("Give either --input, or --query, or texts and --set.")
    if not sources and sys.stdin.isatty():
        raise UsageError("Give a text, cells with --set COL=VALUE, --input FILE or --query SQL.")
    with kbstore.open(store) as opened:
        model = opened.model(ref, database=database, log=answer_log, log_days=log_days)
        wanted: dict[str, Any] = {
            "min_confidence": min_confidence,
            "keep": keep or (),
            "probability": probability or (),
        }
        if reasons:
            wanted |= {"reasons": reasons, "why": why}
        batches: Iterable[Answers]
        if texts or cells:
            if path := next(filter(os.path.isfile, texts or ()), None):
                log.warning("%r is taken as a text. To classify the rows of that file, use --input.", path)
            given = o.pairs("--set", cells)
            cases = [model.case(text, given) for text in texts] if texts else [model.case(None, given)]
            batches = [model.classify_many(cases, **wanted)]
        else:
            reading = o.reading(header, encoding, input_format, database, query)
            batches = model.classify_stream(source or ("-" if query is None else None), **wanted, **reading)
        explain = explain or (why is not None and not reasons)
        printer = AnswerPrinter(top or None, explain=explain, why=why, json=json)
        for answers in batches:
            printer.write(answers)
            if len(answers) >= 1000 and not sys.stdout.isatty():
                log.info("Answered %s rows", f"{printer.rows:,}")


class AnswerPrinter:
    """Prints JSON lines, or else a table on a terminal and CSV in a pipe. `why` names the class to explain."""

    def __init__(self, top: int | None, *, explain: bool, why: str | None, json: bool) -> None:
        self.top, self.explain, self.why, self.json = top, explain, why, json
        self.rows = 0
        self._header: list[str] = []  # The first batch fixes the CSV columns, even if a newer version answers later.

    def write(self, answers: Answers) -> None:
        """Print the next batch."""
        if self.why is not None:
            class_number(answers.classes, self.why)  # A mistyped class is refused before a header is printed.
        if self.json:
            sys.stdout.writelines(self._json_blocks(answers))
        elif not sys.stdout.isatty():
            sys.stdout.writelines(self._csv_lines(answers))
        elif self.explain:
            self._show_with_reasons(answers)
        else:
            self._show_table(answers)
        if not self.json:
            self._warn_of_refusals(answers)
        self.rows += len(answers)
        sys.stdout.flush()

    def _warn_of_refusals(self, answers: Answers) -> None:
        """Give the reason for a batch's first misnamed record, since a table has no place for it."""
        if reasons := [reason for reason in answers.refused.values() if reason != NO_INPUT]:
            more = f" {len(reasons) - 1:,} more were refused; --json gives each reason." if len(reasons) > 1 else ""
            logging.getLogger("kbstore").warning("No answer. %s%s", reasons[0], more)

    def _reason(self, answers: Answers, row: int) -> Explanation:
        return answers[row].explain(why=self.why, content=True)

    def _json_blocks(self, answers: Answers) -> Iterator[str]:
        for start in range(0, len(answers), JSON_BLOCK_ROWS):
            records = answers.as_dicts(self.top, slice(start, start + JSON_BLOCK_ROWS))
            if self.explain:
                for row, record in enumerate(records, start):
                    record["explanation"] = self._reason(answers, row).as_dict()
            yield "\n".join(map(as_json, records)) + "\n"

    def _csv_lines(self, answers: Answers) -> Iterator[str]:
        columns = answers.columns(self.top)
        if answers.classifier.schema.multi_label:
            columns["label"] = list(map(label_text, columns["label"]))
        if self.explain:
            reasons = (self._reason(answers, row) for row in range(len(answers)))
            columns["explanation"] = [f"{each.summary} {'; '.join(each.lines)}".strip() for each in reasons]
        if not self._header:
            self._header = list(columns)
            sys.stdout.write(csv_line(self._header))
        cells = [_csv_cells(columns.get(name) or [""] * len(answers)) for name in self._header]
        return (",".join(row) + "\n" for row in zip(*cells, strict=True))

    def _show_table(self, answers: Answers) -> None:
        header = [
            "case",
            "label",
            "confidence",
            "each label" if answers.classifier.schema.multi_label else "then",
            *answers.extras.kept,
        ]
        header += [f"probability of {label}" for label in answers.extras.probability]
        if answers.points is not None:
            header.append("points")
        header += [f"reason {place + 1}" for place in range(answers.extras.reasons)]
        if answers.unseen:
            header.append("unseen")
        if answers.missing:
            header.append("missing")
        rows, columns = [], answers.columns() if answers.extras.reasons else {}
        for row, answer in enumerate(answers):
            cells = [self._case(answers, row), _label(answer), f"{answer.confidence:.2f}", self._runners_up(answer)]
            cells += [shortened(cell, WIDEST_CASE) for cell in answer.kept.values()]
            cells += [f"{answer.probability(label):.2f}" for label in answers.extras.probability]
            if answers.points is not None:
                cells.append("" if answer.points is None else str(answer.points))
            cells += [columns[f"reason_{place + 1}"][row] for place in range(answers.extras.reasons)]
            if answers.unseen:
                unseen = [f"{name}={shortened(cell, WIDEST_CASE)}" for name, cell in answer.unseen.items()]
                cells.append("; ".join(unseen))
            if answers.missing:
                cells.append(shortened("; ".join(answer.missing), WIDEST_CASE))
            rows.append(cells)
        show_table(header, rows, with_header=self.rows == 0)

    def _show_with_reasons(self, answers: Answers) -> None:
        for row, answer in enumerate(answers):
            heading = f"{self._case(answers, row)}: {_label(answer)} {answer.confidence:.2f}"
            if runners_up := self._runners_up(answer):
                heading += f" ({runners_up})" if answers.classifier.schema.multi_label else f" (then {runners_up})"
            extras = [f"{name}={cell}" for name, cell in answer.kept.items()]
            for label in answers.extras.probability:
                extras.append(f"probability of {label} {answer.probability(label):.2f}")
            extras += [f"reason {place}: {text}" for place, text in enumerate(answer.reasons, 1)]
            reason = self._reason(answers, row)
            show(", ".join([heading, *extras]), f"  {reason.summary}", *(f"    {line}" for line in reason.lines))

    def _case(self, answers: Answers, row: int) -> str:
        """Name a case by its cell if the model has one column, and otherwise by its row number."""
        first_column, *other_columns = answers.classifier.schema.kinds
        if other_columns:
            return f"row {self.rows + row + 1}"
        return shortened(answers.cases.record(row)[first_column], WIDEST_CASE)

    def _runners_up(self, answer: Answer) -> str:
        """List the top classes after the answer. Where the model abstains, the best class is among them."""
        ranking = answer.ranking[: self.top]
        labels = answer.label
        if isinstance(labels, list):  # The answer's confidence is that of the set, so list each label's.
            ranking = answer.ranking[: self.top and max(self.top, len(labels))]
        elif labels is not None:
            ranking = ranking[1:]
        return ", ".join(f"{label} {confidence:.2f}" for label, confidence in ranking)


def _label(answer: Answer) -> str:
    return label_text(answer.label, NO_ANSWER)


def _csv_cells(values: list[Any]) -> list[str]:
    """Write a column of confidences or of texts. Most texts are one of a few labels, so each is quoted once."""
    if values and isinstance(values[0], float):
        return [f"{value:.4f}" for value in values]
    quoted = {value: csv_cell(value) for value in set(values)}
    return list(map(quoted.__getitem__, values))
