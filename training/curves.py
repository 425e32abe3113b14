"""Learning curves as a picture."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure

from dwenv.files.text import PathLike, replacing

Line = Sequence[tuple[float, float]]


def draw_curves(path: PathLike, panels: Mapping[str, Mapping[str, Line]], x_label: str = "step") -> None:
    """Write a PNG with panels side by side. Each has a title, and named lines of (x, y) points."""
    # A bare Figure needs no display, and leaves pyplot's state to the user.
    figure = Figure(figsize=(4.8 * len(panels), 3.6), layout="constrained")
    for axes, (title, lines) in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels.items(), strict=True):
        for name, points in lines.items():
            axes.plot(
                [x for x, _ in points], [y for _, y in points], marker="." if len(points) < 50 else "", label=name
            )
        axes.set(title=title, xlabel=x_label)
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
        if len(lines) > 1:
            axes.legend(frameon=False)
    with replacing(path) as scratch:
        figure.savefig(scratch, format="png", dpi=120)
