import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kbstore
from kbstore.learners.tables.cleaning import STEPS, cleaner

STYLE = "<style>" + ".c1{font-family:Arial;margin:0} " * 30 + "</style>"
MAIL = {"c1": "my invoice is wrong", "c2": "I cannot log in"}


@pytest.mark.parametrize(
    ("cell", "visible"),
    [
        (f"<html><head>{STYLE}<title>x</title></head><body><p>Hello</p><script>a()</script></body></html>", "Hello"),
        ("one<br>two &amp; th<b>ree</b><!-- no -->", "one\ntwo & three"),
        ("<table><tr><td>a</td><td>b</td></tr></table>", "a\nb"),
        ('<div style="display: none">preview</div><p hidden>x</p><p>shown<o:p></o:p></p>', "shown"),
        ("<p>a List<String> from <bob@example.org></p>", "a List<String> from <bob@example.org>"),
    ],
)
def test_html_is_reduced_to_its_visible_text(cell, visible):
    assert cleaner(["html"], "text")(cell) == visible


@pytest.mark.parametrize(
    "cell", ["List<String> x", "a < b and c > d", "how do I centre a <div>?", "R&amp;D", "Map<A, B>"]
)
def test_plain_text_with_angle_brackets_stays(cell):
    assert cleaner(["html"], "text")(cell) == cell


@pytest.mark.parametrize(
    ("cell", "own"),
    [
        ("New.\n\nOn Mon, 3 May 2024, Bob <b@example.org>\nwrote:\n> old", "New."),
        ("On 3 May, Bob wrote:\n> old\n\nMy answer\nSent from my iPhone", "My answer"),
        ("New\n\n-----Original Message-----\nFrom: a\nSent: b\n\nold", "New"),
        ("New\nFrom: a\nSent: b\nSubject: c\n\nold\nolder", "New"),
        ("Neu\n\nViele Grüße\nHans\n\nAm 3.5.2024 schrieb Bob:\n> alt", "Neu"),
        ("Hi,\nThanks, but it still fails:\n- one\n- two\n-- \nAnn", "Hi,\nThanks, but it still fails:\n- one\n- two"),
        ("<div>New</div><div class=gmail_quote>Bob:<blockquote>old</blockquote></div>", "New"),
        ("> only\n> quoted", "> only\n> quoted"),
    ],
)
def test_quoted_replies_and_signatures_are_dropped(cell, own):
    assert cleaner(["html", "quotes"], "text")(cell) == own


@pytest.mark.parametrize(
    ("cell", "masked"),
    [
        ("write to o'neil+kb@mail.example.org.", "write to [email]."),
        ("連絡先はann@example.jpです", "連絡先は[email]です"),
        ("(555) 010-4567, 555.010.4567, 030/1234567 or +49 (0)30 123456", "[phone], [phone], [phone] or [phone]"),
        ("DE89 3704 0044 0532 0130 00, gb29nwbk60161331926819", "[account], [account]"),
        ("card 4111-1111-1111-1111, account 12345678", "card [account], account [account]"),
        ("order 7001 of 12.05.2024 10:30 for 1,250,000.00", "order 7001 of 12.05.2024 10:30 for 1,250,000.00"),
        ("415  555  0171, 415 – 555 – 0171, 090ー1234ー5678, (0-612) 34567", "[phone], [phone], [phone], [phone]"),
        ("es91 2100 0418 4502 0005 1332 from gb29 nwbk 6016 1331 9268 19", "[account] from [account]"),
        ("太郎@example.jp, ann (at) example.org, ?to=ann%40example.org", "[email], [email], ?to=[email]"),
        ("my order: 415-555-0171, to order 0800 123456", "my order: [phone], to order [phone]"),
        ("invoice 4111111111111111 of 50 € 4155550171", "invoice [account] of 50 € [account]"),
    ],
)
def test_contacts_are_replaced_by_their_kind(cell, masked):
    assert cleaner(["contacts"], "text")(cell) == masked


@pytest.mark.parametrize(
    "cell",
    [
        "03/05/24 14:30, 2024-05-03T14:30:15.123456Z, 09.00-17.00",
        "1.250.000 €, 1 250 000,50, ¥1250000, 1250000円, EUR 1500000, 12345678.90, 1000-2000, 48.137154",
        "order #1234567, Order no. 112-3456789-1234567, ORD-2024-001234, Bestellnummer 4500012345, 注文番号は12345678",
        "version 10.0.19045.3803 of pkg@1.2.3",
    ],
)
def test_dates_amounts_and_order_numbers_are_no_contacts(cell):
    assert cleaner(["contacts"], "text")(cell) == cell


PIECES = ["<p>", "</p>", "&lt;b&gt;", "&lt;/b&gt;", "<br>", "\n", "> ", "-- \n", "Thanks,", "a@b.org", "555", " ", "x"]


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12))
def test_cleaning_twice_is_cleaning_once(pieces):
    clean = cleaner(STEPS, "text")
    once = clean("".join(pieces).strip())
    assert clean(once) == once == once.strip()


