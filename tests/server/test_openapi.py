"""The OpenAPI schema describes the real replies, field by field."""

from serving import eventually

TYPES = {"string": [str], "integer": [int], "number": [int, float], "boolean": [bool], "null": [type(None)]}
TYPES |= {"array": [list], "object": [dict]}


def misfits(value, schema, named, where="reply"):
    """Where a value departs from a JSON schema. Only an explanation may have fields that its schema lacks."""
    if "$ref" in schema:
        return misfits(value, named[schema["$ref"].rpartition("/")[2]], named, where)
    if "anyOf" in schema:
        return min((misfits(value, each, named, where) for each in schema["anyOf"]), key=len)
    if "type" not in schema:
        return []
    if type(value) not in TYPES[schema["type"]] or value not in schema.get("enum", [value]):
        return [f"{where} is {value!r}"]
    if isinstance(value, list):
        return [misfit for each in value for misfit in misfits(each, schema["items"], named, where)]
    found = [f"{where} lacks {name}" for name in schema.get("required", ()) if name not in value]
    for name, each in value.items() if isinstance(value, dict) else ():
        field = schema.get("properties", {}).get(name, schema.get("additionalProperties"))
        if field is not None:
            found += misfits(each, field, named, f"{where}.{name}")
        elif schema["title"] != "Explanation":
            found.append(f"{where} has {name}")
    return found


def test_every_reply_fits_its_schema_and_has_no_field_that_this_lacks(server, intents):
    schema, checked = server.get("/openapi.json").json(), set()

    def check(path, reply):
        [operation] = schema["paths"][path].values()
        expected = operation["responses"]["200"]["content"]["application/json"]["schema"]
        assert misfits(reply, expected, schema["components"]["schemas"]) == [], path
        checked.add(path)
        return reply

    def post(path, **body):
        return check(path, server.post(path, model=intents, **body))

    example = {"case": "bedtime", "label": "sleep"}
    post("/v1/tag", tag="prod")
    post("/v1/explain", cases=["lights off", ""], probability=["light_on"], reasons=2)
    [answer] = post("/v1/classify", cases=["kill the lights"])["answers"]
    eventually(lambda: server.get("/v1/monitor", model=intents).json()["answers"] == 3)
    post("/v1/outcomes", outcomes=[{"id": answer["id"], "label": "light_off"}])
    check("/v1/answers/{id}", server.get(f"/v1/answers/{answer['id']}").json())
    check("/v1/answers/{id}/correct", server.post(f"/v1/answers/{answer['id']}/correct", label="light_on"))
    learned = post("/v1/learn", examples=[example])["learned"]
    post("/v1/relabel", ids=learned, to="night")
    post("/v1/forget", ids=[1])
    post("/v1/retract", numbers=[1])
    post("/v1/release", tag="prod", on=[{"case": f"lamp {n}", "label": "light_on"} for n in range(60)], force=True)
    post("/v1/rollback")
    for path in ("/v1/corrections", "/v1/log", "/v1/monitor", "/v1/drift", "/v1/models", "/health"):
        check(path, server.get(path, model=intents).json())
    check("/v1/models", server.get("/v1/models", role="answer").json())
    assert checked == schema["paths"].keys() - {"/metrics"}


def test_every_default_that_a_body_advertises_is_of_its_fields_type(server):
    named = server.get("/openapi.json").json()["components"]["schemas"]
    fields = [field for body in named.values() for field in body["properties"].values() if "default" in field]
    assert fields and [misfit for field in fields for misfit in misfits(field["default"], field, named)] == []
