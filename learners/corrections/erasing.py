"""A request for erasure: the stored rows that it names, and their traces in answers and messages."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..columns.schema import KEY, Schema
from ..encoding.same_case import EMPTY, HashedRows, key_hashes
from ..support.derived import derived
from ..tables.cleaning import cleaner
from ..tables.column import Cells
from ..tables.table import Kind, Table
from ..tables.values import fold
from .bans import Ban, BanIndex, BannedInstance, BansByHash, Hits, matching
from .phrase_hashes import HashedPhrase, PhraseSet, has_words

FEWEST_TOKENS = 3
"""An erased text with fewer, such as `thanks`, is not looked for within longer texts."""
_LABEL = "\0label"


@dataclass(frozen=True)
class Request:
    """Phrases and keys to erase. Until they are stored, their bans are numbered by position, phrases first."""

    phrases: Sequence[str] = ()
    keys: Sequence[str] = ()
    model: str | None = None
    """The one model to erase the phrases from, if not from all."""
    key_model: str = ""
    """The model that the keys belong to."""
    key_columns: Sequence[str] = ()
    """The columns that have been its key."""
    _by_cleaning: dict[tuple[str, ...], BanIndex] = field(default_factory=dict)

    @derived
    def bans(self) -> list[Ban]:
        """A ban for each phrase and key, with none of the instances that it will find."""
        bans = [Ban.of_phrase(number, phrase, self.model) for number, phrase in enumerate(self.phrases)]
        for key in key_hashes(Cells.of(self.keys)).tolist():
            banned = [BannedInstance(self.key_model, fold(column), key) for column in self.key_columns]
            bans.append(Ban(len(bans), model=self.key_model, key=key).adding(banned, erased=0))
        return bans

    def index(self, steps: tuple[str, ...] = ()) -> BanIndex:
        """Return its bans for cells that these steps cleaned. There a phrase matches in its cleaned form too."""
        if steps not in self._by_cleaning:
            cleaned = enumerate(map(cleaner(steps, "text") or str, self.phrases))
            changed = [(number, text) for number, text in cleaned if text != self.phrases[number] and has_words(text)]
            others = [Ban.of_phrase(number, text, self.model) for number, text in changed]
            self._by_cleaning[steps] = BanIndex([*self.bans, *others])
        return self._by_cleaning[steps]

    def lost_in_cleaning(self, steps: tuple[str, ...]) -> int:
        """Return how many of the phrases these steps reduce to placeholders."""
        return sum(not has_words(text) for text in map(cleaner(steps, "text") or str, self.phrases))

    def mentions(self, model: str, texts: Sequence[str], *, are_labels: bool = False) -> set[int]:
        """Return the positions of those of a model's texts that hold a phrase."""
        return {position for position, _ in self.index().in_texts([model], texts, are_labels=are_labels)}


@dataclass(frozen=True)
class Find:
    """Stored rows of one model that match a request, each with the numbers of the bans that it matches."""

    model: str
    rows: HashedRows
    bans: list[set[int]]

    def banned_instances(self) -> Iterator[tuple[BannedInstance, set[int]]]:
        return zip(BannedInstance.of_rows(self.model, self.rows), self.bans, strict=True)


def instance_bans(finds: Sequence[Find], *, keyed_only: bool = False) -> BanIndex:
    """Return the bans on the instances that were found."""
    return BanIndex(
        Ban(number, instances=(instance,))
        for find in finds
        for instance, numbers in find.banned_instances()
        for number in numbers
        if instance.key != EMPTY or not keyed_only
    )


@dataclass(frozen=True)
class Search:
    """What to erase from one model: what the request names, and every other form of the keyed instances among that.

    Another version may hold such an instance with other cells, or from before the model had keys.
    """

    request: Request
    model: str
    named: Sequence[Find] = ()
    """What a search without this found."""

    @derived
    def _keyed(self) -> BanIndex:
        return instance_bans(self.named, keyed_only=True)

    def hits(self, rows: HashedRows) -> Hits:
        """Return the rows to erase, among stored rows of the model."""
        hits = defaultdict(set, self.request.index(rows.schema.clean).hits([self.model], rows))
        for row, numbers in self._keyed.hits([self.model], rows).items():
            hits[row] |= numbers
        if not rows.schema.key:
            for find in self.named:
                for row, number in _with_fewer_columns(rows, find):
                    hits[row].add(number)
        return dict(hits)


