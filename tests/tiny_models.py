"""Tiny Transformers with random weights, built in a folder. Each function returns the folder."""

import os
from dataclasses import replace

import pytest

from lmcompare.text.encoded import Text, Typed
from lmcompare.text.items import Item
from lmcompare.text.tokenizer import Tokenizer
from tests.support import markov_lines

POSITIONS = 40
_TEXT = [
    "The cat sat on the mat, and the dog didn't.",
    "She said \"the cats don't know\" (I think) in 1984; it's a hat!",
    "The café is naïve. The dogs know the cat.",
    *markov_lines(20, 0, words=10),
]


def tiny_bert(folder):
    """Masked, uncased WordPiece. w0 to w9 are one piece each, and w10 and the like are several."""
    return tiny_model(folder, "wordpiece", "bert")


def tiny_gpt2(folder):
    """Causal, byte-level BPE."""
    return tiny_model(folder, "bpe", "gpt2")


def tiny_model(folder, tokenizer, architecture, **settings):
    """Save a tiny model whose `architecture` is a model type of transformers.

    `tokenizer` is a key of TOKENIZERS, or one ready made.
    """
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    tokenizer = TOKENIZERS[tokenizer]() if isinstance(tokenizer, str) else tokenizer
    sizes = {
        "hidden_size": 16,
        "num_hidden_layers": 2,
        "num_attention_heads": 2,
        "intermediate_size": 16,
    }
    special = {
        f"{name}_token_id": getattr(tokenizer, f"{name}_token_id") for name in ("bos", "eos", "pad")
    }
    defaults = {
        "vocab_size": len(tokenizer),
        "max_position_embeddings": POSITIONS,
        "initializer_range": 0.4,
    }
    config = transformers.AutoConfig.for_model(
        architecture, **(sizes | special | defaults | settings)
    )
    can_be_masked = type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING
    is_masked = can_be_masked and not settings.get("is_decoder")
    torch.manual_seed(0)
    network = (
        transformers.AutoModelForMaskedLM if is_masked else transformers.AutoModelForCausalLM
    ).from_config(config)
    transformers.logging.disable_progress_bar()
    network.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return folder


def wordpiece(lower_case=True):
    from transformers import BertTokenizer

    letters = "abcdefghijklmnopqrstuvwxyz0123456789" + ("" if lower_case else "TSIéï")
    words = [
        "the",
        "cat",
        "dog",
        "sat",
        "know",
        "do",
        "don",
        "hat",
        *(f"w{digit}" for digit in range(10)),
    ]
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words, *letters, *".,;!?'\"()[]<>|/-"]
    pieces += [f"##{letter}" for letter in letters] + ([] if lower_case else ["The"])
    return BertTokenizer(
        vocab={piece: index for index, piece in enumerate(pieces)}, do_lower_case=lower_case
    )


