import bz2
import gzip
import lzma
import re
import unicodedata
from pathlib import Path

import pytest

from lmcompare.corpus.reading import TextReader
from lmcompare.corpus.sources import files_of
from lmcompare.errors import InputError
from lmcompare.text.tokenizer import Tokenizer
from tests.support import CORPORA, write

SAMPLES = [
    "island.txt",
    "island.tokens.txt",
    "island.jsonl",
    "island.csv",
    "island.conllu",
    "island.sgml",
]


def read(path, encoding="utf-8", field="text", tokenized=None):
    tokenizer = Tokenizer(tokenized="tokens" in path.name if tokenized is None else tokenized)
    text = TextReader(tokenizer, encoding, field).files(files_of([path]))
    return [" ".join(text[i : i + 1].words()) for i in range(len(text))], text.documents.tolist()


@pytest.mark.parametrize("name", SAMPLES)
def test_every_format_gives_the_same_sentences(name):
    sentences, documents = read(CORPORA / name)
    assert sentences == [
        line.lower()
        for line in (CORPORA / SAMPLES[1]).read_text(encoding="utf-8").splitlines()
        if line
    ]
    assert documents == ([0, 24] if name == "island.txt" else list(range(0, 25, 4)))


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize(
    ("suffix", "save"),
    [
        ("", lambda text: text.encode("utf-8-sig")),
        ("", lambda text: text.replace("\n", "\r\n").encode()),
        ("", lambda text: text.replace("\n", "\r").encode()),
        ("", lambda text: text.rstrip().encode()),
        ("", lambda text: f"\n{text}\n\n".encode()),
        ("", lambda text: unicodedata.normalize("NFD", text).encode()),
        (".gz", lambda text: gzip.compress(text.encode())),
        (".BZ2", lambda text: bz2.compress(text.encode())),
        (".xz", lambda text: lzma.compress(text.encode())),
    ],
)
def test_ways_of_saving_change_nothing(name, suffix, save, tmp_path):
    stem, _, extension = name.rpartition(".")
    path = tmp_path / f"{stem}.{extension.upper()}{suffix}"
    path.write_bytes(save((CORPORA / name).read_text(encoding="utf-8")))
    assert read(path) == read(CORPORA / name)


def test_wrapping_and_curly_quotes_change_nothing(tmp_path):
    straight = write(
        tmp_path / "a.txt", ['She said, "It isn\'t far." Then Mr. Lee left. He came back.']
    )
    curly = write(
        tmp_path / "b.txt", ["She said, “It", "isn’t far.” Then Mr.", "Lee left. He", "came back."]
    )
    assert read(curly) == read(straight)


@pytest.mark.parametrize("tokenized", [False, True])
def test_sentence_markers(tmp_path, tokenized):
    bare = write(tmp_path / "bare.txt", ["The <unk> naps .", "It wakes ."])
    wrapped = write(tmp_path / "wrapped.txt", ["<s> The <unk> naps . </s>", "<s> It wakes . </s>"])
    assert read(wrapped, tokenized=tokenized) == read(bare, tokenized=tokenized)
    assert read(bare, tokenized=tokenized)[0][0] == "the <unk> naps ."
    with pytest.raises(InputError, match=r"inside\.txt:2: the sentence marker </s>"):
        read(write(tmp_path / "inside.txt", ["a", "<s> a </s> <s> b </s>"]), tokenized=tokenized)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings_need_the_flag(tmp_path, encoding):
    (path := tmp_path / "old.txt").write_bytes("The café shuts.".encode(encoding))
    with pytest.raises(InputError, match=r"old\.txt.*--encoding"):
        read(path)
    assert read(path, encoding)[0] == ["the café shuts ."]


def test_only_line_ends_end_a_tokenised_sentence(tmp_path):
    assert read(write(tmp_path / "tokens.txt", ["a\u2028b\x0cc\x85d", "e"]))[0] == ["a b c d", "e"]


def test_spreadsheet_dialects(tmp_path):
    path = write(
        tmp_path / "a.csv",
        [";", "Item; Sentence", '1;"One; two.', 'Three."', ";", "2;Four, five.;"],
    )
    assert read(path, field="sentence") == (["one ; two .", "three .", "four , five ."], [0, 2, 3])


def test_conllu_keeps_words_and_skips_ranges_and_empty_nodes(tmp_path):
    words = [("1-2", "du"), ("1", "de"), ("2", "le"), ("2.1", "x"), ("3", "10 000")]
    assert read(write(tmp_path / "a.conllu", [f"{i}\t{w}" + "\t_" * 8 for i, w in words]))[0] == [
        "de le 10_000"
    ]


