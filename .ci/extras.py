"""Install each extra of a wheel alone, with the newest releases, as a user does. Then run that extra's main job.

The tests run on pinned and on lowest versions, so only this notices when a new release of a dependency breaks kb.

    python .ci/extras.py WHEEL [EXTRA]...
"""

import json
import subprocess
import sys
import tempfile
import time
import tomllib
import urllib.request
from collections.abc import Callable
from contextlib import chdir
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.append(str(ROOT / "tests"))

import servers  # noqa: E402

INTENTS, PLANNING = ROOT / "examples/intents.csv", ROOT / "examples/planning"
KB, PYTHON = "env/bin/kb", "env/bin/python"
GRID_SEARCH = """
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from kbstore.sklearn import KBClassifier
print(GridSearchCV(KBClassifier(), {"learner": ["c45", "ib1"]}, cv=3).fit(*load_iris(return_X_y=True)).best_score_)
"""


def run(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def install(wheel: Path, extra: str) -> None:
    run("uv", "venv", "--quiet", "--seed", "--python", sys.executable, "env")
    if extra == "semantic":
        # PyTorch alone is pinned, and comes from pip, whose own settings can point it at a build without CUDA.
        pins = (ROOT / ".ci/requirements.txt").read_text().splitlines()
        torch = next(line for line in pins if line.startswith("torch=="))
        run(PYTHON, "-m", "pip", "install", "--quiet", "--no-compile", "--no-deps", torch)
    run("uv", "pip", "install", "--quiet", "--python", PYTHON, f"{wheel}[{extra}]")


def assert_label(text: str, label: str, *options: str) -> None:
    answer = json.loads(run(KB, "classify", "m", text, "--json", *options))
    assert answer["label"] == label, answer


def embed_with(model: str) -> None:
    run(KB, "train", "m", INTENTS, "--semantic", model)
    assert_label("Beethoven symphony", "play_music")  # The examples have neither word.


def teach_in(store: str) -> None:
    run(KB, "train", "m", INTENTS, "--store", store)
    run(KB, "learn", "m", "--as", "light_off", "time for bed", "--store", store)
    assert_label("time for bed", "light_off", "--store", store)


def ja() -> None:
    Path("ja.csv").write_text("text,class\nパンを食べる,eat\nパンを買う,buy\n", encoding="utf-8")
    run(KB, "train", "m", "ja.csv", "--learner", "bin-cat")
    assert_label("パンを食べた", "eat")  # Only the lemmas of the verbs match.
    assert_label("パンを買った", "buy")


def onnx() -> None:
    embed_with("Xenova/all-MiniLM-L6-v2")


def postgres() -> None:
    with servers.postgresql() as database:
        teach_in(database.url)


def semantic() -> None:
    embed_with("sentence-transformers/all-MiniLM-L6-v2")


def server() -> None:
    run(KB, "train", "m", INTENTS)
    token = run(KB, "token", "add", "app", "--role", "answer").strip()
    service = servers.Server(Path.cwd())
    service.command = [KB, "serve", "--host", servers.HOST, "--port", str(service.port), "--log", "answers.db"]
    request = urllib.request.Request(
        f"http://{servers.HOST}:{service.port}/v1/classify",
        data=json.dumps({"model": "m", "cases": ["turn the light off"]}).encode(),
        headers={"Authorization": f"Bearer {token}", "Content-Type": "application/json"},
    )
    try:
        service.start()
        with urllib.request.urlopen(request, timeout=60) as response:
            [answer] = json.load(response)["answers"]
    finally:
        service.stop()
    assert answer["label"] == "light_off", answer


def sklearn() -> None:
    accuracy = float(run(PYTHON, "-c", GRID_SEARCH))
    assert accuracy > 0.9, accuracy


def sql() -> None:
    database = ["--database", "planning.db"]
    run(PYTHON, PLANNING / "make_database.py")
    run(KB, "train", "m", PLANNING / "sentences.csv", "--interface", PLANNING / "interface.yml", *database)
    output = run(KB, "ask", "m", "who supplies Rubber Tyre", *database)
    assert "Alpine Rubber" in output, output


def zeo() -> None:
    with servers.zeo() as storage:
        teach_in(storage.url)


JOBS: dict[str, Callable[[], None]] = {
    job.__name__: job for job in (ja, onnx, postgres, semantic, server, sklearn, sql, zeo)
}


def main(wheel: Path, chosen: list[str]) -> None:
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    assert JOBS.keys() == extras.keys(), "Each extra needs a job here."
    for extra in chosen or extras:
        started = time.monotonic()
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            install(wheel, extra)
            JOBS[extra]()
        print(f"The extra {extra} works ({time.monotonic() - started:.0f} s).", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve(), sys.argv[2:])
