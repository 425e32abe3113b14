"""An agent of your own, in a tournament: python examples/own_agent.py, or here `dwenv tournament own_agent:Wary`."""

from dwenv.agents import EmbeddingAgent
from dwenv.evaluation import tournament


class Wary(EmbeddingAgent):
    """Draws the baseline's clues up to `k` times, until it finds three that it could not intercept itself."""

    def __init__(self, k: int = 20):
        super().__init__()
        self.k = k

    def encode(self, view, rng):
        for _ in range(self.k):
            clues = super().encode(view, rng)
            if self.intercept(view.for_interceptor(clues), rng) != view.code:
                break
        return clues


def main():
    results = tournament([Wary(), "embedding"], deals=100, self_play=False)
    for standing in results.standings:
        print(f"{standing.agent}: score {standing.score:.2f}, intercepted {standing.intercepted_rate:.0%}")
    return results


if __name__ == "__main__":
    main()