def test_gigaword_needs_no_extension_and_decodes_entities(tmp_path):
    lines = [
        '<DOC id="x" type="story" >',
        "<TEXT>",
        "<P>",
        "AT&amp;T rose",
        "</P>",
        "<P>",
        "So.",
        "</P></TEXT></DOC>",
    ]
    assert read(write(tmp_path / "nyt_eng_200001", lines))[0] == ["at&t rose", "so ."]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.txt", b" \n\n", "empty"),
        ("a.txt.gz", gzip.compress(b"word " * 999, mtime=0)[:-9], "cannot read"),
        ("a.csv", b"id,body\n1,x\n", "no column 'text'.*id, body"),
        ("a.csv", b"text\nyes, no\n", ":2: 2 cells under 1"),
        ("a.csv", b'text\nfine\n"open\nmore\n', ":3: a quotation mark"),
        ("a.jsonl", b'{"text": "a"}\n{"text": \n', ":2: not JSON Lines"),
        ("a.jsonl", b'{"body": "a"}\n', ":1: .*body.*--text-field"),
        ("a.jsonl", b'{"text": "a\\u0000"}\n', ":1: .*NUL"),
        ("a.tsv", b'"id"\t"text"\n1\t"Stop\n2\the said"\n', ":2: a quotation mark"),
        ("a.conllu", b"1 word _ _\n", ":1: a CoNLL line"),
        ("a.sgml", b'<DOC id="1" type="story">\n<TEXT>\n<P>\nCut', "ends inside a DOC"),
        ("a.conllup", b"# global.columns = ID LEMMA\n1\ta\n", ":1: global.columns has no FORM"),
        ("a.conllup", b"# global.columns = ID FORM\n1\ta\t_\n", ":2: a CoNLL line has 2 fields"),
        pytest.param(
            "a.conllu", b"1" * 5000 + b"\t_" * 9, ":1: a CoNLL line has an id", id="huge id"
        ),
        ("a.pdf", b"%PDF-1.4", "not read"),
    ],
)
def test_bad_files_are_named_with_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{re.escape(name)}.*{message}"):
        read(tmp_path / name)


def test_folders_and_globs_give_a_document_a_file(tmp_path):
    (tmp_path / "deep").mkdir()
    for name in ("b.txt", "a.txt", "deep/c.txt", ".hidden"):
        write(tmp_path / name, [name[-5]])
    assert read(tmp_path) == (["a", "b", "c"], [0, 1, 2, 3])
    assert read(tmp_path / "*.txt") == (["a", "b"], [0, 1, 2])


def test_the_cache_follows_the_content_and_survives_damage(tmp_path, monkeypatch):
    monkeypatch.setenv("LMCOMPARE_CACHE", str(tmp_path / "cache"))
    path = write(tmp_path / "tokens.txt", ["aa bb"] * 40_000)
    first = read(path)
    (entry,) = (tmp_path / "cache").iterdir()
    entry.write_bytes(b"junk")
    assert read(path) == first
    assert read(write(path, ["aa cc"] * 40_000))[0][0] == "aa cc"


def test_an_endless_paragraph_streams_to_the_same_sentences(tmp_path, monkeypatch):
    path = write(tmp_path / "a.txt", ["The owl", "naps. The owl wakes", "up."] * 20)
    whole = read(path)
    monkeypatch.setattr("lmcompare.corpus.builder._PARAGRAPH_CHARACTERS", 50)
    assert read(path) == whole


def test_the_longer_sample_has_400_sentences():
    assert len(read(CORPORA / "harbour.txt")[0]) == 400


@pytest.mark.parametrize("comment", ["# newdoc", "# newdoc id = x", "# newdoc_id = x"])
def test_conllu_documents(tmp_path, comment):
    sentence = ["1\ta" + "\t_" * 8, ""]
    assert read(write(tmp_path / "a.conllu", [comment, *sentence, *sentence, comment, *sentence]))[
        1
    ] == [0, 2, 3]


@pytest.mark.parametrize(
    "lines",
    [
        [
            "# global.columns = ID UPOS FORM PARSEME:MWE",
            "1-2\t_\tdu\t*",
            "1\tADP\tde\t*",
            "2\tSYM\t#\t*",
        ],
        ["# global.columns = FORM UPOS", "# text = de #", "de\tADP", "#\tSYM"],
    ],
)
def test_conllu_plus_is_read_by_its_own_columns(tmp_path, lines):
    assert read(write(tmp_path / "a.conllup", lines))[0] == ["de #"]


@pytest.mark.parametrize(
    "stray", ["<!--", "a<b", "a<p", "<script>", "<style>", "<title>", "<![CDATA[", "<?", "<unk>"]
)
def test_stray_markup_in_a_story_is_text(tmp_path, stray):
    texts = [f"one {stray} two", "three --> four"]
    stories = [
        f'<DOC id="x"\ntype="story" >\n<TEXT>\n<P>\n{text}\n</P>\n</TEXT>\n</DOC>' for text in texts
    ]
    assert read(write(tmp_path / "a.sgml", stories), tokenized=True) == (
        [text.lower() for text in texts],
        [0, 1, 2],
    )


def test_a_name_that_begins_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("USERPROFILE", str(tmp_path))
    write(tmp_path / "~draft.txt", ["a"])
    assert read(Path("~draft.txt")) == read(Path("~/~draft.txt")) == (["a"], [0, 1])
    with pytest.raises(InputError, match=r"~absent.a.txt: no such file"):
        read(Path("~absent/a.txt"))
