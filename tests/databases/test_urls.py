import pytest

from kbstore.databases.urls import PostgreSQLURL


@pytest.mark.parametrize(
    ("url", "shown", "password"),
    [
        ("postgresql://kb:se%40cret@db:5432/app", "postgresql://kb@db:5432/app", "se@cret"),
        ("postgresql+psycopg://kb:se/cret@db/app", "postgresql://kb@db/app", "se/cret"),
        ("postgres://kb:secret@one:1,two:2/app", "postgres://kb@one:1,two:2/app", "secret"),
        ("postgresql:///app?password=secret&host=/run/postgresql", "postgresql:///app?host=/run/postgresql", "secret"),
    ],
)
def test_the_password_is_kept_apart_from_the_rest(url, shown, password):
    parsed = PostgreSQLURL.parse(url)
    assert (parsed.without_secrets, parsed.settings["password"], parsed.database) == (shown, password, "app")
    assert "cret" not in repr(parsed)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://kb:se@cret@db/app",
        "postgresql://db:5432/app?password=se@cret",
        "postgresql://db/app?password=se&cret",
    ],
)
def test_a_url_is_refused_if_part_of_its_password_could_be_taken_for_something_else(url):
    assert PostgreSQLURL.parse(url) is None
