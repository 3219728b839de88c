"""Multi-head attention."""

from __future__ import annotations

from typing import Any

from ..tensors import Tensor, empty
from . import init
from .functional.multihead import multi_head_attention_forward
from .linear import Linear
from .module import Module
from .parameter import Parameter

__all__ = ["MultiheadAttention"]


class MultiheadAttention(Module):
    """Concat(head_1, ..., head_h) W_out, where head_i = attention(q W_q_i, k W_k_i, v W_v_i). It is one operation.

    Inputs are (steps, batch, features), or (batch, steps, features) with `batch_first`, or (steps, features). Unlike
    that of `scaled_dot_product_attention`, a boolean mask is True where attention is forbidden.
    """

    def __init__(
        self,
        embed_dim: int,
        num_heads: int,
        dropout: float = 0.0,
        bias: bool = True,
        add_bias_kv: bool = False,
        add_zero_attn: bool = False,
        kdim: int | None = None,
        vdim: int | None = None,
        batch_first: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        if min(embed_dim, num_heads) < 1 or embed_dim % num_heads:
            raise ValueError(
                f"embed_dim must be a positive multiple of num_heads; they are {embed_dim} and {num_heads}"
            )
        self.embed_dim, self.num_heads, self.head_dim = embed_dim, num_heads, embed_dim // num_heads
        self.kdim, self.vdim = (embed_dim if width is None else width for width in (kdim, vdim))
        self.dropout, self.add_zero_attn, self.batch_first = dropout, add_zero_attn, batch_first

        def add(name: str, present: bool, *shape: int) -> None:
            parameter = Parameter(empty(shape, device=device, dtype=dtype)) if present else None
            self.register_parameter(name, parameter)

        packed = self.kdim == self.vdim == embed_dim
        add("in_proj_weight", packed, 3 * embed_dim, embed_dim)
        for letter, width in zip("qkv", (embed_dim, self.kdim, self.vdim)):
            add(f"{letter}_proj_weight", not packed, embed_dim, width)
        add("in_proj_bias", bias, 3 * embed_dim)
        add("bias_k", add_bias_kv, 1, 1, embed_dim)
        add("bias_v", add_bias_kv, 1, 1, embed_dim)
        self.out_proj = Linear(embed_dim, embed_dim, bias, device, dtype)
        self._reset_parameters()

    def _reset_parameters(self) -> None:
        rules: dict[int, Any] = {1: init.zeros_, 2: init.xavier_uniform_, 3: init.xavier_normal_}
        for parameter in (*self.parameters(recurse=False), self.out_proj.bias):
            if parameter is not None:
                rules[parameter.ndim](parameter)

    def forward(
        self,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        key_padding_mask: Tensor | None = None,
        need_weights: bool = True,
        attn_mask: Tensor | None = None,
        average_attn_weights: bool = True,
        is_causal: bool = False,
    ) -> tuple[Tensor, Tensor | None]:
        return multi_head_attention_forward(
            query, key, value, self.embed_dim, self.num_heads, self.in_proj_weight, self.in_proj_bias,
            self.bias_k, self.bias_v, self.add_zero_attn, self.dropout, self.out_proj.weight, self.out_proj.bias,
            self.training, key_padding_mask, need_weights, attn_mask,
            self.in_proj_weight is None, self.q_proj_weight, self.k_proj_weight, self.v_proj_weight,
            average_attn_weights=average_attn_weights, is_causal=is_causal, batch_first=self.batch_first,
        )  # fmt: skip
