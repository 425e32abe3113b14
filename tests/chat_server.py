"""A scripted OpenAI-compatible server on loopback."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple


class Response(NamedTuple):
    status: int
    body: object
    headers: tuple = ()


def completion(text, finish="stop", fingerprint="fp_1", **message):
    choice = {"index": 0, "finish_reason": finish, "message": {"role": "assistant", "content": text, **message}}
    usage = {"prompt_tokens": 10, "completion_tokens": 3}
    return Response(200, {"choices": [choice], "usage": usage, "model": "mock-1", "system_fingerprint": fingerprint})


def refusal(status, message="no", code=None):
    return Response(status, {"error": {"message": message, "code": code}}, (("retry-after", "0"),))


def legal_reply(request):
    """A legal move in either language, which depends on the request's seed."""
    question, seed = request["messages"][1]["content"].splitlines()[-1], request.get("seed", 0)
    if '"' in question:
        return json.dumps([f"w{seed}x{at}" for at in range(question.count('"') // 2)])
    return f"Answer: {[(seed + step) % 4 for step in range(3)]}"


class ChatServer(ThreadingHTTPServer):
    """`script` holds the next replies; after them, `respond` makes one from the request."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.spec = f"llm,model=mock,url={self.url}"
        self.script, self.requests, self.keys, self.headers = [], [], [], []
        self.respond = legal_reply
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(request)
        self.server.keys.append(self.headers["authorization"])
        self.server.headers.append(dict(self.headers))
        reply = self.server.script.pop(0) if self.server.script else self.server.respond(request)
        status, body, headers = reply if isinstance(reply, Response) else completion(reply)
        data = body if isinstance(body, bytes) else json.dumps(body).encode()
        # The client may have given up.
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in (("content-type", "application/json"), ("content-length", len(data)), *headers):
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *_):
        pass
