import torch

from dwenv.agents.neural.head import WordHead


def test_the_heads_logits_are_query_dot_word_vector():
    torch.manual_seed(0)
    vectors, features = torch.randn(50, 8), torch.randn(3, 5)
    head = WordHead(5, vectors, scale=2, all_actions=True)
    torch.nn.init.normal_(head.query.weight)
    logits, some = head(features), torch.tensor([[1, 7], [0, 49], [3, 3]])
    assert logits.shape == (3, 24 + 50 + 1)
    torch.testing.assert_close(logits[:, 24:-1], 2 * head.query(features) @ vectors.T)
    torch.testing.assert_close(head(features, some), logits.gather(1, some + 24))
