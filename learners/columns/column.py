"""The one record of a column's settings, which goes from the user's options through the recipe to the schema."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple, get_args

from ..support.stored import expect
from ..tables.durations import spell_duration
from ..tables.table import Kind
from ..tables.values import number

KIND_OPTIONS: tuple[Kind, ...] = ("text", "nominal", "numeric", "date")
"""The training options that give a column a kind. Each is named after its kind."""


class Column(NamedTuple):
    """What the user said about one column, and what training found out about it.

    A record is stored without its defaults, so a new field with a default needs no conversion of older stores.
    """

    options: Mapping[str, str] = MappingProxyType({})
    """The training options that name this column, each with its value or "": `{"numeric": "", "monotone": "up"}`."""

    # How a trained model reads the column. These are set in a schema.
    kind: Kind | None = None
    date_order: str = ""
    """`day-first`, `month-first` or `year-first`, where that is known."""
    date_parts: tuple[str, ...] = ()
    """Which of a date's `weekday`, `month` and `hour` are features too."""
    trend: bool | None = None
    """Of the time column: True if the user asked for the time itself as an input, and False if only its parts are."""
    booleans: tuple[str, str] | None = None
    """How a boolean column spells false and true."""
    decimal_mark: str = ""
    """The mark that decides what `1,234` means, if the training data showed one."""
    durations: str = ""
    """Set if a numeric column holds durations, which are read as seconds: `h:mm` or `m:ss`, as `12:30` is meant."""
    first_id: int = 0
    """If a later training added the column, the lowest instance id that can have been taught with it."""

    # What the last training did with the column. These are set in a recipe.
    previous: str | None = None
    """An input's `read_as`, "" for an input whose kind is to be inferred again, or `group` for an inferred group id."""
    left_out: str = ""
    """The reason, if kb itself left the column out."""

    @property
    def read_as(self) -> str:
        """The kind, or more exactly `boolean` or the order of a date. The next training keeps it while it fits."""
        if self.booleans and self.kind == "nominal":
            return "boolean"
        return self.date_order or self.kind or ""

    @property
    def is_expected(self) -> bool:
        """Whether the next training needs this column as an input."""
        return self.previous not in (None, "group")

    def shown(self, cell: str) -> str:
        """Return a cell that was read, as a person would write it: a duration's `4140` seconds as `1h 9m`."""
        if self.kind == "numeric" and self.durations and (seconds := number(cell)) is not None:
            return spell_duration(seconds)
        return cell

    def with_options(self, options: Mapping[str, str]) -> "Column":
        """Return the record with these options added."""
        return self._replace(options={**self.options, **options})

    def without_options(self, *names: str) -> "Column":
        """Return the record with these options removed."""
        return self._replace(options={name: value for name, value in self.options.items() if name not in names})

    def validate(self) -> None:
        """Raise `ValueError` unless a record that was read from a store has the right types."""
        expect(isinstance(self.options, Mapping), "a column's options")
        expect(self.kind is None or self.kind in get_args(Kind), "known kinds of column")
        expect(self.booleans is None or len(self.booleans) == 2, "two spellings for a boolean")
        expect(self.trend is not False or self.kind is None or self.date_parts, "parts of a date that has no trend")
        expect(type(self.first_id) is int, "an instance id")
        texts = [self.date_order, self.decimal_mark, self.durations, self.previous or "", self.left_out]
        texts += [*self.date_parts, *self.options, *self.options.values(), *(self.booleans or ())]
        expect(all(type(text) is str for text in texts), "texts in a column's settings")


def columns_to_state(columns: Mapping[str, Column]) -> dict[str, dict[str, Any]]:
    """Return the records as the plain dicts that a store holds."""
    defaults = Column._field_defaults
    return {
        name: {field: value for field, value in column._asdict().items() if value != defaults[field]}
        for name, column in columns.items()
    }


def columns_from_state(state: Mapping[str, Mapping[str, Any]]) -> dict[str, Column]:
    """Return the records that `columns_to_state` was given."""
    return {name: Column(**fields) for name, fields in state.items()}
