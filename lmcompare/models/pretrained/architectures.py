"""What must be known of particular architectures for their scores to be right."""

import errno
from collections.abc import Iterable
from typing import Any, Literal

import regex

_NO_LIMIT = 2**20
_LENGTH_SETTINGS = ("max_position_embeddings", "max_seq_len", "max_target_positions")
_MISTRAL_TYPES = ("mistral", "ministral", "pixtral", "voxtral")
_HARMLESS_WEIGHT = regex.compile(
    r"""(?x)
      \b (?: pooler | seq_relationship | visual | vision_\w+ | multi_modal_projector ) \.
    | (?: attn | attention ) \.bias $       # the rest are buffers that are now computed
    | \b (?: masked_bias | causal_mask | inv_freq | cos_cached | sin_cached | _float_tensor
           | position_ids | token_type_ids | embed_positions (?: \.weights )? | version ) $
    """
)


def classes_of(kind: str) -> Any:
    """Return transformers' map from a configuration's class to its language model of this kind."""
    import transformers

    if kind == "masked-lm":
        return transformers.MODEL_FOR_MASKED_LM_MAPPING
    return transformers.MODEL_FOR_CAUSAL_LM_MAPPING


def kind_of(config: Any) -> Literal["causal-lm", "masked-lm"] | None:
    # BERT and its kin have a class of each kind, and the configuration says which was trained.
    is_decoder = getattr(config, "is_decoder", False) or getattr(config, "causal", False)
    if type(config) in classes_of("masked-lm") and not is_decoder:
        return "masked-lm"
    if type(config) in classes_of("causal-lm") and not config.is_encoder_decoder:
        return "causal-lm"
    return None


def is_built_in(class_path: str, config: Any, kind: str) -> bool:
    """Say whether a class that a model names is the one that transformers would use anyway."""
    built_in = classes_of(kind)[type(config)]
    return class_path.rpartition(".")[2].lower() == built_in.__name__.lower()


def is_quantised(config: Any) -> bool:
    return any(getattr(config, key, None) for key in ("quantization_config", "quantization"))


def tokenizer_options(config: Any) -> dict[str, bool]:
    """Let transformers mend the pattern with which some Mistral tokenisers were converted."""
    return {"fix_mistral_regex": True} if config.model_type.startswith(_MISTRAL_TYPES) else {}


def is_out_of_memory(error: Exception) -> bool:
    """Recognise the error on any device. PyTorch's, on the processor, is a plain RuntimeError."""
    if isinstance(error, MemoryError) or getattr(error, "errno", None) == errno.ENOMEM:
        return True
    signs = ("out of memory", "not enough memory", "allocate memory")
    return any(sign in str(error) for sign in signs)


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
    parts = {
        "base_model",
        *dict(module.named_children()),
        *dict(module.base_model.named_children()),
    }
    inside = [name for name in sorted(unexpected) if name.partition(".")[0] in parts]
    return [name for name in inside if not _HARMLESS_WEIGHT.search(name)]
