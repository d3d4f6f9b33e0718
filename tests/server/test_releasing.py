import random


def examples(count, seed, boundary=50):
    chance = random.Random(seed)
    sizes = [chance.uniform(0, 100) for _ in range(count)]
    return [{"case": {"size": size}, "label": "big" if size > boundary else "small"} for size in sizes]


def test_a_release_is_refused_with_its_figures_and_can_be_tried_or_forced(server):
    for seed, boundary in [(0, 50), (1, 65)]:
        server.store.train("gated", [each["case"] | {"class": each["label"]} for each in examples(500, seed, boundary)])
    request = {"model": "gated@1", "tag": "prod", "on": examples(500, 2)}
    server.post("/v1/release", role="review", status=403, **request)
    assert server.post("/v1/release", **request)["released"]
    request["model"] = "gated@2"
    refused = server.post("/v1/release", status=409, **request)
    assert "clearly worse" in refused["error"] and refused["new"]["accuracy"] < refused["old"]["accuracy"]
    assert not server.post("/v1/release", dry_run=True, force=True, **request)["passed"]
    assert server.store.info("gated@prod").version == 1
    assert server.post("/v1/release", force=True, **request)["forced"]
    assert server.store.info("gated@prod").version == 2


def test_a_release_with_nothing_to_compare_on_needs_force_and_the_log_says_so(server, intents):
    request = {"model": f"{intents}@1", "tag": "prod", "previous": None, "compare": False}
    server.post("/release", status=409, force=False, **request)
    assert server.store.info(intents).tags == []
    assert "Nothing was compared" in server.post("/release", force=True, **request)["checks"][0]["message"]
    gate = server.store.moves(intents)[0].gate
    assert (gate["rows"], gate["forced"], gate["failed"]) == (0, True, ["rows"])