def _with_fewer_columns(rows: HashedRows, find: Find) -> Iterator[tuple[int, int]]:
    """Recognise keyed instances in a version with no keys that lacks some of their columns.

    The columns that both have must agree. Unless a text is among those, so must the ids.
    """
    known = find.rows
    shared = [name for name in known.inputs if rows.has(name)]
    if not known.schema.key or shared in ([], known.inputs):
        return
    ours, theirs = rows.over(shared), known.over(shared)
    if not any(name in shared and known.column(name).all() for name in known.texts):
        if rows.ids is None or known.ids is None:
            return
        ours, theirs = ours + rows.ids.astype(np.uint64), theirs + known.ids.astype(np.uint64)
    banned: BansByHash = dict(zip(theirs.tolist(), find.bans, strict=True))
    yield from matching(ours, banned)


class Traces:
    """What an erasure must remove from logged answers and messages: the request, and the keys and texts found."""

    def __init__(self, request: Request, finds: Sequence[Find], schemas: Mapping[str, Sequence[Schema]]) -> None:
        """`schemas` has those of all versions of each model. They say how its logged cells were read and cleaned."""
        self._request, self._instances = request, instance_bans(finds)
        self._kinds = {model: {n: k for s in each for n, k in s.kinds.items()} for model, each in schemas.items()}
        self._cleanings = {model: {schema.clean for schema in each} for model, each in schemas.items()}
        self._keyed_models = {model for model, each in schemas.items() if any(schema.key for schema in each)}
        self._keys_by_model: dict[str, set[str]] = defaultdict(set)
        self._models_by_text: dict[HashedPhrase, set[str]] = defaultdict(set)
        for find in finds:
            for row in range(find.rows.table.rows):
                cells = find.rows.table.record(row)
                self._keys_by_model[find.model] |= {cells.get(KEY, "")} - {""}
                text = max((cells[name] for name in find.rows.schema.named("text")), key=len, default="")
                if has_words(text):
                    self._models_by_text[HashedPhrase.of(text)].add(find.model)
        self._keys = set[str]().union(*self._keys_by_model.values())
        self._texts = PhraseSet(self._models_by_text)

    def in_messages(self, model: str, messages: Sequence[str]) -> set[int]:
        """Return the positions of those messages of a model's versions that hold a phrase, a key or a text.

        In a model with keys of its own, another model's key names somebody else.
        """
        keys = self._keys_by_model[model] if model in self._keyed_models else self._keys
        keys = keys | set(self._request.keys if model == self._request.key_model else ())
        quoted = PhraseSet([*self._models_by_text, *map(HashedPhrase.of, keys)])
        found = self._request.mentions(model, messages)
        for steps in {(), *(steps for each in self._cleanings.values() for steps in each)}:
            cleaned = list(map(cleaner(steps, "text") or str, messages))
            found |= {position for position, _ in quoted.found_in(cleaned)}
        return found

    def in_answers(self, model: str, cells: dict[str, Cells], keys: Cells, labels: Cells) -> set[int]:
        """Return the positions of those of a model's logged answers that are to be erased.

        In another model, an answer with only the same key, or with the same text under another key, is somebody else's.
        """
        kinds: dict[str, Kind] = {name: self._kinds.get(model, {}).get(name, "text") for name in cells}
        table = Table({**cells, KEY: keys, _LABEL: labels}, len(keys))
        rows = HashedRows(Schema.of_kinds(kinds, _LABEL, key=KEY), table)
        found = set(self._instances.hits([model], rows))
        for steps in self._cleanings.get(model, [()]):
            found.update(self._request.index(steps).hits([model], rows))
        for column in cells.values():
            texts = column.tolist()
            for row, text in self._texts.found_in(texts):
                is_quoted = text.length >= FEWEST_TOKENS or text == HashedPhrase.of(texts[row])
                if is_quoted and (model in self._models_by_text[text] or not keys[row] or keys[row] in self._keys):
                    found.add(row)
        return found
