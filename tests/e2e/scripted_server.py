"""A loopback HTTP server whose every answer is written by the test, to inject faults.

    request = server.expect()      # waits for the next one
    request.reply(429, headers={"Retry-After": "1"})
"""
import contextlib
import json
import queue
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from support import run

PATIENCE = 60


class Request(BaseHTTPRequestHandler):
    """Beside its parent's members, it has `body` as bytes and `query` as a dictionary."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError):
            super().handle()

    def await_answer(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.query = dict(parse_qsl(urlsplit(self.path).query))
        self.close_connection = True
        self.over = threading.Event()
        self.server.open_requests.append(self)
        self.server.arrivals.put(self)
        self.over.wait()

    do_GET = do_HEAD = do_PUT = do_POST = do_PATCH = await_answer

    def log_message(self, *arguments):
        pass

    def write(self, data):
        """The client may have hung up, and some tests want it to."""
        with contextlib.suppress(OSError):
            self.wfile.write(data)

    def begin(self, status=200, headers=None):
        """Starts an answer that `send` continues, and `end` or `drop` ends."""
        fields = {"Transfer-Encoding": "chunked", "Connection": "close", **(headers or {})}
        lines = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
        self.write(f"HTTP/1.1 {status} Scripted\r\n{lines}\r\n".encode())
        return self

    def send(self, *pieces):
        """A piece that is not bytes is sent as a line of JSON."""
        for piece in pieces:
            data = piece if isinstance(piece, bytes) else json.dumps(piece).encode() + b"\n"
            if data:
                self.write(b"%x\r\n%b\r\n" % (len(data), data))
        return self

    def end(self):
        self.write(b"0\r\n\r\n")
        self.drop()

    def drop(self):
        self.over.set()

    def reply(self, status=200, body=b"", headers=None):
        self.begin(status, headers).send(body).end()


class ScriptedServer(ThreadingHTTPServer):
    request_queue_size = 128

    def __init__(self, host, port, certificate):
        self.address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
        super().__init__((host, port), Request)
        if certificate:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificate)
            self.socket = context.wrap_socket(self.socket, server_side=True)
        self.port = self.server_address[1]
        self.url = (f"{'https' if certificate else 'http'}://"
                    f"{f'[{host}]' if ':' in host else host}:{self.port}")
        self.arrivals = queue.Queue()
        self.open_requests = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def expect(self):
        return self.arrivals.get(timeout=PATIENCE)

    def close(self):
        self.shutdown()
        self.server_close()
        for request in self.open_requests:
            request.drop()


@pytest.fixture
def scripted_server():
    """Starts servers, and closes them when the test is over."""
    with contextlib.ExitStack() as servers:
        def start(host="127.0.0.1", port=0, certificate=None):
            server = ScriptedServer(host, port, certificate)
            servers.callback(server.close)
            return server

        yield start


@pytest.fixture(scope="session")
def loopback_certificate(tmp_path_factory):
    """A file with a key and a self-signed certificate for 127.0.0.1 and ::1: its own CA."""
    path = tmp_path_factory.mktemp("tls") / "loopback.pem"
    path.write_text(run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt",
                        "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=loopback", "-addext",
                        "subjectAltName=IP:127.0.0.1,IP:::1", "-keyout", "-").stdout)
    return path
