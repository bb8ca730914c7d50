import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest


@pytest.fixture
def mirror():
    folder = os.environ.get("BELIEFSCOPE_DATA_MIRROR")
    if not folder:
        pytest.skip("BELIEFSCOPE_DATA_MIRROR is not set")
    return Path(folder)


@pytest.fixture
def serve(monkeypatch):
    """Start a loopback server. `answer(request)` gives (status, body), (status, body, headers), or None to hang up."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []

    def start(answer):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if (reply := answer(self)) is None:
                    return
                status, body, *headers = reply
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **dict(*headers)}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

            def do_POST(self):
                self.do_GET()

            def log_message(self, *args):
                pass

        servers.append(server := HTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
