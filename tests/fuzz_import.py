"""Forge exports at random, and report any that crashes, hangs or gets a kernel to index out of bounds.

    NUMBA_BOUNDSCHECK=1 python tests/fuzz_import.py --cases 2000 --seed 7 [LEARNER...]

With --strict, any other error that is not a `KBError` counts too.
"""

import argparse
import copy
import gc
import json
import os
import random
import resource
import signal
import sys
import tempfile
import traceback
import zipfile
from pathlib import Path

import numpy as np

import kbstore
from kbstore.checks import TEST, TRAIN
from kbstore.learners.support.object_graph import reachable
from kbstore.learners.training.registry import LEARNERS

SECONDS, BYTES = 60, 6 << 30
ODD_VALUES = [0, 1, -1, -2, 255, 2**31 - 1, -(2**31), 2**62, 0.5, float("nan"), float("inf"), "", "x", None, True, []]


class Export:
    """The members of an export, to edit. `learned` names the classes that its learner reaches."""

    def __init__(self, path, learned):
        self.learned = learned
        with zipfile.ZipFile(path) as archive:
            self.manifest, self.objects = archive.read("manifest.json"), json.loads(archive.read("objects.json"))
            self.arrays = bytearray(archive.read("arrays.bin"))

    def write(self, path):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("manifest.json", self.manifest)
            archive.writestr("objects.json", json.dumps(self.objects))
            archive.writestr("arrays.bin", bytes(self.arrays))

    def forge(self, dice):
        """Change one thing, and say what. It is mostly in what the learner holds, since kernels read that."""
        kinds = {kind for kind, state in self.objects if state["dict"]}
        kind = dice.choice(sorted(kinds & self.learned if dice.random() < 0.7 else kinds))
        attributes = dice.choice([state["dict"] for name, state in self.objects if name == kind and state["dict"]])
        arrays = dict(attributes).get("#arrays", {"dict": []})["dict"]
        if arrays and dice.random() < 0.6:
            name, array = dice.choice(arrays)
            return f"{kind}.{name}: {self._forge_array(array['tuple'], dice)}"
        attribute = dice.choice(attributes)
        if dice.random() < 0.05:
            attributes.remove(attribute)
            return f"{kind}.{attribute[0]}: removed"
        return f"{kind}.{attribute[0]}: {self._forge_value(attribute, 1, dice)}"

    def _forge_array(self, fields, dice):
        dtype, shape, (start, end) = fields[0], fields[1]["tuple"], fields[2]["bytes"]
        array = np.frombuffer(bytes(self.arrays[start:end]), dtype).reshape(shape).copy()
        how = dice.choice(["item"] * 5 + ["shorter", "longer", "narrower", "reversed", "retyped"])
        if how == "item" and array.size:
            at = dice.randrange(array.size)
            value = dice.choice([*ODD_VALUES[:11], *(float(array.flat[at]) + step for step in (-1, 1, 2, 64))])
            with np.errstate(all="ignore"):
                array.flat[at] = np.array(value).astype(dtype)
            how = f"[{at}] = {array.flat[at]}"
        elif how == "retyped":
            with np.errstate(all="ignore"):
                array = array.astype(dice.choice(["i1", "u1", "i4", "u4", "i8", "f4", "f8", ">i4"]))
        elif array.ndim:
            ways = {"shorter": array[:-1], "longer": np.concatenate([array, array[-1:]]), "narrower": array[..., :-1]}
            array = ways.get(how, array[::-1])
        place = [len(self.arrays), len(self.arrays) + array.nbytes]
        self.arrays += array.tobytes()
        fields[:] = array.dtype.str, {"tuple": list(array.shape)}, {"bytes": place}
        return how

    def _forge_value(self, holder, key, dice):
        value = holder[key]
        if isinstance(value, dict) and "object" in value and dice.random() < 0.9:
            kind = self.objects[value["object"]][0] if 0 <= value["object"] < len(self.objects) else None
            alike = [number for number, (name, _) in enumerate(self.objects) if name == kind or dice.random() < 0.05]
            holder[key] = {"object": dice.choice([0, *alike])}
        elif isinstance(value, dict) and dice.random() < 0.9:
            return self._forge_value(value, next(iter(value)), dice)
        elif isinstance(value, list) and value and dice.random() < 0.9:
            at = dice.randrange(len(value))
            if dice.random() < 0.7:
                return self._forge_value(value, at, dice)
            value[at : at + 1] = dice.choice([[], [value[at], copy.deepcopy(value[at])]])
            return f"item {at} removed or repeated"
        elif type(value) in (int, float) and dice.random() < 0.5:
            holder[key] = value + dice.choice([-1, 1, 2, 64, 10**6])
        else:
            holder[key] = dice.choice(ODD_VALUES)
        return f"{value!r:.40} became {holder[key]!r}"


