"""Over a large log, pages show the last report that was made."""

from serving import eventually, serving_here
from support import EXAMPLES


def test_a_kept_report_is_made_again_after_a_minute_and_is_not_shown_after_an_erasure(store, clock, monkeypatch):
    store.train("intents", EXAMPLES / "intents.csv")
    with serving_here(store, "kb.fs", log="answers.db") as server:
        monkeypatch.setattr("kbstore.server.pages.kept.MANY_ANSWERS", 2)

        def ask(*cases):
            server.get(f"/v1/answers/{server.post('/v1/classify', model='intents', cases=cases)['answers'][-1]['id']}")

        def page():
            return server.get("/monitor", model="intents").text

        ask("lights on", "lights off")
        assert "2 answers, 0 with an outcome, as of" in page()
        ask("lights at Mill Race")
        assert "3 answers, 0" in page()
        ask("play jazz", "play rock")
        assert "3 answers, 0" in page()
        clock.advance(61)
        eventually(lambda: "5 answers, 0" in page())
        store.erase("Mill Race")
        assert "4 answers, 0" in page()
