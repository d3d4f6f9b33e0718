"""The options of a training, each declared once.

`kb train`, `kb compare`, `Store.train`, `kbstore.compare`, `KBClassifier` and the recipe all get them from here.
"""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal, TypedDict, get_type_hints

from ..columns.column import Column
from ..columns.roles import Roles
from ..support.errors import UsageError, suggest
from ..support.options import option
from ..tables.dates import ANY_ORDER, DATE_ORDERS
from ..tables.values import spell, spell_all

Names = str | Iterable[str] | None
"""One name, or several."""
ColumnValues = str | Iterable[str] | Mapping[str, str | Iterable[Any] | None] | None
"""Columns, each with a value: as `COL=VALUE`, or in a dict, where a list stands for values with commas."""
FilePath = str | os.PathLike[str] | None


@dataclass(frozen=True)
class Option:
    """The declaration of a training option."""

    takes: Literal["column", "columns", "column values", "name", "names", "parameters", "path", "data", "flag"]
    """What its value is. The first three go into the `Column.options` of each column that they name.

    A `path` is made absolute, so that a later training finds it. `data` is anything that the readers take.
    """
    metavar: str
    help: str
    kept: bool = True
    """Whether the recipe keeps it for the next training."""
    choices: tuple[str, ...] = ()
    """For `column values`, the values that are allowed. With none, any is."""
    flag: str = ""
    """Its name on the command line, where that is not its name in Python."""
    repeatable: bool = False
    """For a `column`, whether several may be given. Together they replace those of the recipe."""

    @property
    def names_columns(self) -> bool:
        """Whether the option's value names columns of the data."""
        return self.takes in ("column", "columns", "column values")


class LearnerOptions(TypedDict, total=False):
    """The options that choose the learner. Naming another learner drops the recipe's parameters."""

    learner: Annotated[str | None, Option("name", "NAME", "`kb learners` lists them. Default: the recipe's, or auto.")]
    params: Annotated[
        Mapping[str, object] | None,
        Option("parameters", "KEY=VALUE", "A parameter; `kb learners` lists them.", flag="param"),
    ]


class ColumnOptions(TypedDict, total=False):
    """The options that say how to read the columns. `compare` takes these too."""

    label: Annotated[
        Names,
        Option(
            "column",
            "COL",
            "The label column, or each of several 0/1 columns. Default: class, label, intent, target or the last.",
            repeatable=True,
        ),
    ]
    multi_label: Annotated[
        str | None, Option("name", "SEPARATOR", "What joins a row's labels, or: space, list, or none for whole cells.")
    ]
    key: Annotated[str | None, Option("column", "COL", "Your own row ids: kept, and not an input.")]
    group: Annotated[str | None, Option("column", "COL", "Hold out rows with an equal value in it together.")]
    time: Annotated[
        str | None, Option("column", "COL", "Hold out the rows that are latest by it. Its trend is no input.")
    ]
    weight: Annotated[str | None, Option("column", "COL", "How much each row counts: kept, and not an input.")]
    text: Annotated[Names, Option("columns", "COL", "Read this column as text.")]
    nominal: Annotated[Names, Option("columns", "COL", "Read it as unordered values.")]
    numeric: Annotated[Names, Option("columns", "COL", "Read it as numbers.")]
    ignore: Annotated[Names, Option("columns", "COL", "Leave it out; it is not stored.")]
    use: Annotated[
        Names, Option("columns", "COL", "Use a column that would be left out, as ignored, new or an id.", kept=False)
    ]
    date: Annotated[
        ColumnValues,
        Option(
            "column values",
            "COL[=ORDER]",
            "Read it as dates: day-first, month-first or year-first.",
            choices=(*DATE_ORDERS, ANY_ORDER),
        ),
    ]
    monotone: Annotated[
        ColumnValues,
        Option(
            "column values",
            "COL=up|down",
            "The score may only rise, or only fall, with this column.",
            choices=("up", "down"),
        ),
    ]
    bins: Annotated[
        ColumnValues,
        Option("column values", "COL=A,B,...", "Fix the cuts between a scorecard's lines for this column."),
    ]
    clean: Annotated[Names, Option("names", "html|quotes|contacts|none", "What to take out of texts. Default: html.")]