def test_the_visible_text_decides_unless_cleaning_is_off(store):
    rows = [{"text": f"{STYLE}<p>{MAIL['c1']}</p>", "class": "c1"}, {"text": MAIL["c2"], "class": "c2"}]
    store.train("m", rows)
    store.train("raw", rows, clean="none")
    case = f"{STYLE}<p>{MAIL['c2']}</p>"
    assert store.model("m").classify(case).label == store.model("m").classify_many([case]).labels[0] == "c2"
    assert store.model("raw").classify(case).label == "c1"


def test_no_contact_is_stored_by_training_or_teaching(kb):
    Path("mail.csv").write_text("text,class\ncall 030/1234567,c1\nwrite to ann@example.org,c2\n")
    kb("train", "m", "mail.csv", "--clean", "contacts")
    kb("learn", "m", "--as", "c2", "or bob@example.org")
    kb("train", "m", "mail.csv")
    assert not any(secret in Path("kb.fs").read_bytes() for secret in (b"1234567", b"example.org"))
    assert json.loads(kb("classify", "m", "eve@elsewhere.net", "--json").stdout)["label"] == "c2"


def test_an_unknown_step_is_refused(store):
    with pytest.raises(kbstore.UsageError, match="Did you mean 'quotes'"):
        store.train("m", [{"text": text, "class": label} for label, text in MAIL.items()], clean="quote")


@pytest.mark.parametrize(
    ("cell", "shown"),
    [
        ('<div style="max-height:0;overflow:hidden">teaser</div><p style="opacity:0.9">body</p>', "body"),
        ('<span style="font-size:0">teaser</span><div style="font-size:0px"><p>body</p></div>', "body"),
        ("<style>.a,#b{display:none}@media print{.c{display:none}}</style><p class=a>x</p><p class=c>body</p>", "body"),
        ('<p>a <my-tag x="1">b</my-tag> <area href="u"> Set<T> <b@x.org></p>', "a b Set<T> <b@x.org>"),
        ('<font color="red">body', "body"),
        ("Why does `<script>run()</script>` fail?", "Why does `<script>run()</script>` fail?"),
    ],
)
def test_only_what_a_reader_sees_of_html_is_kept(cell, shown):
    assert cleaner(["html"], "text")(cell) == shown


@pytest.mark.parametrize("closing", ["Cheers,", "Regards", "Yours sincerely,", "Viele Grüße", "よろしくお願いします。"])
def test_a_signature_follows_any_common_closing(closing):
    assert cleaner(["quotes"], "text")(f"It is broken.\n\n{closing}\nAnn\nBilling") == "It is broken."


def test_a_journey_is_no_header_of_a_mail():
    mail = "Hello\nFrom: Berlin\nTo: Paris\nPlease cancel this flight"
    assert cleaner(["quotes"], "text")(mail) == mail


@pytest.mark.parametrize(
    ("cell", "shown"),
    [
        ("The page <title> is wrong<br>please fix it", "The page <title> is wrong\nplease fix it"),
        ("<p>my <script> tag and <!-- marks fail</p>", "my <script> tag and <!-- marks fail"),
        ("if a <b and c<br>it fails", "if a <b and c\nit fails"),
        ('<p style="fill-opacity:0">one</p><p style="backface-visibility:hidden">two</p>', "one\ntwo"),
    ],
)
def test_words_after_a_tag_that_is_only_mentioned_stay(cell, shown):
    assert cleaner(["html"], "text")(cell) == shown


@pytest.mark.parametrize(
    "line",
    [
        *("--", "Thank you,", "Regards", "the app wrote:", "On start the app wrote:", "On day 2 the app wrote:"),
        *("Sent from my old address", "Date: 3 May\nSubject: my order", "_____", "From: Rome\nTo: Oslo\nDate: 3 May"),
    ],
)
@pytest.mark.parametrize("request_", ["Please cancel my order.", "refund please", "返金してください"])
def test_a_request_after_what_looks_like_the_end_stays(line, request_):
    mail = f"Hello\n{line}\n{request_}"
    assert cleaner(["quotes"], "text")(mail) == mail


@pytest.mark.parametrize(
    "earlier",
    [
        "________________\nDe: Ana <ana@example.org>\nEnviado el: lunes, 3 de mayo\nPara: Bo\nAsunto: Hola\n\nold",
        "差出人: 太郎\n送信日時: 2024年5月3日 10:00\n宛先: 花子\n件名: 請求\n\nold",
        "De\u00a0: Anne\nEnvoyé\u00a0: lundi 3 mai\nÀ\u00a0: Bo\nObjet\u00a0: Facture\n\nold",
        "El lun, 3 may 2024 a las 10:00, Ana (<ana@example.org>) escribió:\n> old",
        "Op ma 3 mei 2024 om 10:00 schreef Jan <jan@example.org>:\nold",
        "2024年5月3日(金) 10:00 太郎 <taro@example.jp>:\n> old",
        "Thank you,\nAnn Lee\nHead of Billing, Example Ltd.\nTel: 555 0100\nwww.example.org",
    ],
)
def test_earlier_mail_is_dropped_in_each_language(earlier):
    assert cleaner(["quotes"], "text")(f"It fails.\n\n{earlier}") == "It fails."


def test_an_older_version_cleans_as_it_did():
    clean = cleaner(["html", "quotes"], "text", cautious=False)
    assert clean("The page <title> is wrong<br>please fix it") == "The page"
    assert clean("Hello\nThank you,\nPlease cancel my order.") == "Hello"
