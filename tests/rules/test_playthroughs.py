"""One game under each rule set, with every seat's view at every step.

After a deliberate change of behaviour, raise the environments' versions and write the games anew:
`PYTHONPATH=tests python tests/rules/test_playthroughs.py`.
"""

from pathlib import Path

import pytest
from support import DEAL, RULES, scripted_move

import dwenv

FOLDER = Path(__file__).parents[1] / "playthroughs"
MISSES, CRACKS = {(1, 0)}, {(0, 2), (1, 1), (1, 2)}
# Red's second turn is forfeited, so that under two-team rules the game is tied on points.
ILLEGAL_CLUES = ("kitten", "pianos", "loaf")


def summary(view):
    hidden = {"rules", "lang", "turns", "tokens"}
    fields = [f"{name}={getattr(view, name)}" for name in view.__struct_fields__ if name not in hidden]
    tokens = [(side.interceptions, side.miscommunications) for side in view.tokens]
    return f"{view.role or 'idle'} turns={len(view.turns)} tokens={tokens} {' '.join(fields)}".replace("'", "")


def playthrough(rules):
    env, lines = dwenv.text_env(rules=rules, lang="en"), []
    env.reset(options={"deal": DEAL})
    while not any(env.terminations.values()):
        lines += [f"  {seat}: {summary(env.view(seat))}" for seat in env.agents]
        seat, view = env.agent_selection, env.view(env.agent_selection)
        move = scripted_move(env._game.state, seat, MISSES, CRACKS)
        if (view.role, view.team, view.round) == ("encoder", "red", 1):
            move = ILLEGAL_CLUES
        elif (view.role, view.team) == ("keyword_guesser", "red"):
            move = ("moon", "nurse", "train", "snow")
        env.step(move)
        lines.append(f"{seat} plays {move}; rewards {list(env.rewards.values())}")
    return "\n".join([*lines, *(line.rstrip() for line in env.render().splitlines())]) + "\n"


@pytest.mark.parametrize("rules", RULES)
def test_the_game_goes_as_it_was_checked_in(rules):
    assert playthrough(rules) == (FOLDER / f"{rules}.txt").read_text("utf-8")


if __name__ == "__main__":
    for name in RULES:
        (FOLDER / f"{name}.txt").write_text(playthrough(name), "utf-8")
