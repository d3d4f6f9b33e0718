"""Seeded tables with a known rule behind them, for the tests of boosting and of `auto`."""

import numpy as np

from kbstore.learners.columns.roles import Roles
from kbstore.learners.training.options import roles_from


def records(columns):
    """Turn arrays by name into rows. NaN is a missing cell."""
    cells = [["" if cell != cell else cell for cell in np.asarray(column).tolist()] for column in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*cells, strict=True)]


def drawn(log_odds, chance):
    return np.where(chance.logistic(size=len(log_odds)) < log_odds, "yes", "no")


def applicants(count, seed):
    """Return rows whose log odds add up over the columns, and those log odds. `shoe` says nothing."""
    chance = np.random.default_rng(seed)
    income, age = chance.uniform(0, 100, count).round(1), chance.integers(18, 80, count).astype(float)
    home = chance.choice(["own", "rent", "family"], count)
    age[chance.random(count) < 0.1] = np.nan
    log_odds = (50 - income) / 20 + np.where(np.isnan(age), 2, (age < 30) * 1.5) - (home == "own") - 0.5
    columns = {"income": income, "age": age, "home": home, "shoe": chance.normal(40, 3, count).round(1)}
    return records(columns | {"class": drawn(log_odds, chance)}), log_odds


def crossed(count, seed, classes=2):
    """Return rows whose class shows only in `a` and `b` together."""
    chance = np.random.default_rng(seed)
    a, b, c, d = chance.uniform(0, classes, (4, count)).round(2)
    labels = np.array(list("pqrs"))[(a.astype(int) + b.astype(int)) % classes]
    return records({"a": a, "b": b, "c": c, "d": d, "class": labels})


def trained(store, rows, **options):
    store.train("m", rows, fresh=True, **options)
    return store.model("m")


def chances(model, rows, label="yes"):
    answers = model.classify_many(rows)
    return answers.confidences[:, answers.classes.index(label)]


def roles_after(previous=(), **options):
    """The roles of these options, after a training that read the columns as `previous` says."""
    roles = roles_from(**options)
    remembered = {name: roles[name]._replace(previous=kind) for name, kind in dict(previous).items()}
    return Roles({**roles.columns, **remembered}, roles.clean)


TOPICS = {
    "billing": ["my invoice is wrong", "I was charged twice", "the refund has not come"],
    "login": ["the password is rejected", "my account is locked", "I cannot sign in"],
    "shipping": ["the parcel is late", "it went to the old address", "the courier never rang"],
}


def tagged_tickets(count, seed):
    """Return distinct texts, each with the sorted `tags` of the topics in it: none, one or two."""
    chance, rows = np.random.default_rng(seed), []
    for number in range(count):
        tags = chance.choice(list(TOPICS), chance.choice(3, p=[0.1, 0.5, 0.4]), replace=False).tolist()
        said = " and ".join(chance.choice(TOPICS[tag]) for tag in tags) or "thank you for all your help"
        rows.append({"text": f"{said}, case {seed}{number:03}", "tags": sorted(tags)})
    return rows


def tagged_parcels(count, seed):
    """Return rows of numbers and a nominal value, whose three `tags` follow them with noise."""
    chance = np.random.default_rng(seed)
    weight, days = chance.uniform(0, 100, count).round(1), chance.uniform(0, 10, count).round(1)
    content = chance.choice(["glass", "books", "food"], count)
    log_odds = {"fragile": 4.0 * (content == "glass") - 2.5, "heavy": (weight - 60) / 10, "late": days - 6}
    has = {tag: chance.logistic(size=count) < odds for tag, odds in log_odds.items()}
    rows = records({"weight": weight, "days": days, "content": content})
    return [row | {"tags": [tag for tag in has if has[tag][number]]} for number, row in enumerate(rows)]
