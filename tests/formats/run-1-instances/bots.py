from dwenv.agents import Agent, EmbeddingAgent


class Mine(EmbeddingAgent):
    def __init__(self, k=3):
        super().__init__()
        self.k = k
        self.slots = {1, 2}


class Plain(Agent):
    pass
