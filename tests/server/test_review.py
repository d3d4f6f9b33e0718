"""The review queues, through the requests that the page's script makes."""

import html
import itertools
import re
import secrets
import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest
from made_tables import tagged_tickets
from servers import postgresql
from serving import eventually, serving_here
from support import EXAMPLES

import kbstore

CASES = ["kill those lights", "is it going to pour", "wake me at dawn", "something jazzy", "too bright in here"]
NOISY = [
    {"text": f"{word} {case} {n}", "class": word} for word in ("refund", "password") for case in CASES for n in "ab"
]
NOISY.append({"text": "a refund please", "class": "password"})


class Page:
    """One open review page. Cases are named by their text."""

    def __init__(self, server, model="m", queue="log", role="review"):
        self.server, self.role, self.ids = server, role, {}
        self.sitting = {"model": model, "queue": queue, "session": secrets.token_hex(16)}

    def ask(self, action, status=200, **body):
        return self.server.post(f"/review/{action}", role=self.role, status=status, **self.sitting, **body)

    def take(self, count=10):
        self.reply = self.ask("next", count=count)
        texts = []
        for case in self.reply["cases"]:
            shown = re.search(r'class="case.*?>(.*?)</(p|dl)>', case["html"], re.DOTALL)[1]
            texts.append(" ".join(html.unescape(re.sub("<.*?>", "", shown)).split()))
            self.ids[texts[-1]] = case["id"]
        return texts

    def look(self):
        """The cases that wait, which are then freed again."""
        texts = self.take()
        self.ask("leave")
        return sorted(texts)

    def counts(self):
        counts = self.ask("next", count=0)["counts"]
        return counts["waiting"], counts["held"], counts["skipped"]

    def do(self, action, text, **body):
        return self.ask(action, id=self.ids[text], **body)

    def upload(self, content, name="new.csv", status=200, **options):
        query = {"model": self.sitting["model"], "name": name, **options}
        return self.server.request(
            "POST", "/review/upload", role=self.role, status=status, params=query, content=content
        ).json()


def ask_of(server, ref, cases):
    """Have cases answered, and wait until they are in the log."""
    answers = server.post("/v1/classify", model=ref, cases=cases)["answers"]
    server.get(f"/v1/answers/{answers[-1]['id']}")
    return answers


def taught(store, ref="m"):
    return [(it.values["text"], it.label) for it in store.model(ref).query("instances", taught=True)]


@pytest.fixture
def here(store):
    store.train("m", EXAMPLES / "intents.csv")
    with serving_here(store, "kb.fs", log="answers.db") as server:
        yield server


def test_a_decision_corrects_the_reference_on_the_page(here, store):
    store.tag("m", "prod")
    for ref in ("m@prod", "m"):
        ask_of(here, ref, CASES[:2])
    name, prod = Page(here), Page(here, "m@prod")
    name.look()
    name.do("decide", CASES[0], label="drama")
    assert (name.look(), prod.look()) == ([CASES[1]], sorted(CASES[:2]))
    prod.do("decide", CASES[1], label="rain")
    assert taught(store, "m@prod") == [(CASES[1], "rain")]
    assert (name.look(), prod.look()) == ([], [CASES[0]])


def test_on_a_protected_tags_page_the_name_is_corrected_and_the_case_is_done(here, store):
    store.tag("m", "prod", protect=True)
    ask_of(here, "m@prod", CASES[:1])
    page = Page(here, "m@prod")
    page.take()
    page.do("decide", CASES[0], label="drama")
    assert (taught(store), taught(store, "m@prod"), page.look()) == ([(CASES[0], "drama")], [], [])
    assert "is protected" in here.get("/review", model="m@prod").text


def test_the_answers_of_a_removed_tag_still_come_up(here, store):
    store.tag("m", "trial")
    ask_of(here, "m@trial", CASES)
    store.untag("m", "trial")
    assert Page(here).look() == sorted(CASES)
    here.get("/review", model="m")


