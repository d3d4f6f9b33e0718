"""Makes up the subscribers of a phone company, for the churn guide: python examples/make_customers.py customers.db"""

import random
import sqlite3
import sys
from contextlib import closing
from datetime import date, timedelta

CONTRACT_RISK = {"monthly": 1.2, "one year": -0.3, "two years": -1.2}


def customer(number: int, chance: random.Random) -> tuple[object, ...]:
    joined = date(2021, 1, 1) + timedelta(days=chance.randrange(1500))
    contract = chance.choices(list(CONTRACT_RISK), [5, 3, 2])[0]
    fee, complaints = round(chance.uniform(15, 110), 2), min(int(chance.expovariate(0.9)), 6)
    risk = CONTRACT_RISK[contract] + (fee - 60) / 35 + 0.7 * complaints + 0.4 * (joined.year - 2023)
    churned = "yes" if risk + chance.gauss(-2.2, 1.4) > 0 else "no"
    # The newest thousand are today's customers, of whom nobody knows yet.
    return (
        f"C{number:05}",
        f"user{number}@example.org",
        str(joined),
        contract,
        fee,
        complaints,
        churned if number <= 5000 else None,
    )


def main(path: str) -> None:
    chance = random.Random(1)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(
            "CREATE TABLE customers "
            "(id TEXT PRIMARY KEY, email TEXT, joined TEXT, contract TEXT, fee REAL, complaints INTEGER, churned TEXT)"
        )
        rows = (customer(number, chance) for number in range(1, 6001))
        database.executemany("INSERT INTO customers VALUES (?, ?, ?, ?, ?, ?, ?)", rows)


if __name__ == "__main__":
    main(sys.argv[1])
