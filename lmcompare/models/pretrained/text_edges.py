"""The special pieces with which a model's texts start and end."""

from typing import Any

# The usual names of the piece that parts one document from the next.
_END_OF_TEXT = ("<|endoftext|>", "<|end_of_text|>", "</s>", "<eos>")
# A template may put these around each turn too, but the model first learned them around documents.
_DOCUMENT_MARKERS = {*_END_OF_TEXT, "<s>", "<bos>", "<|begin_of_text|>", "[CLS]"}
# These mark turns even where a model was saved without its template.
_CHAT_MARKERS = {"<|im_start|>", "<|im_end|>"}
_CHAT = [{"role": role, "content": "a"} for role in ("user", "assistant", "user", "assistant")]


def start_pieces(
    tokenizer: Any,
    config: Any,
    opening: list[int],
    special: set[int],
) -> tuple[int, ...]:
    """Return the pieces that come before a plain text, or none if nothing fits.

    `opening` is what the tokeniser itself puts first. Only special pieces count, since a
    configuration often keeps a default number that means nothing in its own vocabulary.
    """
    choices = [
        opening,
        [tokenizer.bos_token_id],
        [getattr(config, "bos_token_id", None)],
        [tokenizer.eos_token_id],  # its texts began after the end of the one before
        [tokenizer.cls_token_id],
        _end_of_text(tokenizer, special),
    ]
    usable = special - _turn_markers(tokenizer, special)
    for choice in choices:
        if choice and usable.issuperset(choice):
            return tuple(choice)
    return ()


def end_pieces(tokenizer: Any, closing: list[int], special: set[int]) -> list[int]:
    """Return the pieces that can end a text. `closing` is what the tokeniser itself puts last."""
    named = [] if tokenizer.eos_token_id is None else [tokenizer.eos_token_id]
    return [*named, *closing, *_end_of_text(tokenizer, special)]


def _end_of_text(tokenizer: Any, special: set[int]) -> list[int]:
    """Return a list of the one piece that parts documents, or an empty list."""
    for name in _END_OF_TEXT:
        piece = tokenizer.backend_tokenizer.token_to_id(name)
        if piece in special:
            return [piece]
    return []


def _turn_markers(tokenizer: Any, special: set[int]) -> set[int]:
    """Return the special pieces that the chat template repeats in a chat of two rounds."""
    chat = _written_chat(tokenizer)
    markers = set()
    for piece in special:
        name = tokenizer.backend_tokenizer.id_to_token(piece)
        is_repeated = chat.count(name) > 1
        if name in _CHAT_MARKERS or (is_repeated and name not in _DOCUMENT_MARKERS):
            markers.add(piece)
    return markers


def _written_chat(tokenizer: Any) -> str:
    if not tokenizer.chat_template:
        return ""
    try:
        return tokenizer.apply_chat_template(_CHAT, tokenize=False)
    except Exception:  # a template may fail in any way; all that it names is then suspect
        return str(tokenizer.chat_template) * 2
