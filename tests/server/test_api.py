import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from serving import eventually
from support import EXAMPLES, json_lines, run_kb

TENNIS = {"sky": "sunny", "temperature": "hot", "humidity": "high", "wind": "weak"}


def everywhere(server, model, case, label):
    """Wait until both workers, as far as twelve connections show, give the label."""
    eventually(lambda: {server.classify(model, case)["label"] for _ in range(12)} == {label})


def test_answers_are_those_of_the_command_line(server, intents):
    texts = ["lights off please", "what time is it", ""]
    printed = json_lines(run_kb("classify", intents, *texts, "--json", "--explain", "--store", server.location))
    together = server.post("/v1/classify", model=intents, cases=texts, explain=True)["answers"]
    singly = [server.post("/v1/explain", model=intents, cases=[text])["answers"][0] for text in texts]
    for answers in (together, singly):
        assert all(answer.pop("id") for answer in answers)
        assert answers == printed
    assert len(server.classify(intents, "lights", top=1)["ranking"]) == 1
    assert len(server.classify(intents, "lights", top=0)["ranking"]) == len(server.store.model(intents).show().classes)
    assert server.post("/v1/classify", model=intents, cases=[]) == {"answers": []}


def test_sentences_that_arrive_together_each_get_their_own_answer(server, intents):
    texts = [f"{text} {n}" for n in range(10) for text in ("lights off", "lights on", "play some jazz")]
    model = server.store.model(intents)
    with ThreadPoolExecutor(15) as pool:
        answers = list(pool.map(lambda n: server.classify(intents, texts[n], top=1 + n % 2), range(len(texts))))
    for n, answer in enumerate(answers):
        assert server.get(f"/v1/answers/{answer.pop('id')}").json()["case"] == {"text": texts[n]}
        assert answer == model.classify(texts[n]).as_dict(1 + n % 2)


def test_a_missing_input_is_flagged_and_a_misnamed_one_is_refused(server):
    name = server.store.train("gaps", EXAMPLES / "tennis.csv", learner="c45").name
    partial = {"sky": "sunny", "wind": "weak"}
    cases = [TENNIS, partial, {}, partial | {"moisture": "high"}]
    answers = server.post("/v1/classify", model=name, cases=cases)["answers"]
    assert all(answer.pop("id") for answer in answers)
    assert answers == server.store.model(name).classify_many(cases).as_dicts(3)
    assert [answer["label"] is None for answer in answers] == [False, False, True, True]
    assert server.classify(name, partial)["missing"] == ["humidity", "temperature"]
    refusal = str(server.post("/v1/classify", model=name, cases=cases[3:], status=400))
    assert "'humidity'" in refusal and "'moisture'" in refusal


def test_a_table_takes_objects_and_flags_unseen_values(server):
    server.store.train("a/tennis", EXAMPLES / "tennis.csv", learner="bs-tree")
    assert server.classify("a/tennis", TENNIS)["label"] == "no"
    assert server.classify("a/tennis", TENNIS | {"wind": "gale"})["unseen"] == {"wind": "gale"}
    assert "Give each by name" in server.post("/v1/classify", model="a/tennis", cases=["sunny"], status=400)["error"]


def test_only_reviewers_see_stored_examples(server):
    rows = [{"text": f"refund for Mrs Okonkwo {n}", "class": "refund"} for n in range(3)]
    server.store.train("private", [*rows, {"text": "reset my password", "class": "login"}], message="for Okonkwo")
    for role, sees in [("answer", False), ("review", True)]:
        assert ("Okonkwo" in json.dumps(server.classify("private", "a refund", explain=True, role=role))) is sees
        assert ("Okonkwo" in server.get("/v1/models", role=role).text) is sees


@pytest.mark.slow
@pytest.mark.parametrize("text", [str(EXAMPLES / "intents.csv"), "-", "file:///absent.csv"])
def test_text_is_never_a_path_or_url(server, intents, text):
    assert len(server.post("/v1/classify", model=intents, cases=[text, text])["answers"]) == 2
    assert len(server.learn(intents, text, "odd")["learned"]) == 1
    assert server.post("/v1/classify", model=intents, cases=text, status=400)["error"].startswith("cases:")


