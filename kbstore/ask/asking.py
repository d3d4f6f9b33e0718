"""The entry points behind `Model.ask` and `Model.evaluate_commands`, and the running of a command."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date, datetime
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from ..learners.answering.classifier import Classifier
from ..learners.support.errors import KBError, UsageError, counted, shortened
from ..learners.support.options import option
from ..learners.tables.table import Table
from .evaluation import CommandEvaluation, score
from .interface_file import parse_interface
from .interpreter import Interpreter, commands_of
from .lookups import Lookups
from .results import Asked

MAX_REPORTED = 5


def ask(
    classifier: Classifier,
    model: str,
    text: str,
    lookups: Lookups,
    *,
    execute: bool,
    choose: Mapping[str, object] | None,
    now: datetime | date | str | None,
    time_zone: str | None,
    max_rows: int | None,
    timeout: float | None,
) -> Asked:
    """Interpret a sentence with the version `model`, and run its command. `Model.ask` documents the arguments."""
    if max_rows is not None and (type(max_rows) is not int or max_rows < 0):
        raise UsageError(f"{option('max_rows')} takes a whole number, or 0 for no limit, not {max_rows!r}.")
    if timeout is not None and not timeout >= 0:
        raise UsageError(f"{option('timeout')} takes seconds, or 0 for no limit, not {timeout!r}.")
    interface, application = commands_of(classifier, model), lookups.application
    asked = None
    if (recent := lookups.recent_names(interface)) is not None:
        today = _today(now, time_zone or interface.time_zone)
        asked = Interpreter(classifier, model, recent, today).interpret(text, choose or {})
    if asked is None or asked.problems or asked.writes:  # Stale names are good only for a clear query.
        asked = _interpreter(classifier, model, lookups, now, time_zone).interpret(text, choose or {})
    if asked.command is None or asked.problems or (asked.writes and not execute):
        return asked
    statement = interface.commands[asked.command].statement
    try:
        fetched = application.run(
            statement, asked.parameters, write=asked.writes, max_rows=max_rows or None, timeout=timeout or None
        )
    except KBError as error:
        message = f"The command {asked.command} failed. {error}"
        if not asked.writes and ("read-only" in message or "readonly" in message):
            message += ". If it is meant to write, give it `writes: true` in the interface file."
        raise type(error)(message) from None
    return replace(
        asked,
        status="ran",
        columns=fetched.columns,
        rows=fetched.rows,
        changed=fetched.changed,
        truncated=fetched.truncated,
    )


def evaluate(
    classifier: Classifier,
    model: str,
    table: Table,
    lookups: Lookups,
    now: datetime | date | str | None,
    time_zone: str | None,
) -> CommandEvaluation:
    """Score the version `model` on a table of sentences. `Model.evaluate_commands` documents the arguments."""
    return score(_interpreter(classifier, model, lookups, now, time_zone), classifier.schema, table)


def _interpreter(
    classifier: Classifier, model: str, lookups: Lookups, now: datetime | date | str | None, time_zone: str | None
) -> Interpreter:
    """An interpreter with the database's current names, for which today is the date of `now` in `time_zone`."""
    today = _today(now, time_zone or commands_of(classifier, model).time_zone)
    return Interpreter(classifier, model, lookups.names(classifier.schema.interface), today)


def warnings_about_examples(classifier: Classifier, lookups: Lookups, first_id: int) -> list[str]:
    """A warning for each of the first few examples that cannot run, and one that lists the others' ids."""
    if not parse_interface(classifier.schema.interface or "").commands:
        return []
    found = list(_interpreter(classifier, "", lookups, None, None).unrunnable(first_id))
    found.sort(key=lambda pair: pair[0].id)
    warnings = [
        f"The example #{example.id}, {shortened(example.text, 80)!r}, cannot run. {problems[0]}"
        for example, problems in found[:MAX_REPORTED]
    ]
    if rest := [f"#{example.id}" for example, _ in found[MAX_REPORTED:]]:
        warnings.append(f"{counted(len(rest), 'more example')} cannot run: {shortened(', '.join(rest), 200)}")
    return warnings


def _today(now: datetime | date | str | None, time_zone: str | None) -> date:
    try:
        zone = ZoneInfo(time_zone) if time_zone else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise UsageError(f"There is no time zone {time_zone!r}. Name one such as Europe/Berlin or UTC.") from None
    if now is None:
        return datetime.now(zone).date()
    try:
        moment = now if isinstance(now, date) else datetime.fromisoformat(now)
    except (TypeError, ValueError):
        raise UsageError(f"{option('now')} takes a date or a time such as 2027-03-17T09:30Z, not {now!r}.") from None
    if not isinstance(moment, datetime):
        return moment
    return (moment.astimezone(zone) if zone and moment.tzinfo else moment).date()
