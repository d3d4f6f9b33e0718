"""The first paper's twelve learners on MASSIVE in three languages, as Markdown: python -m benchmarks.study"""

import sys

from kbstore import comparing
from kbstore.reports import summaries

from .harness import DATA, data_file

LANGUAGES = {"en": "English", "de": "German", "ja": "Japanese"}
PAPER = "ib1 ib1-ig bin-cat bin-pro bs-tree bd-tree igtree c45 foil bin-rules c45-rules se-tree"
LEARNERS = [*PAPER.split(), "svm-pro"]
"""With kb's own learner for text beside them."""


def main() -> None:
    if not DATA.is_dir():
        sys.exit("Skipped: KB_DATA does not name a folder with the public data sets.")
    for code, language in LANGUAGES.items():
        train, test = (data_file(f"intents/massive-{code}.{part}") for part in ("train", "test"))
        comparison = comparing.compare(train, test=test, learners=LEARNERS, ignore=["lang", "annotated"])
        table = summaries.comparison_table(comparison)
        print(f"\n### {language}\n")
        for row in [table.header, ["---"] + ["--:"] * (len(table.header) - 1), *table.rows]:
            print(f"| {' | '.join(row)} |")
        for name, reason in comparison.skipped.items():
            print(f"\nSkipped {name}: {reason}")
        sys.stdout.flush()


if __name__ == "__main__":
    main()
