"""/metrics, /healthz and /readyz. They read only what was last published, and never wait for the judges."""

import socket
import threading
import time
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import TCPServer
from typing import Any

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Histogram, generate_latest
from prometheus_client.core import Metric

from auditor.model.errors import AuditorError
from auditor.parsing.config import parse_address
from auditor.report.metrics import EVALUATION_SECONDS, Published, families

_STUCK_SECONDS = 600
_BUCKETS = (0.0005, 0.001, 0.005, 0.01, 0.05, 0.1, 0.5, 1, 5, 30)


class Endpoints:
    def __init__(self, published: Published) -> None:
        self.published = published
        self.ready = False
        self.heartbeat = time.monotonic()
        self.evaluation_seconds = Histogram(*EVALUATION_SECONDS, buckets=_BUCKETS, registry=None)

    def collect(self) -> Iterator[Metric]:
        yield from families(self.published)
        for family in self.evaluation_seconds.collect():
            family.samples = [sample for sample in family.samples if not sample.name.endswith("_created")]
            yield family

    def answer(self, path: str) -> tuple[int, bytes]:
        if path == "/metrics":
            return 200, generate_latest(self)
        if path == "/healthz":
            return (200, b"ok\n") if time.monotonic() - self.heartbeat < _STUCK_SECONDS else (503, b"stuck\n")
        if path == "/readyz":
            return (200, b"ok\n") if self.ready else (503, b"the first audit is not done\n")
        return 404, b"try /metrics, /healthz or /readyz\n"

    def serve(self, listen: str) -> str:
        """Returns the address that it took."""
        host, port = parse_address(listen)
        endpoints = self

        class Handler(BaseHTTPRequestHandler):
            timeout = 30
            wbufsize = -1  # one packet for head and body

            def do_GET(self) -> None:
                status, body = endpoints.answer(self.path.partition("?")[0])
                self.send_response(status)
                self.send_header("Content-Type", CONTENT_TYPE_PLAIN_0_0_4)
                self.send_header("Content-Length", str(len(body)))
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, *_: Any) -> None:
                pass

        class Server(ThreadingHTTPServer):
            address_family = socket.AF_INET6 if ":" in host else socket.AF_INET
            request_queue_size = 64

            def server_bind(self) -> None:
                TCPServer.server_bind(self)  # without HTTPServer's look-up of its own name

            def handle_error(self, *_: Any) -> None:
                pass  # a client that hangs up

        try:
            server = Server((host, port), Handler)
        except OSError as error:
            raise AuditorError(f"cannot listen on {listen}: {error.strerror}") from None
        threading.Thread(target=server.serve_forever, args=[3600], name="http", daemon=True).start()
        return f"{listen.rpartition(':')[0]}:{server.server_address[1]}"
