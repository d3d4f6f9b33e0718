from pathlib import Path

import pytest

import kbstore


def trained(store, text, name="data.csv"):
    Path(name).write_text(text, encoding="utf-8")
    return store.train("m", name, learner="ib1")


def test_a_cell_that_trained_as_a_number_is_one_in_a_record_too(store):
    trained(store, "share,y\n12%,a\n50%,b\n90%,c\n")
    model = store.model("m")
    assert [model.classify({"share": "55%"}).label, *model.classify_many([{"share": "85 %"}]).labels] == ["b", "c"]
    with pytest.raises(kbstore.InputError, match="could be 2 or 2000"):
        model.classify({"share": "2,000"})


@pytest.mark.parametrize("cells", [["$12", "€12", "£12"], ["1-", "2-", "1"]])
def test_mixed_currencies_and_grades_stay_as_they_were_written(store, cells):
    assert trained(store, "p,class\n" + "".join(f"{cell},c{n}\n" for n, cell in enumerate(cells))).columns == {
        "p": "nominal"
    }


def test_stray_quotes_in_a_tsv_file_swallow_no_rows(store):
    with pytest.raises(kbstore.InputError, match="line 2 opens a quote"):
        trained(store, 'text\tclass\n"hello there\ta\nsecond one\tb\nhe is 5"\tc\nlast\td\n', "data.tsv")
    assert trained(store, 'text\tclass\n"two\nlines"\ta\nlast\td\n', "data.tsv").instances == 2


def test_a_lone_column_may_have_decimal_commas(store):
    trained(store, "a;y\n1,5;small\n2,5;large\n")
    Path("ask.csv").write_text("a\n1,4\n2,4\n")
    assert store.model("m").classify_many("ask.csv").labels == ["small", "large"]


def test_a_first_row_that_nothing_proves_to_be_a_header_is_not_dropped_silently(store, caplog):
    trained(store, "red,small,apple\ngreen,big,melon\nyellow,long,banana\n")
    assert "--no-header" in caplog.text


def test_a_frames_columns_may_be_numbers_and_its_rows_are_cases(store):
    frame = pytest.importorskip("pandas").DataFrame([["a", 1, 2], ["b", 3, 4]])
    assert store.train("m", frame, learner="ib1", label=0).label == "0"
    assert store.model("m").classify(frame.iloc[1]).label == "b"
    assert kbstore.compare(frame, test=frame, learners="ib1", label=0).label == "0"
