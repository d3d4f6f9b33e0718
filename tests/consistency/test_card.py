"""A person who has only the printed card gets kb's probability and kb's answer."""

import html
import math
import re
from pathlib import Path

import pytest
from consistency.grid import CASES, LESSONS, TRAINING, inputs
from made_tables import crossed

from kbstore.learners.answering.calibration import Calibration

NUMBER = r"[-+]?\d+(?:\.\d+)?(?:e[-+]?\d+)?"


def meets(cell, name):
    """Return whether a cell is in a range, by the name that the card prints for it."""
    if isinstance(cell, str):
        return cell in name.split(", ")
    if found := re.fullmatch(rf"({NUMBER}) to (< )?({NUMBER})", name):
        return float(found[1]) <= cell and (cell < float(found[3]) if found[2] else cell <= float(found[3]))
    if found := re.fullmatch(rf"(<|>=) ({NUMBER})", name):
        return (cell < float(found[2])) == (found[1] == "<")
    return bool(re.fullmatch(NUMBER, name)) and cell == float(name)


class PrintedCard:
    """Reads the output of `kb show`, and uses nothing else."""

    def __init__(self, text):
        self.text = text
        blocks = text[text.lower().index("add the base") :].split("\n\n")[1:]
        base, *self.terms = ([re.split(r"\s{2,}", line.strip()) for line in each.splitlines()] for each in blocks)
        self.classes, self.base = base[0], list(map(float, base[1][1:]))

    def scores(self, case):
        met = [self.base]
        for header, *lines in self.terms:
            columns = header[0].removesuffix(" (from lessons)").split(" × ")
            if len(header) == 1:
                (across, *lines), (first, second) = lines, columns
                cells = [zip(across, points, strict=True) for name, *points in lines if meets(case[first], name)]
                met += [[float(points)] for line in cells for name, points in line if meets(case[second], name)]
            else:
                cells = [case[column] for column in columns]
                met += [map(float, points) for name, *points, _ in lines if all(map(meets, cells, name.split(" × ")))]
        return [round(sum(points), 2) for points in zip(*met, strict=True)]

    def probabilities(self, case):
        scores = self.scores(case)
        power = float(found[1]) if (found := re.search(rf"\^({NUMBER})", self.text)) else 1
        slope = float(re.search(rf"exp\(-({NUMBER}) ×", self.text)[1])
        if len(scores) == 1:
            return {self.classes[0]: 1 / (1 + math.exp(-slope * math.copysign(abs(scores[0]) ** power, scores[0])))}
        weights = [math.exp(-slope * (max(scores) - score) ** power) for score in scores]
        return {label: weight / sum(weights) for label, weight in zip(self.classes, weights, strict=True)}

    def label(self, case):
        for premises, label in re.findall(r"^Rule \d+: if (.*) then (.*)\.$", self.text, re.MULTILINE):
            if all(self._holds(case, *premise.split(" ")) for premise in premises.split(" and ")):
                return label
        return self._by_cut_offs(*self.scores(case)) if len(self.classes) == 1 else self._by_probabilities(case)

    @staticmethod
    def _holds(case, column, relation, value):
        if relation == "=":
            return case[column] == value
        return {">": case[column] > float(value), ">=": case[column] >= float(value)}[relation]

    def _by_cut_offs(self, score):
        labels = []
        for scores, label in re.findall(r"^At (.*), (?:the answer is (.*)|there is no answer)\.$", self.text, re.M):
            ends = list(map(float, re.findall(NUMBER, scores)))
            low = ends[0] if ends and "or less" not in scores else -math.inf
            high = ends[-1] if ends and "or more" not in scores else math.inf
            if low <= score <= high:
                labels.append(label or None)
        [label] = labels
        return label

    def _by_probabilities(self, case):
        probabilities = self.probabilities(case)
        costs = {label: float(times) for times, label in re.findall(rf"({NUMBER}) for (\w+),", self.text)}
        best = max(probabilities, key=lambda label: probabilities[label] * costs.get(label, 1))
        threshold = re.search(rf"probability is below ({NUMBER})", self.text)
        return None if threshold and probabilities[best] < float(threshold[1]) else best


def assert_card_gives_the_answers(card, model, cases):
    for case, answer in zip(cases, model.classify_many(cases), strict=True):
        assert card.label(case) == answer.label
        if answer.explain().facts.get("policy") != "rule":
            for label, probability in card.probabilities(case).items():
                assert probability == pytest.approx(answer.probability(label), abs=1e-5)


def test_the_printed_card_adds_up_to_the_probability_and_the_answer(grid, setting, kb):
    version = grid.version("scorecard", setting)
    card = PrintedCard(kb("show", version.ref, "--depth", 0, "--store", version.location).stdout)
    assert ("taught example" in card.text) == (setting in ("lessons", "everything"))
    cases = [case for case in [*CASES, *map(inputs, TRAINING)] if case not in map(inputs, LESSONS)]
    assert_card_gives_the_answers(card, version.model, cases)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_card_with_pairs_and_a_calibration_that_bends_the_score(store, kb, classes, monkeypatch):
    calibration = Calibration(votes=False, temperature=1.7, rows=400, power=0.75)
    monkeypatch.setattr("kbstore.learners.training.fitting.fit_temperature", lambda *_: calibration)
    store.train("m", crossed(400, 1, classes), learner="scorecard", params={"pairs": 1})
    store.policy("m", cost={"q": 3}, precision=0.9)
    card = PrintedCard(kb("show", "m", "--depth", 0).stdout)
    assert "a × b" in card.text
    assert_card_gives_the_answers(card, store.model("m"), crossed(80, 2, classes))


def test_a_scaled_card_alone_gives_the_score_the_probability_and_the_answer(store, kb):
    store.train("m", crossed(400, 1, 2), learner="scorecard", params={"pairs": 1, "base_score": 650, "pdo": 25})
    store.policy("m", cost={"q": 3})
    card, cases = PrintedCard(kb("show", "m", "--depth", 0).stdout), crossed(80, 2, 2)
    formula = rf"probability of (\w+) is 1 / \(1 \+ ({NUMBER}) × 2\^\(\(score - ({NUMBER})\) / ({NUMBER})"
    label, *numbers = re.search(formula, card.text).groups()
    odds, base, pdo = map(float, numbers)
    for case, answer in zip(cases, store.model("m").classify_many(cases), strict=True):
        assert (card.scores(case), card.label(case)) == ([answer.points], answer.label)
        assert 1 / (1 + odds * 2 ** ((answer.points - base) / pdo)) == pytest.approx(
            answer.probability(label), abs=1e-6
        )


def test_the_page_says_what_the_text_says(grid, setting):
    version = grid.version("scorecard", setting)
    version.store.write_html(version.ref, "card.html")
    page = html.unescape(Path("card.html").read_text())
    lines = version.model.show().learned
    notes = lines[: lines.index("")]
    assert any(note.startswith("At a score") for note in notes)
    assert [note for note in notes if note not in page] == []


def test_the_page_of_a_tree_has_its_policy(grid):
    version = grid.version("c45", "everything")
    version.store.write_html(version.ref, "tree.html")
    page = html.unescape(Path("tree.html").read_text())
    assert "costs are 5 for yes" in page
    assert "Rule 2: if late > 3 then yes." in page
