"""What the data is being read for."""

from collections.abc import Collection
from dataclasses import dataclass

from ..learners.encoding.column_names import TEXT_NAMES
from ..learners.encoding.roles import Roles, label_among
from ..learners.encoding.schema import LABEL_NAMES, Schema
from ..learners.support.derived import derived
from ..learners.tables.values import fold


@dataclass(frozen=True)
class Request:
    """`schema` is that of the model that the data is for. With none, it is for training, as `roles` say."""

    schema: Schema | None
    roles: Roles
    header: bool | None

    @derived
    def named(self) -> set[str]:
        """The folded names of the columns that the model has, or that the user spoke of."""
        roles = self.roles
        told = [*filter(None, [roles.label]), *roles.text, *roles.nominal, *roles.numeric, *roles.ignore]
        return {fold(name.strip()) for name in ([*self.schema.kinds, self.schema.label] if self.schema else told)}

    @derived
    def familiar(self) -> set[str]:
        """The folded names that mark a row as a header."""
        return {*self.named, *LABEL_NAMES, *TEXT_NAMES}

    @derived
    def ignored(self) -> set[str]:
        return {fold(name.strip()) for name in self.roles.ignore}

    @derived
    def sole(self) -> str | None:
        """The model's input column, if it has just one: then a bare line of text is a case."""
        return next(iter(self.schema.kinds)) if self.schema and len(self.schema.kinds) == 1 else None

    def needs(self, name: str) -> bool:
        """Whether the cells of a column matter. Those that do not may hold anything, such as nested JSON."""
        return fold(name) in self.familiar if self.schema else fold(name) not in self.ignored

    def label(self, names: Collection[str]) -> str | None:
        return self.schema.label if self.schema else label_among(names, self.roles)
