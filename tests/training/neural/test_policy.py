import json
from dataclasses import replace

import pytest
import torch
from support import RULES, agent_views
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import dwenv
from dwenv.agents import EmbeddingAgent, VectorTable, load_vectors, make_agent
from dwenv.agents.neural.policy.networks import Speaker
from dwenv.agents.neural.policy.situations import Lenses
from dwenv.evaluation import tournament
from dwenv.rules.moves import check_move
from dwenv.training import PolicySettings, train_policy
from dwenv.training.policy.population import Population
from dwenv.training.policy.rollout import Arena

SMALL = PolicySettings(vocabulary=3000, games=48, minibatch=128, updates=30, learning_rate=0.01, noise=0.03)
TINY = replace(SMALL, games=4, updates=0)


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    folders = {name: tmp_path_factory.mktemp(name) for name in ("untrained", "trained")}
    train_policy(folders["untrained"], TINY)
    train_policy(folders["trained"], SMALL)
    return folders


def score(folder):
    spec, options = f"policy,path={folder}", {"deck": folder / "held-out.txt", "vocabulary": 3000, "deals": 64}
    results = tournament([spec, "embedding"], decoder="embedding", interceptor="embedding", self_play=False, **options)
    return next(standing for standing in results.standings if standing.agent == spec)


def test_the_policy_improves_on_keywords_that_it_never_saw(folders):
    before, after = score(folders["untrained"]), score(folders["trained"])
    assert after.intervals["score"][0] > max(before.intervals["score"][1], 0.5)
    assert after.intercepted_rate < before.intercepted_rate - 0.2 and after.decode_rate > 0.85


def test_a_run_leaves_its_logs_and_curves(folders):
    folder = folders["trained"]
    logged = EventAccumulator(str(folder / "tensorboard")).Reload().Scalars("intercepted/held-out keywords")
    assert [event.step for event in logged] == [0, 20, 30] and logged[-1].value < logged[0].value
    assert (folder / "curves.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads((folder / "policy.json").read_text())["vocabulary"] == dwenv.load_vocabulary(3000).checksum


@pytest.mark.parametrize("rules", RULES)
def test_its_moves_are_legal(folders, rules):
    for words in (None, dwenv.load_vocabulary(60)):
        agent = make_agent(f"policy,path={folders['trained']},temperature=1", vocabulary=words)
        assert all(check_move(view, move) for view, move in agent_views(agent, rules, games=1))


@pytest.mark.parametrize("rules", ["tabletop", "meta"])
def test_it_sees_a_view_as_it_saw_the_vector_environment(rules):
    env = dwenv.vector_env(2, rules=rules, vocabulary=1000, play_out=True)
    lenses = Lenses([load_vectors()], env.setup.vocabulary, torch.device("cpu"))
    population = Population(2 * env.teams, 1, [], 0.1, lenses.device)
    rounds = Arena(env, lenses).play(Speaker(lenses.vectors[0]), population, seed=0, rounds=4, sample=True)
    views = [view for view, turn in env.record(0).views("encoder") if turn.round == 3]
    torch.testing.assert_close(
        tuple(lenses.look(lenses.turns_of(views))),
        tuple(rounds[3].seen.take(slice(env.teams))),
        atol=1e-4,
        rtol=0,
        check_dtype=False,
    )


def test_an_interrupted_self_play_run_resumes_to_the_same_weights(tmp_path):
    settings = replace(TINY, updates=24, vocabulary=500, self_play=True, naturalness=0.1, rules="tabletop")

    def interrupt(update, total):
        if update == 22:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train_policy(tmp_path / "cut", settings, progress=interrupt)
    updates = []
    train_policy(tmp_path / "cut", settings, progress=lambda update, total: updates.append(update))
    train_policy(tmp_path / "whole", settings)
    assert updates == [21, 22, 23, 24]
    assert len({(tmp_path / name / "policy.safetensors").read_bytes() for name in ("cut", "whole")}) == 1
    with pytest.raises(dwenv.DwenvError, match="holds another run"):
        train_policy(tmp_path / "cut", replace(settings, seed=1))

    agent, baseline = make_agent(f"policy,path={tmp_path / 'cut'}"), make_agent("embedding")
    view = next(view for view, _ in agent_views(agent) if view.role == "interceptor")
    assert 1e-3 < abs(agent.score(view) - baseline.score(view)).max() < 0.5


class Oblique(EmbeddingAgent):
    """Gives the commonest of a keyword's near words, which an untrained policy does not."""

    def encode(self, view, rng):
        space = self.clue_space(view.lang)
        return [space.words[space.nearest(view.keywords[s], 40, view.legal_mask(space.words)).min()] for s in view.code]


def test_a_warm_start_learns_the_recorded_style(tmp_path, folders):
    tournament(Oblique(), deals=20, vocabulary=3000, out=tmp_path / "games")
    train_policy(tmp_path / "warm", replace(TINY, warm_start=str(tmp_path / "games")))
    words = dwenv.load_vocabulary(3000)

    def mean_rank(folder):
        played = agent_views(make_agent(f"policy,path={folder}", vocabulary=words), games=2)
        ranks = [words.find(clue) for view, move in played if view.role == "encoder" for clue in move]
        return sum(ranks) / len(ranks)

    assert mean_rank(tmp_path / "warm") < mean_rank(folders["untrained"]) / 3


def test_a_pull_towards_natural_associations_keeps_the_clues_plain(tmp_path):
    free, pulled = (train_policy(tmp_path / str(n), replace(SMALL, updates=8, naturalness=n)) for n in (0, 10))
    assert pulled.intercepted[1] > free.intercepted[1] + 0.1


def test_mistakes_are_named(tmp_path, folders, dwenv_cli):
    VectorTable(["a"], [[1.0]], models=load_vectors("stranger").models).save(tmp_path / "copy.npz")
    for arguments, message in (
        ("train policy --out a --listener stranger", "stranger's model"),
        ("train policy --out a --listener copy.npz", "stranger's model"),
        ("train policy --out a --games 0", "games must be between"),
        ("tournament policy,path=.", "has no policy.json"),
        (f"tournament policy,path={folders['trained']} --lang en", "trained for --lang zh"),
    ):
        status, _, err = dwenv_cli(*arguments.split())
        assert status == 2 and message in err