@pytest.mark.parametrize("undoing", ["rollback", "retract", "fresh"])
def test_a_case_comes_up_again_when_its_correction_is_gone(here, store, undoing):
    ask_of(here, "m", CASES[:2])
    page = Page(here)
    page.look()
    saved = page.do("decide", CASES[0], label="drama")
    assert page.look() == [CASES[1]]
    if undoing == "fresh":
        store.train("m", EXAMPLES / "intents.csv", fresh=True)
    else:
        store.rollback("m") if undoing == "rollback" else store.retract("m", saved["corrections"])
    assert page.look() == sorted(CASES[:2])


def test_the_same_inputs_come_up_once_and_a_guess_does_not_settle_a_case(here, store):
    ask_of(here, "m", ["Time for bed", "time  for BED!", "guessed at"])
    store.learn("m", ["guessed at"], label="drama", provisional=True)
    page = Page(here)
    bed, guessed = sorted(page.take(), key=len, reverse=True)
    assert guessed == "guessed at"
    page.do("decide", bed, label="sleep")
    ask_of(here, "m", ["TIME FOR BED"])
    page.ask("leave")
    assert page.look() == [guessed]


def test_two_texts_of_one_ticket_do_not_come_up_in_turn(here, store):
    store.train("t", EXAMPLES / "tickets.csv", label="queue", key="ticket")
    ask_of(here, "t", [{"ticket": "X1", "text": text} for text in CASES[:2]])
    page = Page(here, "t")
    for text in page.take():
        page.do("decide", text, label="returns")
    assert (len(taught(store, "t")), page.look()) == (1, [])


def test_a_decision_and_its_undoing_can_be_repeated(here, store):
    ask_of(here, "m", CASES[:1])
    page = Page(here)
    [text] = page.take()
    first = page.do("decide", text, label="drama")
    assert page.do("decide", text, label="drama", again=True) == first
    assert "labelled drama by reviewer" in page.do("decide", text, label="other", status=409)["error"]
    second = page.do("decide", text, label="other", again=True)
    assert taught(store) == [(text, "other")]
    for _ in range(2):
        assert "other" not in page.do("undo", text, corrections=second["corrections"])["classes"]
    assert (taught(store), store.corrections("m")) == ([], [])


def test_a_decision_that_arrives_twice_at_once_is_taught_once(server, intents):
    ask_of(server, intents, CASES[:1])
    page = Page(server, intents)
    [text] = page.take()
    body = page.sitting | {"id": page.ids[text], "label": "drama"}
    headers = {"Authorization": f"Bearer {server.tokens['review']}"}
    with ThreadPoolExecutor(4) as threads:
        replies = list(threads.map(lambda _: server.http.post("/review/decide", json=body, headers=headers), range(4)))
    assert {reply.status_code for reply in replies} <= {200, 503}
    assert taught(server.store, intents) == [(text, "drama")]


def test_holds_skips_and_logged_answers_expire(here, clock):
    ask_of(here, "m", CASES[:2])
    first, second = Page(here), Page(here, role="admin")
    held, skipped = first.take()
    first.do("skip", skipped)
    assert second.counts() == (0, 1, 1)
    clock.advance(601)
    assert second.take() == [held]
    assert "Another reviewer" in first.do("decide", held, label="late", status=409)["error"]
    clock.advance(86_400)
    assert first.look() == sorted(CASES[:2])
    clock.advance(30 * 86_400)
    eventually(lambda: first.look() == [])
    first.do("decide", held, label="later", status=404)


def test_a_queue_reaches_past_thousands_of_repeats_of_what_is_taught(here, store):
    model = store.model("m", log="answers.db")
    model.classify_many(["zzz qqq"] * 6000 + ["switch the lights off at once"])
    store.learn("m", ["zzz qqq"], label="noise")
    page = Page(here)
    assert eventually(page.look) == ["switch the lights off at once"]
    eventually(lambda: page.ask("next", count=0)["counts"]["complete"])
    assert page.counts() == (1, 0, 0)


