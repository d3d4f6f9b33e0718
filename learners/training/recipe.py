"""How a version was trained. The next training of its name repeats that, with any given option on top."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..encoding.column_names import spellings
from ..encoding.roles import Roles
from ..support.errors import UsageError, suggest
from ..support.options import option
from ..support.stored import Stored, expect
from ..tables.column import Cells
from ..tables.table import Table

CONTACTS = "contacts"
COLUMN_LISTS = ("text", "nominal", "numeric", "ignore")
COLUMN_SETTINGS = ("date", "monotone")
SINGLE_COLUMNS = ("label", "key", "group", "time")
OPTIONS = (
    *("learner", "params", *SINGLE_COLUMNS, *COLUMN_LISTS, *COLUMN_SETTINGS),
    *("clean", "interface", "out_of_scope", "semantic", "unlabelled"),
)


class Protections(NamedTuple):
    """The options that protect people. They belong to a model's name, and outlast `fresh` and rollbacks."""

    ignore: tuple[str, ...] = ()
    contacts: bool = False

    def union(self, other: "Protections") -> "Protections":
        """Return whatever either protects."""
        return Protections(tuple(dict.fromkeys([*self.ignore, *other.ignore])), self.contacts or other.contacts)


@dataclass(frozen=True)
class Options:
    """What a user gave to one training. None, or nothing, leaves the recipe as it is."""

    learner: str | None = None
    params: Mapping[str, object] = field(default_factory=dict)
    roles: Roles = field(default_factory=Roles)
    semantic: str | None = None
    interface: str | None = None
    unlabelled: str | None = None
    use: Sequence[str] = ()
    unset: Sequence[str] = ()
    force: bool = False


