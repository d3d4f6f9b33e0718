"""A web service that answers from a kb store, and follows whatever is taught, tagged or rolled back in it.

    kb train intents examples/intents.csv
    uvicorn examples.service:app --workers 2
    curl '127.0.0.1:8000/classify?text=lights+out'

It has no login, so keep it on loopback, which is uvicorn's default. `kb serve` has tokens, teaching and review pages.
"""

import os
from typing import Any

from fastapi import FastAPI

import kbstore

model = kbstore.open().model(os.environ.get("KB_MODEL", "intents"))
app = FastAPI(title="kb")


@app.get("/classify")
def classify(text: str, explain: bool = False) -> dict[str, Any]:
    """A plain `def`, so FastAPI calls it on a worker thread. All threads share the one model."""
    answer = model.classify(text)
    return answer.as_dict(top=3) | ({"explanation": answer.explain().as_dict()} if explain else {})
