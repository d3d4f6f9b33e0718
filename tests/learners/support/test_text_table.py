"""The table for people, as text and as HTML."""

from kbstore.learners.support.text_table import TextTable


def test_wide_and_combining_characters_keep_the_columns_aligned():
    table = TextTable(["case", "rows"], [["電気を", 3], ["cafe\u0301", 12], ["ภาษาที่", None]])
    assert table.lines() == ["case    rows", "電気を     3", "cafe\u0301      12", "ภาษาที่"]


def test_control_characters_cannot_steer_a_terminal():
    assert TextTable(["a\nb"], [["\x1b[2J"]]).lines() == ["a\\nb", "\\x1b[2J"]


def test_markup_in_any_part_stays_text():
    html = TextTable(["<i>"], [["<script>"]], title="<b>").html(with_caption=True)
    assert "<caption>&lt;b&gt;</caption>" in html
    assert "<th>&lt;i&gt;</th>" in html
    assert "<td>&lt;script&gt;</td>" in html


def test_the_heading_says_when_rows_are_left_out():
    assert TextTable(["id"], [[1]], title="Errors", total=1200).heading == "Errors (1 of 1,200)"
    assert TextTable(["id"], [[1]], title="Errors", total=1).heading == "Errors"
