def test_a_number_in_a_numeric_cell_or_in_the_time_of_a_lesson_gives_no_warning(store):
    store.train("m", [{"age": age, "class": "old" if age > 40 else "young"} for age in range(20, 60)], learner="ib1")
    store.learn("m", [{"age": 70, "class": "old"}], author="desk seven")
    assert store.erase(["42", store.corrections("m")[0].time[:4]]).warnings == []
    assert "outside its instances" in store.erase("desk seven").warnings[0]