def test_spot_checks_are_outcomes_and_the_other_queues_decisions_are_not(here, store):
    store.tag("m", "prod")
    [answer, *_] = ask_of(here, "m@prod", ["lights off please"] * 3)
    here.post("/v1/classify", model="m@prod", cases=["zzz"], min_confidence=1)
    ask_of(here, "m", CASES[:1])
    queue = Page(here, "m@prod")
    queue.look()
    queue.do("decide", CASES[0], label="drama")
    page = Page(here, "m@prod", "spot")
    assert page.take() == ["lights off please"] * 3
    ids = [case["id"] for case in page.reply["cases"]]
    for each, label in zip(ids, [answer["label"], answer["label"], "drama"], strict=True):
        page.ask("decide", id=each, label=label)

    def figures():
        report = store.monitor("m@prod", log="answers.db")
        return report.outcomes, report.precision

    assert (figures(), page.look(), len(taught(store))) == ((3, pytest.approx(2 / 3)), [], 1)
    lesson = page.ask("teach", id=ids[2], label="drama")
    assert taught(store, "m@prod")[-1] == ("lights off please", "drama")
    page.ask("undo", id=ids[2], corrections=lesson["corrections"])
    assert (figures(), len(taught(store, "m@prod"))) == ((2, 1), 1)


def test_a_suspect_is_relabelled_on_its_tag_and_returns_after_a_rollback(here, store):
    store.train("noisy", NOISY)
    store.tag("noisy", "prod")
    page = Page(here, "noisy@prod", "suspect")
    [text] = page.take()
    saved = page.do("decide", text, label="refund")
    assert page.do("decide", text, label="refund", again=True) == saved
    assert next(store.model("noisy@prod").query("instances", feature=text)).label == "refund"
    assert page.look() == []
    store.rollback("noisy@prod")
    assert page.look() == [text]


def test_a_confirmed_label_has_an_author_and_leaves_the_audit(here, store, kb):
    store.train("noisy", NOISY)
    page = Page(here, "noisy", "suspect")
    [text] = page.take()
    assert text in kb("audit", "noisy").stdout
    page.do("decide", text, label="password")
    store.train("noisy", NOISY[::-1], fresh=True)
    assert "Confirmed by <bdi>reviewer" in page.ask("confirmed")["html"]
    audited = kb("audit", "noisy")
    assert (page.look(), text in audited.stdout, "'reviewer' confirmed" in audited.stderr) == ([], False, True)
    page.do("undo", text)
    assert [each.values["text"] for each in store.model("noisy").audit()] == [text]


def test_every_queue_takes_several_labels_or_none(here, store):
    rows = tagged_tickets(120, 0)
    label = list(rows[0])[-1]
    rows[0][label] = ["odd"] if not rows[0][label] else []
    store.train("tags", rows)
    ask_of(here, "tags", CASES[:2])
    first, second = store.model("tags").classifier.classes[:2]
    page, spot, suspects = (Page(here, "tags", queue) for queue in ("log", "spot", "suspect"))
    page.take()
    saved = page.do("decide", CASES[0], label=[second, first])
    assert page.do("decide", CASES[0], label=[first, second], again=True) == saved
    page.do("decide", CASES[1], label=[])
    assert [each.label for each in store.model("tags").classify_many(CASES[:2])] == [sorted([first, second]), []]
    spot.do("decide", spot.take()[0], label=[first])
    assert store.monitor("tags", log="answers.db").outcomes == 1
    suspects.do("decide", suspects.take()[0], label=[first, "new"])
    assert store.corrections("tags")[-1].label == sorted([first, "new"])


def test_an_upload_is_read_as_a_whole_and_says_what_it_left_out(here, store):
    days = [
        {"day": f"2024-{month:02}-15", "kind": "ab"[month % 2], "class": f"c{month // 7}"} for month in range(1, 13)
    ]
    store.train("dated", days * 2)
    page = Page(here, "dated", "upload")
    reply = page.upload("day,kind,class\n03/11/2024,a,c1\n25/11/2024,a,\n25/11/2024,a,\n15/01/2024,b,\n")
    assert page.look() == ["day2024-11-03 kinda", "day2024-11-25 kinda"]
    assert reply["rows"] == 2
    for words in ("1 row that another row repeats", "1 row that the model has", "column 'class' are not used"):
        assert words in " ".join(reply["warnings"])
    page.upload("day,kind\n25/11/2024,a\n26/11/2024,b\n")
    assert page.counts() == (3, 0, 0)