def test_a_lesson_is_signed_and_goes_live_in_every_worker(server, intents):
    everywhere(server, intents, "kill the lights", "light_off")
    change = server.learn(intents, "kill the lights", "drama", role="review", message="from a ticket")
    assert (change["model"], change["author"], change["message"]) == (f"{intents}@2", "reviewer", "from a ticket")
    printed = json_lines(run_kb("learn", intents, "--as", "x", "y", "--json", "--store", server.location))[0]
    assert change.keys() == printed.keys()
    everywhere(server, intents, "kill the lights", "drama")
    assert server.classify(f"{intents}@1", "kill the lights")["label"] == "light_off"


def test_lessons_that_arrive_together_all_land_and_a_bad_one_fails_alone(server, intents):
    def teach(n):
        case = {"txet": "misspelt"} if n == 7 else f"lesson number {n}"
        return server.learn(intents, case, f"class{n % 2}", status=400 if n == 7 else 200)

    with ThreadPoolExecutor(16) as pool:
        replies = list(pool.map(teach, range(16)))
    taught = {each.id: each.values["text"] for each in server.store.model(intents).query("instances", taught=True)}
    assert taught == {replies[n]["learned"][0]: f"lesson number {n}" for n in range(16) if n != 7}
    assert len(server.store.log(intents)) < 16
    numbered = {each.number: each.values["text"] for each in server.store.corrections(intents)}
    assert numbered == {replies[n]["corrections"][0]: f"lesson number {n}" for n in range(16) if n != 7}


def test_list_and_retract_corrections(server, intents):
    server.post("/v1/tag", model=intents, tag="prod")
    server.learn(f"{intents}@prod", "kill the lights", "drama")
    server.post("/v1/learn", model=intents, examples=[{"case": "dim it", "label": "light_off"}], provisional=True)
    listed = server.get("/v1/corrections", model=intents).json()["corrections"]
    assert [(each["label"], each["provisional"]) for each in listed] == [("drama", False), ("light_off", True)]
    assert server.post("/v1/tag", model=intents, tag="signed", protect=True)["protected"]
    server.post("/v1/retract", model=intents, numbers=[3], status=404)
    assert server.post("/v1/retract", model=intents, numbers=[1])["retracted"][0]["live"] == [f"{intents}@signed"]
    everywhere(server, f"{intents}@prod", "kill the lights", "light_off")


def test_tag_relabel_forget_and_roll_back(server, intents):
    assert server.post("/v1/tag", model=f"{intents}@1", tag="prod")["author"] == "owner"
    [taught] = server.learn(f"{intents}@prod", "bedtime", 7)["learned"]
    everywhere(server, f"{intents}@prod", "bedtime", "7")
    assert server.post("/v1/relabel", model=intents, ids=[taught], to="sleep")["relabelled"] == [taught]
    everywhere(server, intents, "bedtime", "sleep")
    assert server.post("/v1/forget", model=intents, ids=[taught])["forgotten"] == [taught]
    assert server.post("/v1/rollback", model=f"{intents}@prod")["version"] == 1  # The name loses the lesson too.
    versions = server.get("/v1/log", model=intents).json()["versions"]
    assert [each["action"] for each in versions] == ["retract", "forget", "relabel", "learn", "train"]


def test_a_deleted_model_stops_answering(server, intents):
    server.classify(intents, "lights")
    server.store.delete(intents, all_versions=True)
    headers, body = {"Authorization": f"Bearer {server.tokens['answer']}"}, {"model": intents, "cases": ["lights"]}
    eventually(
        lambda: {server.http.post("/v1/classify", headers=headers, json=body).status_code for _ in range(9)} == {404}
    )


