"""Users of external_auth, and a client for the HTTP API."""

import contextlib
import http.client
import json
import ssl
from dataclasses import dataclass

from lab import BRINE, TIMEOUT, AuxiliaryDaemon, put, until, unused_port

CLIENTS = ["local", "local_async", "local_batch", "local_subset", "runner", "runner_async", "wheel", "wheel_async"]
EVERYTHING = [".*", "@runner", "@wheel", "@events"]


def credentials(user):
    return {"eauth": "file", "username": user, "password": f"{user}'s pass&word"}


def login_flags(user):
    return "-a", "file", "--username", user, "--password", credentials(user)["password"]


def file_auth(directory, rules):
    """The option external_auth, for {user: rules}."""
    users = put(directory / "users", "".join(f"{user}:{credentials(user)['password']}\n" for user in rules))
    return {"file": {"^filename": str(users), **rules}}


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def result(self):
        assert self.status in (200, 202), self.body
        return json.loads(self.body)["return"]


class Api(AuxiliaryDaemon):
    def __init__(self, lab, master, software=BRINE, **settings):
        super().__init__(lab, master, "api", software)
        self.settings = {"host": "127.0.0.1", "port": unused_port(), "disable_ssl": True, **settings}
        self.authority, self.tokens = None, {}
        master.configure(rest_cherrypy=self.settings, netapi_enable_clients=CLIENTS)

    def start(self):
        def answers():
            assert self.process.poll() is None, self.logged()
            with contextlib.suppress(ConnectionError):
                return self.send("GET", "/")
        self.spawn()
        until(answers, "the API")
        return self

    def connect(self):
        address = self.settings["host"], self.settings["port"]
        if self.authority:
            context = ssl.create_default_context(cafile=self.authority)
            return http.client.HTTPSConnection(*address, timeout=TIMEOUT, context=context)
        return http.client.HTTPConnection(*address, timeout=TIMEOUT)

    def token(self, user):
        if user not in self.tokens:
            self.tokens[user] = self.send("POST", "/login", data=credentials(user)).result[0]["token"]
        return self.tokens[user]

    def open(self, method, path, user=None, data=None, headers=None):
        """`data` is sent as it is if it is text or an iterator, and otherwise as JSON."""
        usual = {"Content-Type": "application/json"} | ({"X-Auth-Token": self.token(user)} if user else {})
        connection = self.connect()
        connection.request(method, path, json.dumps(data) if isinstance(data, dict | list) else data,
                           usual | {"Connection": "close"} | (headers or {}))
        return connection.getresponse()

    def send(self, *args, **kwargs):
        with self.open(*args, **kwargs) as response:
            return Answer(response.status, response.headers, response.read())

    def ask(self, user, **chunk):
        return self.send("POST", "/", user, [{"client": "local", **chunk}])
