"""Random texts for the tests of `svm-pro`."""

import random

SYLLABLES = ["ka", "lo", "mi", "nu", "st", "ö", "e", "電", "気", "を", "して", "ライ", "7"]


def sentences(count, classes, seed):
    """Random sentences in which each class favours a few words."""
    lexicon = random.Random(0)
    words = ["".join(lexicon.choices(SYLLABLES, k=lexicon.randint(1, 4))) for _ in range(3 * classes + 40)]
    chance, rows = random.Random(seed), []
    for row in range(count):
        label = row % classes
        chosen = chance.choices(words[3 * label : 3 * label + 3], k=2) + chance.choices(words, k=chance.randint(0, 8))
        rows.append({"text": " ".join(chance.sample(chosen, len(chosen))), "class": f"c{label}"})
    return rows


def documents(count, classes, seed, words=150):
    """Long random texts, of which the first few words and one in twenty of the others tell the class."""
    chance, rows = random.Random(seed), sentences(count, classes, seed)
    filler = " ".join(column(sentences(50, classes, 0))).split() + [f"w{number}" for number in range(300)]
    for row in rows:
        own = row["text"].split()
        others = [chance.choice(own if chance.random() < 0.05 else filler) for _ in range(words)]
        row["text"] = " ".join(own + others)
    return rows


def column(rows, name="text"):
    return [row[name] for row in rows]


def learner(store, ref="m"):
    return next(store.model(ref).query("prototypes")).owner