@pytest.mark.parametrize(
    ("body", "status", "message"),
    [
        ('{"model": "frist", "cases": ["a"]}', 404, "Did you mean 'first'"),
        ('{"model": "first@9", "cases": ["a"]}', 404, "does not exist"),
        ('{"model": "first", "cases": ["a"], "explian": true}', 400, "explian"),
        ('{"model": "first", "cases": [7]}', 400, "cases.0: A case is a string"),
        ('{"model": "first", "cases": [{"text": {"a": 1}}]}', 400, "cell"),
        ('{"model": "first", "cases": ["\\ud800"]}', 400, "not JSON"),
        ('{"model": "first"', 400, "not JSON"),
        ("[" * 5000, 400, "not JSON"),
        ("", 400, "The body"),
        (json.dumps({"model": "first", "cases": ["a"] * 1001}), 400, "at most 1000"),
        (json.dumps({"model": "first", "cases": ["a" * 5_000_000]}), 413, "larger than 4 MB"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_request_gets_a_clear_message_as_json(server, body, status, message):
    assert message in server.request("POST", "/v1/classify", content=body, status=status).json()["error"]


def test_a_body_of_unknown_length_is_limited_too(server):
    server.request("POST", "/v1/classify", content=(b" " * 2**20 for _ in range(5)), status=413)


def test_metrics_count_every_workers_answers(server, intents):
    for _ in range(20):
        server.post("/v1/classify", model=intents, cases=["lights on", ""])
    for _ in range(4):
        assert server.metric(f'kb_answers_total{{model="{intents}"}}') == 40
    assert server.metric(f'kb_abstentions_total{{model="{intents}"}}') == 20
    assert server.metric(f'kb_model_version{{model="{intents}"}}') == 1


def test_a_logged_answer_is_explained_by_its_version_and_corrected_under_its_tag(server, intents):
    server.store.tag(intents, "prod")
    given = server.classify(f"{intents}@prod", "kill the lights", explain=True)
    path = f"/v1/answers/{given['id']}"
    server.post(f"{path}/correct", label="drama", role="review")
    everywhere(server, f"{intents}@prod", "kill the lights", "drama")
    later = server.get(path).json()
    assert later["case"] == {"text": "kill the lights"}
    assert all(later[name] == given[name] for name in ("id", "label", "confidence", "model", "explanation"))
    server.store.delete(f"{intents}@1")
    eventually(lambda: server.get(path).json()["explained_by"] == f"{intents}@2")
    assert server.get(path).json()["label"] == given["label"]
    server.get(f"/v1/answers/{'0' * 32}", status=404)


def test_the_log_holds_only_cleaned_inputs_and_the_key_and_erasing_reaches_it(server):
    rows = [{"ticket": f"T{n}", "text": f"{word} please", "name": "x", "class": word} for n, word in enumerate("ab")]
    server.store.train("cleaned", rows, key="ticket", ignore="name", clean="contacts")
    case = {"ticket": "T77", "text": "Quarry Lane, mail kim@example.com", "name": "Zebedee"}
    first = server.classify("cleaned", case)["id"]
    second = server.classify("cleaned", {"ticket": "T78", "text": "Orchard Road"})["id"]
    assert [server.get(f"/v1/answers/{each}").json()["key"] for each in (first, second)] == ["T77", "T78"]

    def logged():
        return b"".join(file.read_bytes() for file in server.location.parent.glob("answers.db*"))

    assert [text in logged() for text in (b"Quarry Lane", b"kim@example", b"Zebedee")] == [True, False, False]
    assert server.store.erase("quarry lane").logged_answers == 1
    assert server.store.erase(key="T78", model="cleaned").logged_answers == 1
    assert b"Quarry" not in logged() and b"Orchard" not in logged()
    server.get(f"/v1/answers/{first}", status=404)


def test_the_openapi_schema_has_the_api_alone(server):
    schema = server.get("/openapi.json", role="answer").json()
    assert {path for path in schema["paths"] if not path.startswith("/v1/")} == {"/health", "/metrics"}
    assert schema["security"] == [{"token": []}]
    page = server.get("/docs", role="answer").text
    assert all(path in page for path in schema["paths"])


def test_an_upload_leaves_out_what_was_erased(server):
    rows = [{"ticket": f"U{n}", "text": f"{word} please", "class": word} for n, word in enumerate("abc")]
    server.store.train("uploaded", rows, key="ticket")
    server.store.erase("Tanner Row", key="U2", model="uploaded")
    content = "ticket,text\nU7,to Tanner Row\nU2,edited\n,c please\nU8,c please\n"
    reply = server.request("POST", "/review/upload?model=uploaded&name=new.csv", content=content)
    assert (reply.json()["rows"], reply.json()["banned"]) == (1, 3)
