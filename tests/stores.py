"""What the storage tests share: a tiny model, and work in other processes."""

import gc
import io
import multiprocessing
import sys
import traceback
from contextlib import contextmanager
from multiprocessing.reduction import ForkingPickler

import kbstore

ROWS = [{"sky": "sunny", "class": "play"}, {"sky": "rainy", "class": "rest"}]
PROCESSES = multiprocessing.get_context("spawn" if sys.platform == "win32" else "fork")


def train(store, name="m", rows=ROWS, **options):
    return store.train(name, rows, learner="bin-pro", nominal="sky", **options)


def teach(store, word, name="m"):
    return store.learn(name, [{"sky": word, "class": f"on {word}"}])


def filled(location, lessons=0):
    """A store with the model `m`, which has been taught `w0`, `w1` and so on."""
    store = kbstore.open(location, create=True)
    train(store)
    for number in range(lessons):
        teach(store, f"w{number}")
    return store


def versions(location, name="m"):
    """The version numbers that a newcomer to the store sees, oldest first."""
    with kbstore.open(location) as store:
        return [entry.version for entry in reversed(store.log(name))]


def words(store, ref="m"):
    return {instance.values["sky"] for instance in store.model(ref).query("instances")}


class _Closure:
    """A local function that can be sent to a spawned process, which is all that Windows has."""

    def __init__(self, function):
        self.function = function

    def __call__(self):
        self.function()

    def __reduce__(self):
        import cloudpickle

        class Pickler(cloudpickle.Pickler):
            def reducer_override(self, value):
                if reduce := ForkingPickler._extra_reducers.get(type(value)):  # Such as for a pipe.
                    return reduce(value)
                return super().reducer_override(value)

        Pickler(pickled := io.BytesIO()).dump(self.function)
        return cloudpickle.loads, (pickled.getvalue(),)


@contextmanager
def forked(work, *arguments):
    """Run `work` in a child. Yields a function that waits for its result, and fails if the child did."""
    mine, theirs = PROCESSES.Pipe(duplex=False)

    def run():
        gc.freeze()  # RelStorage collects garbage many times in a pack, and need not look through pytest's.
        try:
            theirs.send((None, work(*arguments)))
        except BaseException:
            theirs.send((traceback.format_exc(), None))

    def result():
        assert mine.poll(300), "the child hangs"
        failure, value = mine.recv()
        assert failure is None, failure
        return value

    result.process = process = PROCESSES.Process(target=_Closure(run))
    process.start()
    theirs.close()
    try:
        yield result
    finally:
        process.kill()
        process.join()
        mine.close()


def in_child(work, *arguments):
    with forked(work, *arguments) as result:
        return result()
