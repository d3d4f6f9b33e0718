"""How a version was trained. The next training of its name repeats that, with any given option on top."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from ..columns.column import KIND_OPTIONS, Column, columns_from_state, columns_to_state
from ..columns.names import spellings
from ..columns.roles import ORDER_OPTIONS, Roles
from ..support.errors import UsageError, suggest
from ..support.options import option
from ..support.stored import State, Stored, expect
from ..tables.column import Cells
from ..tables.table import Table
from ..tables.values import fold
from .options import KEPT_OPTIONS, OPTIONS, Options

CONTACTS = "contacts"
_EXCLUSIVE_OPTIONS = (*KIND_OPTIONS, "ignore", "key", "group", "weight")
"""Giving a column one of these, or making it the label, takes from it those that it had in the recipe."""


class Protections(NamedTuple):
    """The options that protect personal data. They belong to a model's name, and outlast `fresh` and rollbacks."""

    ignore: tuple[str, ...] = ()
    contacts: bool = False

    def union(self, other: "Protections") -> "Protections":
        """Return the protections of both."""
        return Protections(tuple(dict.fromkeys([*self.ignore, *other.ignore])), self.contacts or other.contacts)


@dataclass(eq=False)
class OutOfScope(Stored):
    """Examples that belong to no class, by column. It is empty if training had some but did not keep them."""

    columns: dict[str, list[str]]

    @classmethod
    def of(cls, table: Table) -> "OutOfScope":
        """Keep the rows of an aligned table."""
        return cls({name: cells.tolist() for name, cells in table.columns.items()})

    def __len__(self) -> int:
        return len(next(iter(self.columns.values()), ()))

    def __bool__(self) -> bool:
        return True

    def table(self) -> Table:
        """Return the examples as a table, in which a column that they lack is missing."""
        columns = {name: Cells.of(cells) for name, cells in self.columns.items()}
        return Table(columns, len(self), "The stored out-of-scope examples", absent="")

    def validate(self) -> None:
        for cells in self.columns.values():
            expect(len(cells) == len(self) and all(type(cell) is str for cell in cells), "whole out-of-scope examples")


