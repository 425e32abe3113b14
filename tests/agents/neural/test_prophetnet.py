import torch
from transformers import ProphetNetConfig, ProphetNetForConditionalGeneration

from dwenv.agents.neural.prophetnet import make_causal


def test_no_position_sees_the_tokens_after_it():
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "num_encoder_layers": 1, "num_decoder_layers": 2, "init_std": 0.5}
    heads = {"num_encoder_attention_heads": 2, "num_decoder_attention_heads": 2}
    model = ProphetNetForConditionalGeneration(ProphetNetConfig(vocab_size=20, **sizes, **heads)).eval()
    make_causal(model)

    def logits(*tokens):
        return model(torch.tensor([[3, 4]]), decoder_input_ids=torch.tensor([tokens]), use_cache=False).logits[0, :3]

    torch.testing.assert_close(logits(5, 6, 7, 8, 9), logits(5, 6, 7, 1, 2), atol=1e-4, rtol=0)
    torch.testing.assert_close(logits(5, 6, 7, 8, 9), logits(5, 6, 7), atol=1e-4, rtol=0)
