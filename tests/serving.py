"""A real server in a process of its own, and a client that plays at it."""

import http.client
import json
import secrets
import signal
import subprocess
from contextlib import closing
from urllib.parse import urlsplit

from support import command


class Server:
    def __init__(self, folder, *arguments, before=None):
        """`before` runs in the new process, before the server does."""
        self.folder, self.arguments, self.port, self.before = folder, arguments, 0, before
        self.out, self.log = folder / "out", folder / "log.txt"
        self.start()

    def start(self):
        """On the same port as before, so that open pages find it again."""
        with self.log.open("a") as log:
            arguments = command("serve", *self.arguments, "--port", self.port, "--out", self.out)
            self.process = subprocess.Popen(
                arguments, cwd=self.folder, stdout=subprocess.PIPE, stderr=log, text=True, preexec_fn=self.before
            )
        printed = self.process.stdout.readline()
        assert printed.startswith("Open http://127.0.0.1:"), self.log.read_text()
        self.link = printed.split()[1]
        self.port = urlsplit(self.link).port
        self.url = f"http://127.0.0.1:{self.port}/"

    def stop(self, how=signal.SIGKILL):
        self.process.send_signal(how)
        self.process.communicate(timeout=30)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.poll() is None:
            self.stop()
        assert "Traceback" not in self.log.read_text()

    def request(self, path, body=None, token=None, **headers):
        """The status, and the reply as JSON if it is that."""
        headers = {"content_type": "application/json", "authorization": f"Bearer {token}"} | headers
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            data = body if body is None or isinstance(body, bytes) else json.dumps(body)
            named = {name.replace("_", "-"): value for name, value in headers.items()}
            connection.request("GET" if body is None else "POST", f"/api/{path}", data, named)
            response = connection.getresponse()
            reply = response.read()
        return response.status, json.loads(reply) if reply.startswith(b"{") else reply

    def ok(self, *arguments, **options):
        status, reply = self.request(*arguments, **options)
        assert status == 200, reply
        return reply

    def new_game(self, **changes):
        return self.ok("games", choice(**changes))["token"]

    def join(self, invitation):
        return self.ok("join", {"invitation": invitation, "player": secrets.token_hex()})["token"]

    def wait(self, token):
        """The seat's state once it has a move to make, or the game is over."""
        state = self.ok("seat", token=token)
        while not state["task"] and not state["over"]:
            before, state = state, self.ok(f"seat?after={state['changes']}", token=token)
            assert state != before or state["stalled"], "the game does not go on"
        return state

    def play_out(self, token):
        """Every state that the seat was sent."""
        states = [self.wait(token)]
        while not states[-1]["over"]:
            states += [self.ok("move", any_move(states[-1]), token), self.wait(token)]
        return states


def take_part(server, participant):
    """Every reply on the way to the completion code."""
    replies = [server.ok("study", {"participant": participant, "consents": True})]
    while (place := replies[-1])["stage"] == "play":
        replies += [*server.play_out(place["token"]), server.ok("study", {"participant": participant})]
    return replies


def choice(**changes):
    usual = {"lang": "en", "rules": "dogwhistle", "seat": "red_0", "partner": "random", "opponent": "random"}
    return {"player": secrets.token_hex(), **usual, **changes}


def any_move(state):
    task, rules = state["task"], state["rules"]
    words = [f"{state['seat']}x{task['round']}x{at}".replace("_", "x") for at in range(rules["slots"])]
    move = {"encoder": words[: rules["code_length"]], "keyword_guesser": words}.get(task["role"])
    return {"round": task["round"], "role": task["role"], "move": move or list(range(rules["code_length"]))}
