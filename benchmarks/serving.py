"""How fast `dwenv serve` answers with many games at once. The players run here too, on the same cores.

python benchmarks/serving.py [--games 200] [--agent embedding] [--think 2]
"""

import argparse
import http.client
import json
import random
import secrets
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import numpy as np

# Four tokens, so that no game is over in a moment.
RULES = "dogwhistle,tokens=4"
MOVES_EACH = 12


def play(port: int, lang: str, think: float) -> list[tuple[float, float]]:
    """For each move: the seconds until it was acknowledged, and until the agents had moved too."""
    connection, token = http.client.HTTPConnection("127.0.0.1", port), ""

    def call(path: str, body: dict | None = None) -> dict:
        headers = {"Content-Type": "application/json", "Authorization": f"Bearer {token}"}
        connection.request("POST" if body else "GET", f"/api/{path}", body and json.dumps(body).encode(), headers)
        response = connection.getresponse()
        reply = json.load(response)
        if response.status != 200:
            raise RuntimeError(f"{path}: {reply}")
        return reply

    def settled(state: dict) -> dict:
        while not state["task"] and not state["over"]:
            state = call(f"seat?after={state['changes']}")
        return state

    choice = {"lang": lang, "rules": RULES, "seat": "red_0", "partner": "agent", "opponent": "agent"}
    state, times = {"over": True}, []
    while len(times) < MOVES_EACH:
        if state["over"]:
            token = call("games", choice | {"player": secrets.token_hex()})["token"]
            state = settled(call("seat"))
        time.sleep(random.uniform(0, 2 * think))
        task, move = state["task"], random.sample(range(4), 3)
        if task["role"] == "encoder":
            move = [str(random.getrandbits(32)) for _ in move]
            call("check", {"clues": move})
        started = time.perf_counter()
        state = call("move", {"round": task["round"], "role": task["role"], "move": move})
        acknowledged = time.perf_counter()
        state = settled(state)
        times.append((acknowledged - started, time.perf_counter() - started))
    return times


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=200, help="at once, each with one person and three agents")
    parser.add_argument("--agent", default="embedding")
    parser.add_argument("--lang", default="en")
    parser.add_argument("--think", type=float, default=2, help="a person's mean seconds over a move")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        arguments = ["serve", "--port=0", f"--out={folder}", f"--agent=agent={options.agent}", f"--rules={RULES}"]
        with subprocess.Popen([sys.executable, "-m", "dwenv", *arguments], stdout=subprocess.PIPE, text=True) as server:
            try:
                port, started = urlsplit(server.stdout.readline().split()[1]).port, time.perf_counter()
                with ThreadPoolExecutor(options.games) as pool:
                    players = [pool.submit(play, port, options.lang, options.think) for _ in range(options.games)]
                times = 1000 * np.concatenate([player.result() for player in players])
                seconds = time.perf_counter() - started
            finally:
                server.terminate()
    print(f"{options.games} games at once with {options.agent}: {len(times):,} moves by people in {seconds:.0f} s")
    print(f"{'ms until':28}{'median':>8}{'95%':>8}{'most':>8}")
    for name, column in zip(("the move is acknowledged", "the agents have moved too"), times.T, strict=True):
        print(f"{name:28}" + "".join(f"{value:8.0f}" for value in np.percentile(column, [50, 95, 100])))


if __name__ == "__main__":
    main()
