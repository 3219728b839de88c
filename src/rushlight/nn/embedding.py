"""Embedding tables."""

from __future__ import annotations

from typing import Any, Self

from ..graph.kinds import ShapeError
from ..tensors import Tensor
from . import functional as F
from . import init
from .functional.lookup import padding_row, require_dense
from .layer import Layer
from .parameter import Parameter

__all__ = ["Embedding", "EmbeddingBag"]


class _Table(Layer):
    _bare = 2
    _usual = (
        ("padding_idx", None), ("max_norm", None), ("norm_type", 2), ("scale_grad_by_freq", False), ("sparse", False),
        ("include_last_offset", False),
    )  # fmt: skip

    def _add_weight(self, given: Tensor | None, device: Any, dtype: Any) -> None:
        require_dense(self.sparse)
        shape = self.num_embeddings, self.embedding_dim
        self.padding_idx: int | None = padding_row(self.padding_idx, self.num_embeddings)
        if given is None:
            self._add_parameter("weight", shape, device, dtype)
            self.reset_parameters()
        elif given.shape == shape:
            self.weight = Parameter(given)
        else:
            raise ShapeError(f"the table is {shape} and the given weight is {tuple(given.shape)}")

    def reset_parameters(self) -> None:
        init.normal_(self.weight)
        if self.padding_idx is not None:
            init.zeros_(self.weight.detach()[self.padding_idx])

    @classmethod
    def from_pretrained(cls, embeddings: Tensor, freeze: bool = True, *args: Any, **options: Any) -> Self:
        """A table that holds `embeddings`. The other arguments are the constructor's, after the two sizes."""
        if embeddings.ndim != 2:
            raise ShapeError(f"the embeddings must be (rows, features), not {tuple(embeddings.shape)}")
        return cls(*embeddings.shape, *args, _weight=embeddings, **options).requires_grad_(not freeze)


class Embedding(_Table):
    """Looks up a learned vector for each integer. Row `padding_idx` starts as zeros and is not trained."""

    def __init__(
        self, num_embeddings: int, embedding_dim: int, padding_idx: int | None = None, max_norm: float | None = None,
        norm_type: float = 2.0, scale_grad_by_freq: bool = False, sparse: bool = False, _weight: Tensor | None = None,
        _freeze: bool = False, device: Any = None, dtype: Any = None,
    ) -> None:  # fmt: skip
        super().__init__(
            num_embeddings=num_embeddings, embedding_dim=embedding_dim, padding_idx=padding_idx, max_norm=max_norm,
            norm_type=norm_type, scale_grad_by_freq=scale_grad_by_freq, sparse=sparse,
        )  # fmt: skip
        self._add_weight(_weight, device, dtype)
        self.requires_grad_(not _freeze)

    def forward(self, input: Tensor) -> Tensor:
        return F.embedding(
            input, self.weight, self.padding_idx, self.max_norm, self.norm_type, self.scale_grad_by_freq, self.sparse
        )


class EmbeddingBag(_Table):
    """The sum, mean or maximum of each bag of embeddings."""

    def __init__(
        self, num_embeddings: int, embedding_dim: int, max_norm: float | None = None, norm_type: float = 2.0,
        scale_grad_by_freq: bool = False, mode: str = "mean", sparse: bool = False, _weight: Tensor | None = None,
        include_last_offset: bool = False, padding_idx: int | None = None, device: Any = None, dtype: Any = None,
    ) -> None:  # fmt: skip
        super().__init__(
            num_embeddings=num_embeddings, embedding_dim=embedding_dim, max_norm=max_norm, norm_type=norm_type,
            scale_grad_by_freq=scale_grad_by_freq, mode=mode, sparse=sparse, include_last_offset=include_last_offset,
            padding_idx=padding_idx,
        )  # fmt: skip
        self._add_weight(_weight, device, dtype)

    def forward(self, input: Tensor, offsets: Tensor | None = None, per_sample_weights: Tensor | None = None) -> Tensor:
        return F.embedding_bag(
            input, self.weight, offsets, self.max_norm, self.norm_type, self.scale_grad_by_freq, self.mode, self.sparse,
            per_sample_weights, self.include_last_offset, self.padding_idx,
        )  # fmt: skip
