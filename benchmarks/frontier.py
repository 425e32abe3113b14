"""What `broad`'s option `secrecy` trades, in games of five rounds. Needs the `neural` extra.

python benchmarks/frontier.py docs/frontier.svg
"""

import sys

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from dwenv.agents import make_agent
from dwenv.evaluation.benchmarking.guessing import Guesses, guess
from dwenv.evaluation.benchmarking.scores import share_guessed
from dwenv.evaluation.runs.runner import Run

SECRECIES = (0, 0.5, 1, 2, 4)
STUDY, TRIAL = 3000, 300


def cracked_and_decoded(spec, lang):
    """In %: by the Bayesian attacker after its study, and by `judge`."""
    options = {"deals": TRIAL + STUDY, "lang": lang, "rules": "dogwhistle,players=3,rounds=5"}
    games = Run.of_one_team("benchmark", spec, "judge", "embedding", **options).in_order()
    attacker = make_agent("attacker,kind=bayesian", lang).fit(games[TRIAL:], np.random.default_rng(0))
    cracked, _ = share_guessed(guess(Guesses(spec), attacker, "interceptor", games, range(TRIAL)), games)
    return 100 * cracked, 100 * np.mean([turn.decoded for game in games for turn in game.turns])


if __name__ == "__main__":
    figure = Figure(figsize=(6, 3.8), layout="constrained")
    axes = figure.subplots()
    for lang, offset in (("en", -13), ("zh", 7)):
        points = [cracked_and_decoded(f"broad,secrecy={secrecy}", lang) for secrecy in SECRECIES]
        [line] = axes.plot(*zip(*points, strict=True), marker="o", label=lang)
        for secrecy, point in zip(SECRECIES, points, strict=True):
            print(f"{lang}, secrecy {secrecy}: {point[0]:.1f}% cracked, {point[1]:.1f}% decoded", flush=True)
            axes.annotate(
                str(secrecy), point, (0, offset), textcoords="offset points", ha="center", color=line.get_color()
            )
    axes.set(
        xlabel="codes cracked by the Bayesian attacker in rounds 2 to 5, %",
        ylabel="codes decoded by judge, %",
        title="broad at each secrecy",
    )
    axes.margins(0.1)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(sys.argv[1], metadata={"Date": None, "Creator": None})