def test_an_uploads_warnings_and_errors_name_the_pages_controls(here):
    openpyxl = pytest.importorskip("openpyxl")
    book, page = openpyxl.Workbook(), Page(here, queue="upload")
    for sheet in (book.active, book.create_sheet("June")):
        sheet.append(["text"])
        sheet.append([f"case of {sheet.title}"])
    book.save("two.xlsx")
    assert "'June'" in page.upload(Path("two.xlsx").read_bytes(), "two.xlsx")["warnings"][0]
    here.store.train("sizes", [{"size": n, "kind": "ab"[n % 2], "class": "xy"[n % 2]} for n in range(9)])
    sizes = Page(here, "sizes", "upload")
    assert "tick “No header row”" in sizes.upload("70,a\n80,b\n", status=400)["error"]
    assert sizes.upload("70,a\n80,b\n", no_header=True)["rows"] == 2
    assert "--" not in page.upload("text\ncafé\n".encode("cp1252"), status=400)["error"]


def test_discarding_removes_ones_own_uploads_alone(here):
    mine, theirs = Page(here, queue="upload"), Page(here, queue="upload", role="admin")
    mine.upload("text\nonly mine\nfrom both\n")
    theirs.upload("text\nonly theirs\nfrom both\n")
    assert len(mine.look()) == 3
    mine.ask("discard")
    assert (mine.look(), mine.reply["discardable"]) == (["from both", "only theirs"], False)


def test_with_no_log_the_queues_lie_beside_the_store_where_erasing_finds_them(store):
    store.train("m", EXAMPLES / "intents.csv")
    with serving_here(store, "kb.fs") as server:
        page = Page(server, queue="upload")
        page.upload("text\nto Quarry Lane\nskip this\n")
        page.look()
        page.do("skip", "skip this")
    Path("moved").mkdir()
    for file in Path().glob("kb.fs*"):
        shutil.copy(file, "moved")
    with kbstore.open("moved/kb.fs") as moved:
        for token in moved.tokens.list():
            moved.tokens.remove(token.name)
        with serving_here(moved, "moved/kb.fs") as server:
            assert Page(server, queue="upload").counts() == (1, 0, 1)
        assert moved.erase("Quarry Lane").logged_answers == 1
        assert not any(b"Quarry" in file.read_bytes() for file in Path("moved").iterdir())
        Path("moved/kb.fs.review").unlink()
        assert moved.erase("Orchard Road").logged_answers == 0


@pytest.mark.slow
def test_two_servers_share_the_queues_of_a_postgresql_store_and_log():
    with postgresql() as database, ExitStack() as stack:
        url = database.new_database()
        store = stack.enter_context(kbstore.open(url, create=True))
        store.train("m", NOISY)
        one = stack.enter_context(serving_here(store, url, log=url))
        two, unlogged = (stack.enter_context(serving_here(store, url, log=log, tokens=False)) for log in (url, None))
        two.tokens = unlogged.tokens = one.tokens
        ask_of(one, "m", CASES)
        pages = [Page(one), Page(two, role="admin")]
        seen = [pages[0].take(2), pages[1].take()]
        assert sorted(itertools.chain(*seen)) == sorted(CASES)
        pages[0].do("skip", seen[0][0])
        pages[0].do("decide", seen[0][1], label="drama")
        assert pages[1].counts() == (0, 0, 1)
        pages[0].server = two  # A load balancer sends the repeat elsewhere.
        saved = pages[0].do("decide", seen[0][1], label="drama", again=True)
        assert taught(store) == [(seen[0][1], "drama")]
        pages[0].do("undo", seen[0][1], corrections=saved["corrections"])
        pages[1].ask("bring-back")
        assert (taught(store), pages[1].counts()) == ([], (1, 1, 0))

        spot, suspects = Page(two, queue="spot"), Page(one, queue="suspect")
        spot.do("decide", spot.take(1)[0], label="refund")
        suspects.do("decide", suspects.take()[0], label="password")
        assert Page(one, queue="spot").counts() == (4, 0, 0)
        assert Page(two, queue="suspect").look() == list(store.model("m").audit()) == []
        Page(one, queue="upload").upload("text\nfrom a file\n")
        uploads = Page(two, queue="upload")
        assert uploads.look() == ["from a file"]
        uploads.ask("discard")
        assert Page(one, queue="upload").look() == []
        assert "no place for uploads" in Page(unlogged, queue="upload").upload("text\nx\n", status=400)["error"]
