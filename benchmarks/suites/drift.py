"""How often drift is flagged when six classes that Banking77's model never saw become 8% of its traffic."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import kbstore
from kbstore.answer_log import LoggedAnswer
from kbstore.answer_log.rows import logged_answers
from kbstore.monitoring.drift import FEWEST, RECENT, judge

from ..harness import Row, data_file

MODELS, RUNS = 12, 5
"""Each model lacks other classes. Traffic is drawn from the test file, and judged after every 200 answers."""
NEW_CLASSES, NEW_SHARE, USUAL_ANSWERS = 6, 0.08, 3000


def run(folder: Path) -> Iterator[Row]:
    train, test = (pd.read_csv(data_file(f"intents/banking77.{part}")) for part in ("train", "test"))
    flagged = defaultdict(list)
    for seed in range(MODELS):
        random = np.random.default_rng(seed)
        new = random.choice(sorted(set(train["class"])), NEW_CLASSES, replace=False)
        with kbstore.open(folder / f"{seed}.fs", create=True) as store:
            store.train("m", train[~train["class"].isin(new)])
            model = store.model("m", follow=False)
        outcomes = logged_answers("m", model.classify_many(test))
        is_new = test["class"].isin(new).to_numpy()
        for usual in (USUAL_ANSWERS, 0):
            for share in [NEW_SHARE, 0] * RUNS:
                rows = [*_drawn(random, is_new, 0, usual), *_drawn(random, is_new, share, RECENT)]
                flagged[usual, share].append(_is_flagged(model, [outcomes[row] for row in rows], usual))
    for usual, when in [(USUAL_ANSWERS, f"after {USUAL_ANSWERS:,} usual answers"), (0, "from the first answer")]:
        found, false = (100 * float(np.mean(flagged[usual, share])) for share in (NEW_SHARE, 0))
        yield Row(f"Runs flagged within 1,000 answers, with new classes {when}", "%", found, goal=90)
        yield Row("Runs not flagged without them", "%", 100 - false, goal=95)


def _drawn(random: np.random.Generator, is_new: np.ndarray, share: float, count: int) -> list[int]:
    chances = np.where(is_new, share / is_new.sum(), (1 - share) / (~is_new).sum())
    return random.choice(len(is_new), count, p=chances).tolist()


def _is_flagged(model: kbstore.Model, traffic: list[LoggedAnswer], usual: int) -> bool:
    for end in range(usual + FEWEST, len(traffic) + 1, FEWEST):
        start = max(end - RECENT, 0)
        if judge("m", model.classifier, traffic[start:end], traffic[:start]).alert:
            return True
    return False