@dataclass(eq=False)
class Recipe(Stored):
    """The options of a training, and what it found in its data.

    An option that names columns is kept in their records. Any other is the attribute of its name.
    """

    learner: str = "auto"
    params: dict[str, Any] = field(default_factory=dict)
    columns: dict[str, Column] = field(default_factory=dict)
    clean: tuple[str, ...] = ()
    multi_label: str | None = None
    interface: str | None = None
    """The text of the interface file."""
    out_of_scope: OutOfScope | None = None
    semantic: str | None = None
    unlabelled: str | None = None
    """The path of the unlabelled texts, which are not stored."""

    has_inputs: bool = False
    """Whether a training has fixed the input columns. Until then, any column of the data may be an input."""
    ignores_unnamed: bool = False
    """Whether the last training ignored columns whose names were not kept."""
    rows: int = 0
    """How many labelled rows the data had."""
    accepted_bans: tuple[str, ...] = ()
    """The bans, by `Ban.identity`, that a forced training allowed to take many rows."""

    def __getstate__(self) -> State:
        return super().__getstate__() | {"columns": columns_to_state(self.columns)}

    def __setstate__(self, state: State) -> None:
        super().__setstate__(state)
        self.__dict__["columns"] = columns_from_state(self.__dict__["columns"])

    @property
    def roles(self) -> Roles:
        """What it says about the columns, for the readers and for inference."""
        return Roles(self.columns, self.clean)

    @property
    def inputs(self) -> list[str]:
        """The columns that the next training needs as inputs."""
        return [name for name, column in self.columns.items() if column.is_expected]

    @property
    def protections(self) -> Protections:
        """The ignored columns and the redaction that it asks for."""
        return Protections(tuple(self.roles.named("ignore")), CONTACTS in self.clean)

    @property
    def settings(self) -> dict[str, Any]:
        """The learner's parameters, with the embedding model among them. `auto` finds `positive` in the schema."""
        settings = {name: value for name, value in self.params.items() if (self.learner, name) != ("auto", "positive")}
        return settings if self.semantic is None else settings | {"semantic": self.semantic}

    def value_of(self, name: str) -> Any:
        """Return the value of a kept option, in the form that `Store.train` takes."""
        match OPTIONS[name].takes:
            case "column":
                return columns if len(columns := self.roles.named(name)) > 1 else self.roles.one(name)
            case "columns":
                return self.roles.named(name)
            case "column values":
                return {column: self.columns[column].options[name] for column in self.roles.named(name)}
            case "names":
                return list(getattr(self, name))
            case _:
                return getattr(self, name)

    def as_dict(self) -> dict[str, Any]:
        """Return the options that are set, as JSON values. Stored examples and files are given by their size."""
        options = {name: value for name in KEPT_OPTIONS if (value := self.value_of(name))}
        if self.interface is not None:
            options["interface"] = {"lines": len(self.interface.splitlines())}
        if self.out_of_scope is not None:
            options["out_of_scope"] = {"examples": len(self.out_of_scope)}
        return options

    def protected(self, protections: Protections) -> "Recipe":
        """Return it with the model's protections, which a rollback or an import may have taken from it."""
        ignored = self.roles.named("ignore")
        lacking = [name for name in protections.ignore if not spellings(name, ignored)]
        recipe = self._changing(lacking, lambda column: _without_role(column).without_options(*ORDER_OPTIONS))
        recipe = recipe.with_option("ignore", lacking)
        if protections.contacts and CONTACTS not in self.clean:
            return recipe.replace(clean=(*self.clean, CONTACTS))
        return recipe

    def updated(self, given: Options) -> "Recipe":
        """Return it with the given options on top. Raises `UsageError` for an unknown option, learner or parameter.

        Out-of-scope examples are left to the training, since they are read by the new schema.
        """
        recipe = self
        for name in given.values.get("unset", ()):
            recipe = recipe._unset(name)
        recipe = recipe._with_columns(given.roles)._with_learner(given.values)._with_cleaning(given.roles.clean)
        handled = ("learner", "params", "semantic", "clean", "out_of_scope")
        others = [name for name in given.values if name in KEPT_OPTIONS and name not in handled]
        return recipe.replace(**{name: given.values[name] for name in others})

    def with_option(self, name: str, columns: Iterable[str]) -> "Recipe":
        """Return it with these columns added to an option that takes no value for them, such as `ignore`."""
        return self._adding({column: Column({name: ""}) for column in columns})

    def after_training(self, found: Mapping[str, Column], labels: Iterable[str], rows: int) -> "Recipe":
        """Return the recipe to store: the kept options, with what the training `found` out about each column."""
        not_kept = OPTIONS.keys() - KEPT_OPTIONS
        columns = {}
        for name, column in self.columns.items():
            if options := column.without_options("label", *not_kept).options:
                columns[name] = Column(options)
        for name, column in found.items():
            columns[name] = column._replace(options=columns.get(name, Column()).options)
        recipe = self.replace(columns=columns, has_inputs=True, ignores_unnamed=False, rows=rows)
        return recipe.with_option("label", labels)

    def validate(self) -> None:
        for name, column in self.columns.items():
            expect(type(name) is str and column.options.keys() <= set(KEPT_OPTIONS), "known options for a column")
            column.validate()
        for name, declaration in OPTIONS.items():
            if declaration.kept and declaration.takes in ("name", "path"):
                expect(isinstance(self.value_of(name), str | None), f"a text for {name} in the recipe")
            elif declaration.kept and declaration.takes in ("names", "parameters"):
                expect(all(type(each) is str for each in self.value_of(name)), f"names for {name} in the recipe")
        expect(all(type(each) is str for each in self.accepted_bans), "the accepted bans")
        expect(type(self.learner) is str and type(self.params) is dict, "a learner and its parameters")
        expect(type(self.rows) is int and isinstance(self.out_of_scope, OutOfScope | None), "the rows of the recipe")

    def _unset(self, typed: str) -> "Recipe":
        """Drop an option, named as in Python or on the command line, or else a parameter of the learner."""
        name = typed.lstrip("-").replace("-", "_")
        name = next((known for known in KEPT_OPTIONS if OPTIONS[known].flag == name != ""), name)
        if name not in KEPT_OPTIONS:
            if name not in self.params:
                hint = suggest(name, [*KEPT_OPTIONS, *self.params])
                raise UsageError(f"There is no option {typed!r} to unset.{hint}")
            return self.replace(params={key: value for key, value in self.params.items() if key != name})
        if name == "learner":
            return self.replace(learner="auto", params={})
        if not OPTIONS[name].names_columns:
            return self.replace(**{name: getattr(Recipe(), name)})
        columns = self.roles.named(name)
        recipe = self._changing(columns, lambda column: column.without_options(name))
        return recipe._inferring_again(columns) if name in (*KIND_OPTIONS, "ignore") else recipe

    def _with_learner(self, given: Mapping[str, Any]) -> "Recipe":
        from ..prototypes.embeddings.embedder import require_a_runtime
        from .registry import learner_named  # It imports every learner, which answering does not need.

        learner = given.get("learner", self.learner).lower()
        params = dict(self.params) if learner == self.learner else {}
        params |= {name.replace("-", "_"): value for name, value in given.get("params", {}).items()}
        semantic = params.pop("semantic", self.semantic)
        semantic = str(given.get("semantic") or semantic or "") or None
        if semantic:
            require_a_runtime()
        if learner == "auto":
            params = {name: value if isinstance(value, str | bool) else str(value) for name, value in params.items()}
        else:
            settings = learner_named(learner)(params).settings
            params = {name: settings[name] for name in params}
            if semantic and "semantic" not in settings:
                advice = f"Choose another learner, or leave them out with {option('unset', 'semantic')}."
                raise UsageError(f"{learner} cannot use the embeddings of {semantic}. {advice}")
        return self.replace(learner=learner, params=params, semantic=semantic)

    def _with_cleaning(self, given: tuple[str, ...]) -> "Recipe":
        """Add cleaning steps. Where `none` is involved they replace the recipe's, but redaction always stays."""
        steps = [*self.clean, *given]
        if given and "none" in steps:
            steps = [*given, *(step for step in self.clean if step == CONTACTS)]
        return self.replace(clean=tuple(dict.fromkeys(steps)))

    def _with_columns(self, given: Roles) -> "Recipe":
        """Add the options that name columns. A column that is given a role loses the role that it had."""
        use, ignore, with_kind = given.named("use"), given.named("ignore"), given.named(*KIND_OPTIONS)
        if both := [name for name in use if spellings(name, ignore)]:
            raise UsageError(f"The column {both[0]!r} is given to both {option('use')} and {option('ignore')}.")
        ids_to_use = [name for name in self.roles.named("key", "group", "weight") if spellings(name, use)]
        recipe = self._changing([*given.named("label", *_EXCLUSIVE_OPTIONS), *ids_to_use], _without_role)
        recipe = recipe._changing(ignore, lambda column: column.without_options(*ORDER_OPTIONS))

        # The parts of a time column, such as its weekday, are inputs too, unless it is ignored.
        ignored = [*recipe.roles.named("ignore"), *ignore]
        inputs = [*use, *given.named(*ORDER_OPTIONS)]
        inputs += [name for name in given.named("time") if not spellings(name, ignored)]
        recipe = recipe._changing(inputs, lambda column: column.without_options("ignore"))
        new_inputs = [name for name in inputs if not spellings(name, recipe.inputs)]
        return recipe._inferring_again([*with_kind, *new_inputs])._adding(given.columns)

    def _adding(self, given: Mapping[str, Column]) -> "Recipe":
        """Add each column's options. An option that takes one column, such as `key`, leaves the column that had it."""
        recipe = self
        for name, declaration in OPTIONS.items():
            if columns := Roles(given).named(name):
                losers = recipe.roles.named(name) if declaration.takes == "column" else columns
                recipe = recipe._changing(losers, partial(_without_option, name))
        merged = dict(recipe.columns)
        for name, column in given.items():
            merged[name] = merged.get(name, Column()).with_options(column.options)
        return self.replace(columns=merged)

    def _inferring_again(self, names: Collection[str]) -> "Recipe":
        """Make these columns inputs, and forget how the last training read them."""
        if not self.has_inputs:
            return self
        columns = self._changing(names, lambda column: column._replace(previous=None)).columns
        inputs = {name: columns.get(name, Column())._replace(previous="") for name in names}
        return self.replace(columns=columns | inputs)

    def _changing(self, names: Collection[str], change: Callable[[Column], Column]) -> "Recipe":
        """Apply `change` to the records of these columns, in whatever case the recipe spells their names."""
        folded = {fold(name) for name in names}
        columns = {name: change(column) if fold(name) in folded else column for name, column in self.columns.items()}
        return self.replace(columns=columns)


def _without_option(name: str, column: Column) -> Column:
    return column.without_options(name)


def _without_role(column: Column) -> Column:
    """Return the record of a column that is no longer an input, the key, the group, the weight or ignored."""
    column = column.without_options(*_EXCLUSIVE_OPTIONS)
    return column._replace(previous=None) if column.is_expected else column
