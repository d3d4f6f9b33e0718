import pytest

from kbstore.databases.urls import PostgreSQLURL


@pytest.mark.parametrize(
    ("url", "shown", "password"),
    [
        ("postgresql://kb:lamp%40post@db:5432/app", "postgresql://kb@db:5432/app", "lamp@post"),
        ("postgresql+psycopg://kb:lamp/post@db/app", "postgresql://kb@db/app", "lamp/post"),
        ("postgres://kb:lamp@one:1,two:2/app", "postgres://kb@one:1,two:2/app", "lamp"),
        ("postgresql:///app?password=lamp&host=/run/postgresql", "postgresql:///app?host=/run/postgresql", "lamp"),
    ],
)
def test_the_password_is_kept_apart_from_the_rest(url, shown, password):
    parsed = PostgreSQLURL.parse(url)
    assert (parsed.without_secrets, parsed.settings["password"], parsed.database) == (shown, password, "app")
    assert "lamp" not in repr(parsed)


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://kb:lamp@post@db/app",
        "postgresql://db:5432/app?password=lamp@post",
        "postgresql://db/app?password=lamp&post",
    ],
)
def test_a_url_is_refused_if_part_of_its_password_could_be_taken_for_something_else(url):
    assert PostgreSQLURL.parse(url) is None
