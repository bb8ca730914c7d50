"""Run a stage or a command in a fork of a process that has imported the large libraries, which saves seconds on each.

beliefscope itself is imported afresh, from the caller's PYTHONPATH. The server ends when its standard input closes.
"""

import atexit
import importlib
import json
import os
import runpy
import select
import signal
import socket
import sys
import traceback

PRELOADED = [
    *(
        "pandas",
        "pyarrow.parquet",
        "h5py",
        "pydantic",
        "jinja2",
        "scipy.stats",
        "seaborn",
        "matplotlib.backends.backend_svg",
    ),
    *("sklearn.linear_model", "sklearn.feature_extraction.text", "sklearn.isotonic", "accelerate"),
    *(
        "transformers.models.llama.modeling_llama",
        "transformers.models.auto.tokenization_auto",
        "transformers.generation",
    ),
]


def hand_over(address):
    """Has the server run this process's command, with its streams, and exits as that does."""
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(address)
        socket.send_fds(server, [b"!"], [0, 1, 2])
        server.sendall(json.dumps([sys.orig_argv[1:], os.getcwd(), dict(os.environ)]).encode() + b"\n")  # noqa: PTH109
        os._exit(int(server.makefile().read() or 1))


def serve(address):
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(address)
        listener.listen()
        print("listening", flush=True)
        for name in PRELOADED:
            importlib.import_module(name)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that no child needs waiting for
        while listener in select.select([listener, sys.stdin], [], [])[0]:
            with listener.accept()[0] as client:
                if os.fork() == 0:
                    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
                    client.sendall(str(run(client)).encode())
                    os._exit(0)


def run(client):
    for number, stream in enumerate(socket.recv_fds(client, 1, 3)[1]):
        os.dup2(stream, number)
    sys.argv, folder, environment = json.loads(client.makefile().readline())
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path[:1] = environment["PYTHONPATH"].split(os.pathsep)
    try:
        importlib.import_module("stage_trace").start(sys.argv)
        if sys.argv == ["-"]:
            exec(sys.stdin.read(), {})
        else:
            runpy.run_path(sys.argv[0], run_name="__main__")
    except SystemExit as end:
        return end.code or 0
    except BaseException:
        traceback.print_exc()
        return 1
    finally:
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
    return 0


if __name__ == "__main__":
    serve(sys.argv[1])
