"""Table 2 of the DogWhistle paper (Xu et al., NAACL 2021), for comparison on the paper's own data."""

# Insider dev, insider test, outsider dev, outsider test.
_ROWS = (28_779, 28_776, 21_987, 22_014)
_COLUMNS = (("insider", "dev"), ("insider", "test"), ("outsider", "dev"), ("outsider", "test"))
_ACCURACY = {
    "people": (0.875, 0.889, 0.431, 0.431),
    "ALBERT-xxlarge": (0.754, 0.761, 0.346, 0.346),
    "BERT-base": (0.735, 0.741, 0.337, 0.337),
    "DSG vectors": (0.563, 0.562, 0.314, 0.314),
}


def published_accuracy(task: str, split: str, rows: int) -> dict[str, float]:
    """The paper's figures, if a split of this name and size is DogWhistle's."""
    for column, (named, size) in enumerate(zip(_COLUMNS, _ROWS, strict=True)):
        if named == (task, split) and size == rows:
            return {player: figures[column] for player, figures in _ACCURACY.items()}
    return {}
