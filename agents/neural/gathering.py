"""Products with chosen rows of a table of word vectors, without copying those rows out first.

On a CPU that copy is most of the time that training a policy takes.
"""

from typing import Any

import torch
from torch import Tensor


def row_products(vectors: Tensor, words: Tensor, queries: Tensor) -> Tensor:
    """(..., q, k), for `words` (..., k) and `queries` (..., q, dim). Gradients reach the queries alone."""
    if vectors.is_cuda or vectors.dtype != torch.float32 or queries.shape[:-2] != words.shape[:-1]:
        return queries @ torch.embedding(vectors, words).mT
    if words.numel() and not 0 <= words.min() <= words.max() < len(vectors):
        raise IndexError(f"word ids must be from 0 to {len(vectors) - 1}")
    flat = words.reshape(-1, words.shape[-1]), queries.reshape(-1, *queries.shape[-2:]).float()
    products: Tensor = _RowProducts.apply(vectors.contiguous(), *(each.contiguous() for each in flat))  # type: ignore[no-untyped-call]
    return products.view(*queries.shape[:-1], words.shape[-1])


class _RowProducts(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, vectors: Tensor, words: Tensor, queries: Tensor) -> Tensor:
        from dwenv.agents.neural.gathering_kernel import fill_products

        context.save_for_backward(vectors, words)
        products = queries.new_empty(*queries.shape[:2], words.shape[1])
        fill_products(vectors.numpy(), words.long().numpy(), queries.detach().numpy(), products.numpy())
        return products

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, None, Tensor]:
        vectors, words = context.saved_tensors
        bags = words[:, None].expand_as(gradient).flatten(0, 1)
        sums = torch.nn.functional.embedding_bag(bags, vectors, mode="sum", per_sample_weights=gradient.flatten(0, 1))
        return None, None, sums.view(*gradient.shape[:2], -1)
