"""What a learner would cost, counted in work and not in seconds, so that every machine decides alike."""

from ..dataset import Dataset

SEARCHERS = ("ib1", "ib1-ig", "bin-cat")
MOST_PAIRS = 2 * 10**10


def too_slow(learner: str, data: Dataset, cases: int) -> str | None:
    """Why `compare` leaves a learner out unless it is asked for, if it does."""
    if learner in SEARCHERS and len(data) * cases > MOST_PAIRS:
        return f"it would search {len(data):,} instances for each of {cases:,} rows. Name it with --learner to wait."
    return None
