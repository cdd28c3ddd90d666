"""A loopback proxy in front of the real API server, through which tests inject faults."""

import contextlib
import http.client
import json
import socket
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit


def status(code, message="injected"):
    return json.dumps({"kind": "Status", "status": "Failure", "code": code, "message": message}).encode()


class Request(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with contextlib.suppress(OSError, http.client.HTTPException):
            super().handle()

    def do_GET(self):
        self.route, self.query = urlsplit(self.path).path, dict(parse_qsl(urlsplit(self.path).query))
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.seen.append((self.command, self.route, self.query))
        if not self.server.fault(self):
            self.forward()

    do_DELETE = do_GET

    def answer(self, code, body=None, **headers):
        body = status(code) if body is None else body
        self.send_response(code)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)
        return True

    def forward(self):
        proxy, plane = self.server, self.server.plane
        upstream = http.client.HTTPSConnection("127.0.0.1", plane.port, context=proxy.tls)
        self.close_connection = True
        with contextlib.closing(upstream):
            upstream.request(self.command, self.path, self.body, dict(self.headers))
            response = upstream.getresponse()
            self.send_response(response.status)
            for name in ("Content-Type", "Content-Encoding"):
                if value := response.getheader(name):
                    self.send_header(name, value)
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            self.muted = self.cut_mid_line = False
            watches = proxy.watches if "watch" in self.query else set()
            watches.add(self)
            try:
                while chunk := response.read1():
                    if self.cut_mid_line:
                        self.wfile.write(b"%x\r\n%s" % (len(chunk), chunk[: len(chunk) // 2]))
                        return True
                    if not self.muted:
                        self.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
                if self.muted:
                    self.connection.recv(1)  # until the client gives up
                    return True
            finally:
                watches.discard(self)
            self.wfile.write(b"0\r\n\r\n")
        self.close_connection = False
        return True


class Proxy(ThreadingHTTPServer):
    """`fault` gets each request first, and returns a true value if it has answered it."""

    request_queue_size = 128
    block_on_close = False

    def __init__(self, plane):
        super().__init__(("127.0.0.1", 0), Request)
        self.plane, self.tls = plane, ssl.create_default_context(cafile=plane.ca_file)
        self.fault = lambda request: False
        self.seen, self.watches = [], set()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.cut()
        self.server_close()

    def kubeconfig(self, path, like):
        config = json.loads(like.read_text())
        config["clusters"][0]["cluster"] = {"server": f"http://127.0.0.1:{self.server_port}"}
        path.write_text(json.dumps(config))
        return path

    def heal(self):
        self.fault = lambda request: False

    def cut(self):
        """Breaks every open watch."""
        for watch in list(self.watches):
            with contextlib.suppress(OSError):
                watch.connection.shutdown(socket.SHUT_RDWR)

    def spoil_watches(self, how):
        """`muted`, or `cut_mid_line` at the next event."""
        for watch in list(self.watches):
            setattr(watch, how, True)
