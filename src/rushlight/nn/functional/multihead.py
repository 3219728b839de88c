"""Multi-head attention, from the projections of its inputs to that of its output, as one operation."""

from __future__ import annotations

from typing import Any, NamedTuple

from ...graph.kinds import ShapeError, bool_
from ...tensors import Tensor, cat
from ...tensors.operation import operation
from .attention import attend, dropout_operands
from .dense import linear

__all__ = ["multi_head_attention_forward"]


class _Weights(NamedTuple):
    packed: Tensor | None  # (3 * width, width), in place of the next three
    query: Tensor | None  # (width, width)
    key: Tensor | None  # (width, key features)
    value: Tensor | None  # (width, value features)
    bias: Tensor | None  # (3 * width,)
    extra_key: Tensor | None  # (1, 1, width), a learned position after the last
    extra_value: Tensor | None
    out: Tensor  # (width, width)
    out_bias: Tensor | None


def _project(inputs: list[Tensor], w: _Weights, heads: int) -> list[Tensor]:
    """The query, key and value as (batch, heads, steps, head width), from one input or three that are batch first."""
    if len(inputs) == 1:
        return list(linear(inputs[0], w.packed, w.bias).unflatten(-1, (3, heads, -1)).permute(2, 0, 3, 1, 4).unbind())  # type: ignore[arg-type]
    weights: Any = (w.query, w.key, w.value) if w.packed is None else w.packed.chunk(3)
    biases = [None] * 3 if w.bias is None else w.bias.chunk(3)
    return [linear(*operands).unflatten(-1, (heads, -1)).transpose(1, 2) for operands in zip(inputs, weights, biases)]


def _allowed(name: str, mask: Tensor, layouts: dict[Any, tuple[int, ...]], extra: int) -> Tensor:
    """`mask`, which is True where attention is forbidden, as `attend` takes it, and open to `extra` more keys."""
    if tuple(mask.shape) not in layouts:
        raise ShapeError(f"for these inputs {name} must be {' or '.join(map(str, layouts))}, not {tuple(mask.shape)}")
    mask = mask.reshape(layouts[tuple(mask.shape)])
    if extra:
        mask = cat([mask, mask.new_zeros((*mask.shape[:-1], extra))], -1)
    return ~mask if mask.dtype is bool_ else mask


@operation
def _multi_head_attention(
    query: Tensor,
    key: Tensor | None,
    value: Tensor | None,
    padding: Tensor | None,
    mask: Tensor | None,
    p: Any,
    seed: Any,
    *weights: Any,
    heads: int,
    batch_first: bool,
    causal: bool,
    zero_key: bool,
    report: str | None,
) -> tuple[Tensor, ...]:
    """With no `key` and `value` it is self-attention. `report` asks for the weights of "each" head or their "mean"."""
    w, batched = _Weights(*weights), query.ndim == 3
    given = [x for x in (query, key, value) if x is not None]
    shapes = ", ".join(str(tuple(x.shape)) for x in given)
    if query.ndim not in (2, 3) or any(x.ndim != query.ndim for x in given):
        raise ShapeError(f"the query, key and value must all have 3 dimensions, or all 2, and they are {shapes}")
    inputs = [x.unsqueeze(0) if not batched else x if batch_first else x.transpose(0, 1) for x in given]
    if any(len(x) != len(inputs[0]) for x in inputs):
        raise ShapeError(f"with {batch_first=}, the query, key and value differ in batch size: {shapes}")
    q, k, v = _project(inputs, w, heads)
    (batch, _, targets, width), sources = q.shape, k.shape[2]

    extras: list[Any] = [] if w.extra_key is None else [(w.extra_key, w.extra_value)]
    extras += [(q.new_zeros(heads * width),) * 2] * zero_key
    for pair in extras:
        k, v = (cat([x, row.reshape(heads, 1, width).expand(batch, -1, -1, -1)], 2) for x, row in zip((k, v), pair))
    masks = []
    if padding is not None:
        layouts: dict[Any, Any] = {(batch, sources) if batched else (sources,): (batch, 1, 1, sources)}
        masks.append(_allowed("key_padding_mask", padding, layouts, len(extras)))
    if mask is not None:
        square = targets, sources
        layouts = {square: square, (batch * heads, *square): (batch, heads, *square)}
        masks.append(_allowed("attn_mask", mask, layouts, len(extras)))

    mixed, attention = attend(q, k, v, masks, (p, seed), causal)
    merged = mixed.transpose(1, 2) if batch_first or not batched else mixed.permute(2, 0, 1, 3)
    results = [linear(merged.flatten(2), w.out, w.out_bias)]
    if report:
        results.append(attention.mean(1) if report == "mean" else attention)
    return tuple(x if batched else x[0] for x in results)


def multi_head_attention_forward(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    embed_dim_to_check: int,
    num_heads: int,
    in_proj_weight: Tensor | None,
    in_proj_bias: Tensor | None,
    bias_k: Tensor | None,
    bias_v: Tensor | None,
    add_zero_attn: bool,
    dropout_p: float,
    out_proj_weight: Tensor,
    out_proj_bias: Tensor | None,
    training: bool = True,
    key_padding_mask: Tensor | None = None,
    need_weights: bool = True,
    attn_mask: Tensor | None = None,
    use_separate_proj_weight: bool = False,
    q_proj_weight: Tensor | None = None,
    k_proj_weight: Tensor | None = None,
    v_proj_weight: Tensor | None = None,
    *,
    average_attn_weights: bool = True,
    is_causal: bool = False,
    batch_first: bool = False,
) -> tuple[Tensor, Tensor | None]:
    """What `nn.MultiheadAttention` computes: the output, and the attention weights if they are needed."""
    if query.shape[-1:] != (embed_dim_to_check,) or embed_dim_to_check % num_heads:
        raise ShapeError(
            f"multi_head_attention: the query is {tuple(query.shape)}; it must end in embed_dim, "
            f"{embed_dim_to_check}, which must be a multiple of {num_heads} heads"
        )
    alone = query is key is value and not use_separate_proj_weight
    # `is_causal` promises that the mask is the causal one. PyTorch takes it at its word in these cases only.
    causal = bool(is_causal) and (attn_mask is None or (key_padding_mask is None and not need_weights))
    output, *attention = _multi_head_attention(
        *((query, None, None) if alone else (query, key, value)),
        key_padding_mask,
        None if causal else attn_mask,
        *dropout_operands(dropout_p if training else 0),
        None if use_separate_proj_weight else in_proj_weight,
        *(q_proj_weight, k_proj_weight, v_proj_weight, in_proj_bias, bias_k, bias_v, out_proj_weight, out_proj_bias),
        heads=num_heads,
        batch_first=batch_first,
        causal=causal,
        zero_key=bool(add_zero_attn),
        report=None if not need_weights else "mean" if average_attn_weights else "each",
    )
    return output, attention[0] if attention else None
