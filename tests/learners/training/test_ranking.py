import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from kbstore.learners.training.selection import race
from kbstore.learners.training.selection.ranking import Predictions, is_clearly_worse, mean_auc
from kbstore.learners.training.selection.significance import first_tie_with_best

ROWS = 6000


def rare_class_predictions(seed):
    """Two common classes that both models tell apart alike, and a rare one that only the second model ranks."""
    generator = np.random.default_rng(seed)
    truth = generator.choice(3, ROWS, p=[0.495, 0.495, 0.01])
    common = np.where(generator.random(ROWS) < 0.8, truth == 0, truth != 0) * 0.6 + 0.2
    signal = generator.normal(size=ROWS) + 0.7 * (truth == 2)

    def predictions(rare):
        return Predictions(
            np.column_stack([(1 - rare) * common, (1 - rare) * (1 - common), rare]), truth, np.ones(ROWS)
        )

    return predictions(np.full(ROWS, 0.01)), predictions(0.008 * np.exp(0.7 * signal))


def test_the_auc_is_scikit_learns_with_ties_and_weights():
    generator = np.random.default_rng(0)
    truth, weights, confidences = generator.integers(3, size=200), generator.random(200), generator.random((200, 3))
    confidences = (confidences + 0.3 * np.eye(3)[truth]).round(1)
    expected = [roc_auc_score(truth == n, confidences[:, n], sample_weight=weights) for n in range(3)]
    assert mean_auc(Predictions(confidences, truth, weights))[0] == pytest.approx(np.mean(expected))


@pytest.mark.parametrize("seed", range(3))
def test_a_tie_in_log_loss_does_not_go_to_a_model_that_is_blind_to_a_rare_class(seed, monkeypatch):
    blind, seeing = rare_class_predictions(seed)
    baseline = 0.74
    assert first_tie_with_best([blind.losses, seeing.losses], baseline) == 0
    assert not is_clearly_worse(seeing, blind)
    monkeypatch.setattr(race.Trial, "penalised_losses", property(lambda trial: trial.losses))
    trials = [race.Trial(None, 1, ROWS, None, each, None, each.losses, None) for each in (blind, seeing)]
    (kept,) = race._without_worse_ranking(trials, baseline)
    assert kept.predictions is seeing


def test_lower_confidence_in_a_rare_class_is_clearly_worse_although_it_ranks_alike():
    _, seeing = rare_class_predictions(0)
    assert is_clearly_worse(seeing._replace(confidences=seeing.confidences * [1, 1, 0.5]), seeing)
    assert not is_clearly_worse(seeing._replace(confidences=seeing.confidences * [1, 1, 0.98]), seeing)


@pytest.mark.parametrize(("separation", "is_worse"), [(0.75, True), (2.5, False)])
def test_a_small_gap_in_auc_counts_where_many_pairs_are_ranked_wrongly(separation, is_worse):
    generator, rows = np.random.default_rng(0), 40_000
    truth, noise = np.arange(rows) % 2, generator.normal(size=rows)
    signal = generator.normal(size=rows) + separation * (truth - 0.5)

    def predictions(scores):
        chance = 1 / (1 + np.exp(-scores))
        return Predictions(np.column_stack([1 - chance, chance]), truth, np.ones(rows))

    candidate, rival = predictions(signal + 0.2 * noise), predictions(signal)
    assert 0.002 < mean_auc(rival)[0] - mean_auc(candidate)[0] < 0.0045
    assert is_clearly_worse(candidate, rival) == is_worse
