def test_a_word_matches_without_its_accents_unless_they_tell_trained_words_apart(store):
    rows = [("canción", "music"), ("lámpara", "light"), ("sí", "yes"), ("si", "if")]
    store.train("m", [{"text": text, "class": label} for text, label in rows], learner="bin-cat")
    asked, labels = ["cancion", "lampará", "sí", "si", "sì"], ["music", "light", "yes", "if", None]
    model = store.model("m")
    assert model.classify_many(asked).labels == [model.classify(text).label for text in asked] == labels