def use(export, folder):
    """Import a file, and do with its model what a reader and a teacher do."""
    with kbstore.open(folder / "fuzz.fs", create=True) as store:
        store.import_(export, name="m")
        model = store.model("m")
        for answer in list(model.classify_many([*TEST, *TRAIN]))[:4]:
            answer.explain()
        model.show()
        store.learn("m", TEST[1:2])
        store.model("m").classify_many(TEST)


def fault_in(error, strict):
    """Describe an error that shows a fault. Import turns every error into a refusal, so its causes count."""
    cause = error
    while cause is not None:
        frames = traceback.extract_tb(cause.__traceback__)
        if isinstance(cause, IndexError) and any(frame.filename.endswith("jit.py") for frame in frames):
            caller = [frame for frame in frames if not frame.filename.endswith("jit.py")][-1]
            return f"out of bounds at {Path(caller.filename).name}:{caller.lineno}"
        cause = cause.__cause__
    if strict and not isinstance(error, kbstore.KBError):
        last = traceback.extract_tb(error.__traceback__)[-1]
        return f"{error!r:.80} at {Path(last.filename).name}:{last.lineno}"
    return ""


def outcome(export, strict):
    """Use an export in a child process, and return "accepted", "refused" or a fault."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        export.write(folder / "m.kb")
        if (child := os.fork()) == 0:
            signal.alarm(SECONDS)
            resource.setrlimit(resource.RLIMIT_AS, (BYTES, BYTES))
            try:
                use(folder / "m.kb", folder)
                result = "accepted"
            except Exception as error:
                result = fault_in(error, strict) or "refused"
            (folder / "result").write_text(result)
            os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        return f"ended by {signal.Signals(-status).name}" if status < 0 else (folder / "result").read_text()


def fuzz(learner, cases, seed, strict):
    """Print each fault and a tally, and return the number of faults."""
    with tempfile.TemporaryDirectory() as name, kbstore.open(Path(name) / "kb.fs", create=True) as store:
        store.train("m", TRAIN, learner=learner, label="class")
        store.learn("m", TEST[:1])
        store.export("m", path := Path(name) / "m.kb")
        use(path, Path(name))  # The children inherit the loaded kernels.
        learned = {item.stored_name for item in reachable(store.model("m").classifier.learned)} | {"Features"}
        gc.freeze()  # Or a collection in a child would copy all its memory.
        tally = {"accepted": 0, "refused": 0}
        for case in range(cases):
            export = Export(path, learned)
            change = export.forge(random.Random(f"{learner} {seed} {case}"))
            if (result := outcome(export, strict)) in tally:
                tally[result] += 1
            else:
                print(f"{learner}, case {case}: {change}: {result}", flush=True)
    print(f"{learner}: {tally['accepted']} accepted, {tally['refused']} refused", flush=True)
    return cases - sum(tally.values())


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("learners", nargs="*", default=list(LEARNERS))
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--strict", action="store_true")
    given = parser.parse_args()
    faults = sum(fuzz(learner, given.cases, given.seed, given.strict) for learner in given.learners)
    sys.exit(1 if faults else 0)
