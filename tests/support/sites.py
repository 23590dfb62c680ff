"""Web sites on loopback, with certificates that an authority signed, and a real proxy."""

import base64
import contextlib
import hashlib
import http.server
import os
import ssl
import subprocess
import threading
import urllib.parse
from dataclasses import dataclass

from lab import accepts_connections, put, until, unused_port


@dataclass
class Request:
    method: str
    path: str
    headers: dict
    body: bytes

    @property
    def login(self):
        return base64.b64decode(self.headers.get("authorization", "Basic ")[6:]).decode()


class Handler(http.server.BaseHTTPRequestHandler):
    def answer(self):
        site = self.server.site
        request = Request(self.command, self.path, {name.lower(): text for name, text in self.headers.items()},
                          self.rfile.read(int(self.headers.get("Content-Length", 0))))
        site.seen.append(request)
        status, headers, body = site.answer(request)
        self.send_response(status)
        for header in {**headers, "Content-Length": len(body)}.items():
            self.send_header(*header)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = answer

    def log_message(self, *args):
        pass


class Site:
    """Serves `pages`, {path: (status, headers, body)}; then the files in `root`, and its repositories as NAME.git."""

    def __init__(self, root, host, authority=None):
        self.root, self.pages, self.seen, self.login = root, {}, [], None
        self.server = http.server.ThreadingHTTPServer((host, 0), Handler)
        self.server.site = self
        self.url = f"{'https' if authority else 'http'}://{host}:{self.server.server_port}"
        if authority:
            files = authority.issue(f"site{self.server.server_port}", host)
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(files["certfile"], files["keyfile"])
            self.server.socket = context.wrap_socket(self.server.socket, server_side=True)

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *exception):
        self.server.shutdown()
        self.server.server_close()

    def answer(self, request):
        path, _, query = urllib.parse.unquote(request.path).partition("?")
        if self.login and request.login != self.login:
            return 401, {"WWW-Authenticate": 'Basic realm="site"'}, b""
        if path in self.pages:
            status, headers, body = self.pages[path]
            return status, headers, body
        if ".git/" in path:
            return self.run_git(request, path, query)
        if not (self.root / path[1:]).is_file():
            return 404, {}, b"no such page"
        body = (self.root / path[1:]).read_bytes()
        tag = f'"{hashlib.md5(body).hexdigest()}"'
        return (304, {}, b"") if request.headers.get("if-none-match") == tag else (200, {"ETag": tag}, body)

    def run_git(self, request, path, query):
        variables = {"GIT_PROJECT_ROOT": str(self.root), "GIT_HTTP_EXPORT_ALL": "1", "PATH_INFO": path,
                     "QUERY_STRING": query, "REQUEST_METHOD": request.method,
                     "CONTENT_TYPE": request.headers.get("content-type", ""),
                     "HTTP_CONTENT_ENCODING": request.headers.get("content-encoding", ""),
                     "GIT_PROTOCOL": request.headers.get("git-protocol", "")}
        output = subprocess.run(["git", "http-backend"], input=request.body, env=os.environ | variables,
                                capture_output=True, check=False).stdout
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        return int(headers.pop("Status", "200")[:3]), headers, body


@contextlib.contextmanager
def tinyproxy(root, user, password):
    """Gives its port, and its log."""
    port, log = unused_port(), root / "proxy.log"
    settings = put(
        root / "proxy.conf", f'Listen 127.0.0.1\nPort {port}\nLogFile "{log}"\nBasicAuth {user} {password}\n'
    )
    with subprocess.Popen(["tinyproxy", "-d", "-c", settings]) as process:
        try:
            until(lambda: accepts_connections("127.0.0.1", port), "the proxy")
            yield port, log
        finally:
            process.kill()
