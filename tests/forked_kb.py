"""A `kb` program that starts quickly, for the hundreds of commands in the manual.

Most of a short command's time goes on imports. So a parent process imports, once, what every command needs. The program
hands it its arguments, environment, folder and standard streams, and the parent forks a child that runs the command.
"""

import gc
import importlib
import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

# Nothing here is a part of kb that only some commands load, so a command that forgets an import still fails.
PRELOADED = ["kbstore.cli.main", "kbstore.store", "jinja2", "pydantic.type_adapter", "sqlalchemy", "yaml"]
PROGRAM = """#!{python} -IS
import json, os, socket, sys
parent = socket.socket(socket.AF_UNIX)
parent.connect({address!r})
socket.send_fds(parent, [b"."], [0, 1, 2])
parent.sendall(json.dumps([sys.argv, dict(os.environ), os.getcwd()]).encode() + b"\\n")
status = parent.makefile().read()
sys.exit(int(status) if status else "kb crashed.")
"""


@contextmanager
def installed():
    """Yield a folder that holds the program, to put on the PATH."""
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as listener:
        address, program = f"{folder}/socket", Path(folder, "kb")
        listener.bind(address)
        listener.listen()
        program.write_text(PROGRAM.format(python=sys.executable, address=address))
        program.chmod(0o700)
        with subprocess.Popen([sys.executable, "-P", __file__], stdin=listener) as parent:
            listener.close()
            try:
                yield folder
            finally:
                parent.kill()


def fork_for_each_caller(listener):
    """Return only in a child, with the connection to its caller."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # The system then reaps the children.
    while True:
        caller, _ = listener.accept()
        if os.fork() == 0:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            return caller
        caller.close()


def run_command(caller):
    _, streams, _, _ = socket.recv_fds(caller, 1, 3)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    sys.stdin, sys.stdout, sys.stderr = (os.fdopen(number, mode, closefd=False) for number, mode in enumerate("rww"))
    with caller.makefile() as request:
        sys.argv, environment, folder = json.loads(request.readline())
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    connection = caller.detach()  # It stays open until the process has ended, which is what the caller waits for.
    try:
        sys.modules["kbstore.cli.main"].main()
    except SystemExit as ended:
        os.write(connection, b"%d" % ended.code)


if __name__ == "__main__":
    for module in PRELOADED:
        importlib.import_module(module)
    gc.freeze()
    run_command(fork_for_each_caller(socket.socket(fileno=os.dup(0))))
