"""Several labels a row over HTTP."""

from made_tables import tagged_tickets
from serving import eventually


def test_answers_lessons_and_outcomes_are_lists(server):
    server.store.train("tagged", tagged_tickets(200, seed=1))
    answer = server.classify("tagged", "my invoice is wrong and the password is rejected")
    assert answer["label"] == ["billing", "login"]
    eventually(lambda: server.get("/v1/monitor", model="tagged").json()["answers"] == 1)
    assert server.get(f"/v1/answers/{answer['id']}").json()["label"] == ["billing", "login"]
    server.post("/v1/outcomes", model="tagged", outcomes=[{"id": answer["id"], "label": ["login", "billing"]}])
    assert server.get("/v1/monitor", model="tagged").json()["accuracy"] == 1
    reply = server.post("/v1/outcomes", model="tagged", outcomes=[{"id": answer["id"], "label": ["other"]}])
    assert reply["warnings"] == ["Some outcomes name a class that the model does not have: 'other'."]

    for label in (["bug", "login"], []):
        server.learn("tagged", "the app crashes", label)
        eventually(lambda label=label: server.classify("tagged", "the app crashes")["label"] == label)
    server.post("/v1/learn", model="tagged", examples=[{"case": "hello", "label": [["bug"]]}], status=400)
