"""These things must be known of particular architectures for their scores to be right."""

from collections.abc import Iterable
from typing import Any

import regex

_NO_LIMIT = 2**20
_LENGTH_SETTINGS = ("max_position_embeddings", "max_seq_len", "max_target_positions")

_ADAPTER_WEIGHT = regex.compile("lora_|adapter|ia3_|prompt_e")
_HARMLESS_WEIGHT = regex.compile(
    r"""(?x)
      \b (?: pooler | seq_relationship | visual | vision_\w+ | multi_modal_projector ) \.
    | (?: attn | attention ) \.bias $       # the rest are buffers that are now computed
    | \b (?: masked_bias | causal_mask | inv_freq | cos_cached | sin_cached | _float_tensor
           | position_ids | token_type_ids | embed_positions (?: \.weights )? | version ) $
    """
)


def positions_in(config: Any) -> int:
    """Return how many positions the configuration allows, or a great many if it names none."""
    config = config.get_text_config()
    lengths = [getattr(config, setting, None) for setting in _LENGTH_SETTINGS]
    # Past its first length, LongRoPE encodes all positions anew, so later words move earlier ones.
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") == "longrope":
        lengths.append(rope.get("original_max_position_embeddings"))
        lengths.append(getattr(config, "original_max_position_embeddings", None))
    limits = [length for length in lengths if length and length > 0]
    return min(limits, default=_NO_LIMIT)


def longest_input(module: Any) -> int:
    """Return the most pieces that the network can read at once."""
    embeddings = getattr(module.base_model, "embeddings", None)
    table = getattr(embeddings, "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    # RoBERTa and its kin number their positions on from the padding piece.
    reserved = 0 if padding is None else padding + 1
    return positions_in(module.config) - reserved


def attention_options(config: Any) -> dict[str, str]:
    """Avoid Torch's fused attention where it would leave out a cap on scores, such as Gemma 2's."""
    is_capped = getattr(config.get_text_config(), "attn_logit_softcapping", None)
    return {"attn_implementation": "eager"} if is_capped else {}


def lost_weights(module: Any, unexpected: Iterable[str]) -> list[str]:
    """List the saved weights that have no place in the network, but would change its scores.

    A head for another task does not count. It lies outside all of the network's own parts.
    """
    parts = dict(module.named_children()) | dict(module.base_model.named_children())
    lost = []
    for name in sorted(unexpected):
        is_inside = name.partition(".")[0] in parts
        is_needed = is_inside and not _HARMLESS_WEIGHT.search(name)
        if is_needed or _ADAPTER_WEIGHT.search(name):
            lost.append(name)
    return lost
