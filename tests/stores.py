"""What the storage tests share: a tiny model, and work in forked processes."""

import gc
import multiprocessing
import traceback
from contextlib import contextmanager

import kbstore

ROWS = [{"sky": "sunny", "class": "play"}, {"sky": "rainy", "class": "rest"}]
FORK = multiprocessing.get_context("fork")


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


@contextmanager
def forked(work, *arguments):
    """Run `work` in a child. Yields a function that waits for its result, and fails if the child did."""
    mine, theirs = FORK.Pipe(duplex=False)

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

    result.process = process = FORK.Process(target=run)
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