class ModelOptions(LearnerOptions, ColumnOptions, total=False):
    """All the options that shape a model. `KBClassifier` takes these, except `label`."""

    interface: Annotated[FilePath, Option("name", "FILE", "A lexicon, look-ups and SQL commands.")]
    out_of_scope: Annotated[Any, Option("data", "FILE", "Examples that belong to no class; sets when to abstain.")]
    semantic: Annotated[FilePath, Option("name", "MODEL", "Add sentence embeddings from a hub name or a folder.")]
    unlabelled: Annotated[
        FilePath, Option("path", "FILE", "Texts without labels to learn from too. They are not stored.")
    ]


class TrainingOptions(ModelOptions, total=False):
    """All the options of `train`. Those added here say what to keep of the model's last training."""

    unset: Annotated[Names, Option("names", "OPTION", "Drop a stored option. Repeatable.", kept=False)]
    fresh: Annotated[
        bool, Option("flag", "", "Drop the recipe and the corrections. Ignored columns stay ignored.", kept=False)
    ]
    force: Annotated[
        bool,
        Option("flag", "", "Accept far fewer rows, an unlikely label, a model at chance, or a broad ban.", kept=False),
    ]


def declared(group: type) -> dict[str, Option]:
    """Return the declarations in one of the classes above, by name."""
    return {name: hint.__metadata__[0] for name, hint in get_type_hints(group, include_extras=True).items()}


OPTIONS = declared(TrainingOptions)
KEPT_OPTIONS = [name for name, declaration in OPTIONS.items() if declaration.kept]


@dataclass(frozen=True)
class Options:
    """The options that a user gave to one training, checked and in one form. Those not given are absent."""

    columns: dict[str, Column] = field(default_factory=dict)
    """The options that name columns, by column."""
    values: dict[str, Any] = field(default_factory=dict)
    """The other options, by name."""

    @classmethod
    def parse(cls, arguments: Mapping[str, Any], group: type = TrainingOptions) -> "Options":
        """Read a caller's keyword arguments. Raises `UsageError` for one that `group` lacks, or for a bad value."""
        allowed = declared(group)
        for name in arguments:
            if name not in allowed:
                raise UsageError(f"There is no option {name!r}.{suggest(name, allowed)}")
        options = cls()
        for name, declaration in allowed.items():
            given = arguments.get(name)
            if given is None:
                continue
            if declaration.names_columns:
                for column, value in _values_by_column(name, given).items():
                    options.columns[column] = options.columns.get(column, Column()).with_options({name: value})
            elif declaration.takes == "data":
                options.values[name] = given
            elif value := _plain_value(declaration, given):
                options.values[name] = value
        return options

    @property
    def roles(self) -> Roles:
        """What the options say about the columns."""
        return Roles(self.columns, self.values.get("clean", ()))


def roles_from(**arguments: Any) -> Roles:
    """Return the roles that these `ColumnOptions` give.

    >>> roles_from(numeric="age", monotone="age=up")["age"].options
    {'numeric': '', 'monotone': 'up'}
    """
    return Options.parse(arguments, ColumnOptions).roles


def _plain_value(declaration: Option, given: Any) -> Any:
    """Return the value of an option that names no columns, in the form that a recipe stores."""
    match declaration.takes:
        case "name":
            return os.fspath(given)
        case "names":
            return tuple(spell_all(given))
        case "parameters":
            return dict(given)
        case "path":
            return str(Path(given).absolute())
        case _:
            return bool(given)


def _values_by_column(name: str, given: Any) -> dict[str, str]:
    """Return the columns that an option names, each with its value, or with "" if the option takes none."""
    declaration = OPTIONS[name]
    if declaration.repeatable:
        return dict.fromkeys(filter(None, spell_all(given)), "")
    if declaration.takes == "column":
        return {spell(given): ""} if spell(given) else {}
    if declaration.takes == "columns":
        return dict.fromkeys(spell_all(given), "")
    if isinstance(given, Mapping):
        pairs = [(spell(column), _joined(value)) for column, value in given.items()]
    else:
        pairs = [_split_at_equals(item) for item in spell_all(given)]
    values: dict[str, str] = {}
    for column, value in pairs:
        if declaration.choices and value not in declaration.choices:
            choices = " or ".join(f"{column}={choice}" for choice in declaration.choices if choice)
            raise UsageError(f"{option(name)} takes {choices}, not {value or column!r}.")
        if values.setdefault(column, value) != value:
            raise UsageError(f"{option(name)} gives the column {column!r} two settings.")
    return values


def _joined(value: Any) -> str:
    return ",".join(spell_all(value)) if isinstance(value, Iterable) else spell(value)


def _split_at_equals(item: str) -> tuple[str, str]:
    if "=" not in item:
        return item, ""
    column, _, value = item.rpartition("=")
    return column.strip(), value.strip()