def byte_level_bpe(masked=False, text=_TEXT):
    """As GPT-2's, or if masked as RoBERTa's, whose offsets leave the spaces out."""
    from tokenizers import Tokenizer as Backend
    from tokenizers import decoders, models, pre_tokenizers, processors, trainers

    backend = Backend(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    backend.decoder = decoders.ByteLevel()
    special = (
        _FRAMING
        if masked
        else dict.fromkeys(["bos_token", "eos_token", "unk_token"], "<|endoftext|>")
    )
    trainer = trainers.BpeTrainer(
        vocab_size=330,
        special_tokens=list(dict.fromkeys(special.values())),
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator(text, trainer)
    if masked:
        backend.post_processor = processors.RobertaProcessing(
            ("</s>", 2), ("<s>", 0), add_prefix_space=False
        )
    return wrapped(backend, **special)


def sentencepiece(pieces=None):
    """Make a unigram model that spaces the first word too, with special pieces among the rest."""
    from tokenizers import Tokenizer as Backend
    from tokenizers import decoders, models, pre_tokenizers, processors

    words = [
        "▁the",
        "▁The",
        "the",
        "▁cat",
        "▁dog",
        "▁sat",
        "▁know",
        "▁do",
        "▁don",
        "▁.",
        "▁w1",
        "▁w2",
        "▁a",
    ]
    pieces = pieces or [*words, *"▁abcdefghijklmnopqrstuvwxyzTSIé0123456789.,;!?'\"()[]<>|/-"]
    scored = [(piece, 0.0) for piece in _FRAMING.values()] + [(piece, -3.0) for piece in pieces]
    backend = Backend(models.Unigram(scored, unk_id=3))
    backend.pre_tokenizer = pre_tokenizers.Metaspace(
        split=not any("▁" in piece[1:] for piece in pieces)
    )
    backend.decoder = decoders.Metaspace()
    backend.post_processor = processors.TemplateProcessing(
        "<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)]
    )
    return wrapped(backend, **_FRAMING)


def letters(special, first=(), **roles):
    """A piece for each letter, after the `special` ones. The tokeniser puts `first` first."""
    from tokenizers import Tokenizer as Backend
    from tokenizers import decoders, models, processors

    names = [*special, *" Tabcdefghijklmnopqrstuvwxyz"]
    backend = Backend(models.BPE({name: piece for piece, name in enumerate(names)}, []))
    backend.decoder = decoders.Fuse()
    backend.add_special_tokens(list(special))
    numbered = [(name, names.index(name)) for name in first]
    backend.post_processor = processors.TemplateProcessing([*first, "$A"], special_tokens=numbered)
    return wrapped(backend, **roles)


def wrapped(backend, **special):
    from transformers import PreTrainedTokenizerFast

    return PreTrainedTokenizerFast(tokenizer_object=backend, **special)


def downloaded(name):
    """Return the name of a real model, once it is in the cache.

    Outside CI, the test is skipped if the model cannot be had.
    """
    pytest.importorskip("transformers")
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download(name, "model.safetensors")
    except Exception as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"{name} cannot be downloaded: {type(error).__name__}")
    return name


_FRAMING = {
    "bos_token": "<s>",
    "pad_token": "<pad>",
    "eos_token": "</s>",
    "unk_token": "<unk>",
    "mask_token": "<mask>",
}
TOKENIZERS = {
    "wordpiece": wordpiece,
    "wordpiece-cased": lambda: wordpiece(lower_case=False),
    "bpe": byte_level_bpe,
    "bpe-masked": lambda: byte_level_bpe(masked=True),
    "sentencepiece": sentencepiece,
}

AWKWARD_ITEMS = [
    "I don't know, and she didn’t.",
    'She said "the cat" (I think).',
    "The café is naïve.",
    "The 😀 cat 中文 sat 🐈!",
    "In 1984 it cost 1,000.50 or 7%.",
    "cat",
    "The cat sat",
    "The cat sat",
    "The cat sat on the mat.",
    "The dog sat",
    "a [MASK] <mask> <s> <|endoftext|>",
    " ".join(["The cat didn't know the dog, w12 w3."] * 6),
]


def as_items(texts):
    return [Item(text) for text in texts]


def typed_text(sentences, vocabulary):
    """Prose as a test text."""
    tokenizer = Tokenizer(keep_case=any(word != word.lower() for word in vocabulary.words))
    tokens = [
        [token for word in sentence.split() for token in tokenizer.split(word)]
        for sentence in sentences
    ]
    text = Text.from_words([tokenizer.tokens(sentence) for sentence in sentences], vocabulary)
    return replace(text, typed=Typed.of(sentences, tokens))


def pieces_by_word(tokenizer, item):
    """With no use of offsets: a word's pieces are those that adding it to the item adds."""
    words, result, done = item.split(), [], 0
    for count in range(1, len(words) + 1):
        pieces = tokenizer(
            " ".join(words[:count]), add_special_tokens=False, split_special_tokens=True
        ).input_ids
        result.append(pieces[done:])
        done = len(pieces)
    return result
