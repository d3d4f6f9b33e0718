"""Outcomes and live accuracy over HTTP."""

from serving import eventually

import kbstore


def test_outcomes_by_id_and_key_reach_the_report_and_the_metrics(server):
    rows = [{"ticket": n, "size": n % 10, "big": "yes" if n % 10 > 4 else "no"} for n in range(200)]
    server.store.train("parcels", rows, label="big", key="ticket", learner="c45")
    server.store.tag("parcels", "prod")
    answers = server.post("/v1/classify", model="parcels@prod", cases=rows[:10])["answers"]
    eventually(lambda: server.get("/v1/monitor", model="parcels@prod").json()["answers"] == 10)
    assert server.get("/v1/monitor", model="parcels@prod").json()["accuracy"] is None

    outcomes = [{"id": answers[0]["id"], "label": "yes"}, {"key": 99, "label": "no"}]
    outcomes += [{"key": n, "label": "no"} for n in (1, 2, 3)] + [{"key": 4, "label": "no", "time": "2001-01-01"}]
    reply = server.post("/v1/outcomes", model="parcels", outcomes=outcomes)
    assert (reply["matched"], reply["unmatched"], reply["first_unmatched"]) == (4, 2, ["4", "99"])
    report = server.get("/v1/monitor", model="parcels@prod", since="1h").json()
    assert [report[field] for field in ("answers", "outcomes", "accuracy", "alert", "columns")] == [
        10,
        4,
        0.75,
        False,
        [],
    ]
    eventually(lambda: server.metric('kb_monitor_accuracy{model="parcels",ref="parcels@prod"}') == 0.75)
    assert server.store.info("parcels").version == 1

    for wrong in ({"label": "no"}, {"id": "7", "label": "no"}, {"key": 1, "label": "no", "time": "soon"}, {"key": 1}):
        server.post("/v1/outcomes", model="parcels", outcomes=[wrong], status=400)
    server.post("/v1/outcomes", model="parcels", outcomes=outcomes, role="answer", status=403)
    assert server.post("/v1/outcomes", model="parcels", outcomes=[])["matched"] == 0
    server.get("/v1/monitor", model="parcels", since="soon", status=400)
    server.get("/v1/monitor", model="absent", status=404)


def test_a_scrape_reports_again_only_on_what_has_changed(store, monkeypatch):
    from kbstore.answer_log.log import AnswerLog
    from kbstore.server import gauges

    rows = [{"id": n, "size": n, "big": n > 4} for n in range(10)]
    for name in "ab":
        store.train(name, rows, label="big", key="id", learner="c45")
        store.model(name, log="answers.db").classify_many(rows)
    store.close()
    asked, monitor = [], kbstore.Store.monitor
    monkeypatch.setattr(gauges, "WAIT_SECONDS", 60)
    monkeypatch.setattr(store, "monitor", lambda ref, **options: asked.append(ref) or monitor(store, ref, **options))
    scraped = gauges.Gauges(store, AnswerLog("answers.db"))
    assert scraped.text() == scraped.text()
    store.model("b", log="answers.db").classify(rows[0])
    store.close()
    assert b'kb_monitor_answers{model="b"} 11.0' in scraped.text()
    assert asked == ["a", "b", "b"]
    store.outcomes("a", rows[:3], log="answers.db")
    assert b'kb_monitor_outcomes{model="a"} 3.0' in scraped.text()