@dataclass(eq=False)
class OutOfScope(Stored):
    """Examples that belong to no class, by column. There are none for a format 1 version, which did not keep them."""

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
    """The options of a training, under their names in `Store.train`, and what it found in its data."""

    learner: str = "auto"
    params: dict[str, Any] = field(default_factory=dict)
    label: str | None = None
    key: str | None = None
    group: str | None = None
    time: str | None = None
    text: tuple[str, ...] = ()
    nominal: tuple[str, ...] = ()
    numeric: tuple[str, ...] = ()
    ignore: tuple[str, ...] = ()
    date: dict[str, str] = field(default_factory=dict)
    monotone: dict[str, str] = field(default_factory=dict)
    clean: tuple[str, ...] = ()
    interface: str | None = None
    """The text of the interface file."""
    out_of_scope: OutOfScope | None = None
    semantic: str | None = None
    unlabelled: str | None = None
    """The path of the unlabelled texts, which are not stored."""

    columns: dict[str, str] | None = None
    """The input columns, each as `Schema.settled` has it, or "" to infer that again. None takes any column."""
    left_out: dict[str, str] | None = field(default_factory=dict)
    """The columns that kb itself left out, with its reasons. None where the ignored columns' names were not kept."""
    noticed_group: str | None = None
    """The one of those that holds an id which repeats."""
    rows: int = 0
    """How many labelled rows the data had."""

    @property
    def protections(self) -> Protections:
        return Protections(self.ignore, CONTACTS in self.clean)

    @property
    def roles(self) -> Roles:
        """What it says about columns, for readers and inference."""
        settled = {name: kind for name, kind in (self.columns or {}).items() if kind}
        if self.noticed_group and not spellings(self.noticed_group, self.columns or ()):
            settled[self.noticed_group] = "group"
        return Roles(
            label=self.label,
            text=self.text,
            nominal=self.nominal,
            numeric=self.numeric,
            ignore=self.ignore,
            dates=self.date,
            key=self.key,
            group=self.group,
            time=self.time,
            monotone=self.monotone,
            clean=self.clean,
            settled=settled,
        )

    @property
    def settings(self) -> dict[str, Any]:
        """The learner's parameters, with the embedding model among them."""
        return self.params if self.semantic is None else self.params | {"semantic": self.semantic}

    def protected(self, protections: Protections) -> "Recipe":
        """Return it with the model's protections, which a rollback or an import may have taken from it."""
        lacking = _except(protections.ignore, self.ignore)
        recipe = self._without_columns(lacking).replace(ignore=(*self.ignore, *lacking))
        if protections.contacts and CONTACTS not in self.clean:
            return recipe.replace(clean=(*self.clean, CONTACTS))
        return recipe

    def updated(self, given: Options) -> "Recipe":
        """Return it with the given options on top. Raises `UsageError` for an unknown option, learner or parameter."""
        recipe = self
        for name in given.unset:
            recipe = recipe._unset(name)
        recipe = recipe._with_columns(given.roles, given.use)._with_learner(given)
        clean = [*recipe.clean, *given.roles.clean]
        if given.roles.clean and "none" in clean:  # Then what was given replaces the rest, but for a protection.
            clean = [*given.roles.clean, *(step for step in recipe.clean if step == CONTACTS)]
        return recipe.replace(
            clean=tuple(dict.fromkeys(clean)),
            interface=recipe.interface if given.interface is None else given.interface,
            unlabelled=given.unlabelled or recipe.unlabelled,
        )

    def as_dict(self) -> dict[str, Any]:
        """Return the options that are set, as JSON values. Stored examples and files are given by their size."""
        options = {name: value for name in OPTIONS if (value := getattr(self, name))}
        options |= {name: list(value) for name, value in options.items() if isinstance(value, tuple)}
        if self.interface is not None:
            options["interface"] = {"lines": len(self.interface.splitlines())}
        if self.out_of_scope is not None:
            options["out_of_scope"] = {"examples": len(self.out_of_scope)}
        return options

    def validate(self) -> None:
        singles = (
            self.label,
            self.key,
            self.noticed_group,
            self.group,
            self.time,
            self.interface,
            self.semantic,
            self.unlabelled,
        )
        expect(all(isinstance(each, str | None) for each in singles), "texts in the recipe")
        names = [self.learner, *self.text, *self.nominal, *self.numeric, *self.ignore, *self.clean]
        for mapping in (self.date, self.monotone, self.columns or {}, self.left_out or {}):
            names += [*mapping.keys(), *mapping.values()]
        expect(all(type(name) is str for name in [*names, *self.params.keys()]), "names in the recipe")
        expect(type(self.rows) is int and isinstance(self.out_of_scope, OutOfScope | None), "the rows of the recipe")

    def _unset(self, typed: str) -> "Recipe":
        name = typed.lstrip("-").replace("-", "_")
        name = "params" if name == "param" else name
        if name in self.params and name not in OPTIONS:
            return self.replace(params={key: value for key, value in self.params.items() if key != name})
        if name not in OPTIONS:
            raise UsageError(f"There is no option {typed!r} to unset.{suggest(name, [*OPTIONS, *self.params])}")
        recipe = self.replace(**{name: getattr(Recipe(), name)})
        if name == "learner":
            return recipe.replace(params={})
        if name in (*COLUMN_LISTS, "date"):
            return recipe._inferring(getattr(self, name))
        return recipe

    def _with_learner(self, given: Options) -> "Recipe":
        from ..prototypes.embeddings.embedder import require_a_runtime
        from .registry import learner_named  # It imports every learner, which answering does not need.

        learner = (given.learner or self.learner).lower()
        params = dict(self.params) if learner == self.learner else {}
        params |= {name.replace("-", "_"): value for name, value in given.params.items()}
        semantic = params.pop("semantic", self.semantic)
        semantic = str(given.semantic or semantic or "") or None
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

    def _with_columns(self, roles: Roles, use: Sequence[str]) -> "Recipe":
        """A column that is given a role loses the one that it had."""
        if both := [name for name in use if spellings(name, roles.ignore)]:
            raise UsageError(f"The column {both[0]!r} is given to both {option('use')} and {option('ignore')}.")
        inputs = [*roles.text, *roles.nominal, *roles.numeric, *roles.dates]
        recipe = self._without_columns([*inputs, *roles.ignore, *filter(None, [roles.label, roles.key, roles.group])])
        used = [*use, *roles.monotone, *_except(filter(None, [roles.time]), [*recipe.ignore, *roles.ignore])]
        if spellings(recipe.key or "", use) or spellings(recipe.group or "", use):
            recipe = recipe._without_columns(name for name in (recipe.key, recipe.group) if spellings(name or "", use))
        return recipe._inferring([*inputs, *_except(used, recipe.columns or ())]).replace(
            label=roles.label or recipe.label,
            key=roles.key or recipe.key,
            group=roles.group or recipe.group,
            time=roles.time or recipe.time,
            text=(*recipe.text, *roles.text),
            nominal=(*recipe.nominal, *roles.nominal),
            numeric=(*recipe.numeric, *roles.numeric),
            ignore=(*_except(recipe.ignore, used), *roles.ignore),
            date=recipe.date | dict(roles.dates),
            monotone={name: self.monotone[name] for name in _except(self.monotone, [*roles.ignore, *roles.monotone])}
            | dict(roles.monotone),
        )

    def _inferring(self, names: Collection[str]) -> "Recipe":
        """Make these input columns, whose kinds are inferred afresh."""
        if self.columns is None:
            return self
        kept = {name: self.columns[name] for name in _except(self.columns, names)}
        return self.replace(columns=kept | dict.fromkeys(names, ""))

    def _without_columns(self, columns: Iterable[str | None]) -> "Recipe":
        """Take every role but the label's from these columns."""
        names = list(filter(None, columns))
        changes: dict[str, Any] = {role: _except(getattr(self, role), names) for role in COLUMN_LISTS}
        for role in (*COLUMN_SETTINGS, "columns"):
            if settings := getattr(self, role):
                changes[role] = {name: settings[name] for name in _except(settings, names)}
        changes |= {role: None for role in ("key", "group") if spellings(getattr(self, role) or "", names)}
        return self.replace(**changes)


def _except(columns: Iterable[str], names: Collection[str]) -> tuple[str, ...]:
    return tuple(column for column in columns if not spellings(column, names))
