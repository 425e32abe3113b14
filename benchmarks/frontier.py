"""What `broad`'s option `secrecy` trades, by the small benchmark. Needs the `neural` extra.

python benchmarks/frontier.py docs/frontier.svg
"""

import sys

import matplotlib
from matplotlib.figure import Figure

from dwenv.evaluation import benchmark

SECRECIES = (0, 0.5, 1, 2, 4, 8)

if __name__ == "__main__":
    figure = Figure(figsize=(6, 3.8), layout="constrained")
    axes = figure.subplots()
    for lang, offset in (("en", 7), ("zh", -13)):
        specs = [f"broad,secrecy={secrecy}" for secrecy in SECRECIES]
        scores = benchmark(specs, lang=lang, small=True, encoder_only=True).entrants
        points = [(100 * score.cracked, 100 * score.decoded) for score in scores]
        [line] = axes.plot(*zip(*points, strict=True), marker="o", label=lang)
        for secrecy, score, point in zip(SECRECIES, scores, points, strict=True):
            print(f"{lang} {score.agent}: {score.decoded:.1%} decoded, {score.cracked:.1%} cracked")
            axes.annotate(
                str(secrecy), point, (0, offset), textcoords="offset points", ha="center", color=line.get_color()
            )
    axes.set(
        xlabel="codes cracked, %",
        ylabel="codes decoded by judge, %",
        title="broad at each secrecy, by the small benchmark",
    )
    axes.margins(0.1)
    axes.grid(alpha=0.3)
    axes.legend(loc="lower right")
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        figure.savefig(sys.argv[1], metadata={"Date": None, "Creator": None})
