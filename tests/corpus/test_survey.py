"""What is refused as annotation, what line breaks mean, and advice that works."""

import os
import re
import shlex
import textwrap
import threading

import pytest

import lmcompare
from lmcompare.corpus.formats import read_segments
from lmcompare.corpus.reading import TextReader
from lmcompare.corpus.repeats import spelt_sentences
from lmcompare.errors import InputError
from lmcompare.text.tokenizer import Tokenizer
from tests.spreadsheets import refusal, save_csv, save_workbook
from tests.support import needs_unix, write

STORY = "The owl left the barn at dusk and flew low over the wet fields. It came back at dawn."
SPEECH = ["so we went out", "no", "and then it rained all day long on the hills. really", "oh"]


def read(*paths, tokenized=False):
    return spelt_sentences(TextReader(Tokenizer(tokenized)).files(paths))


@pytest.mark.parametrize(
    "lines",
    [
        ["An/at owl/nn naps/vbz ./.", "It/pps wakes/vbz ./."],
        ["An_DT owl_NN naps_VBZ ._.", "It_PRP wakes_VBZ ._."],
        ["1", "00:00:04,000 --> 00:00:06,000", "Owls nap all day.", ""] * 6,
        ["<p>An <b>owl</b> naps.</p>"] * 3,
        ["An DT O", "owl NN B-ANIMAL", "", "It PRP O", "wakes VBZ O"],
        ["# id 1", "an\tdet", "owl\tnoun", "", "# id 2", "it\tpron", "wakes\tverb"],
        ["an at", "owl nn", ". .", "", "it pps", "wakes vbz", ". ."],
    ],
)
def test_annotation_is_refused_with_no_flag_named(tmp_path, lines):
    path = write(tmp_path / "a.txt", lines)
    with pytest.raises(InputError, match=r"a\.txt: .*; remove the annotation[^-]*$"):
        read(path)
    assert read(path, tokenized=True)
    assert read(save_csv(tmp_path / "a.csv", [["text"], ["\n".join(lines)]]))


@pytest.mark.parametrize("name", ["a.srt", "a.vtt", "a.mrg.gz"])
def test_annotated_formats_are_refused_by_their_extension(tmp_path, name):
    with pytest.raises(InputError, match="remove the annotation"):
        read(write(tmp_path / name, [STORY]))


@pytest.mark.parametrize(
    "lines",
    [
        ["On 3/4/1999 we ate 1/2 of it; see a.org/b and/or ask."] + ["We ate 2/3 on 5/6/2001."] * 9,
        [f"{STORY} He drove 9 km/h."] * 20,
        ["<s> The <unk> naps </s>"] * 9,
        ["It is _very_ far, _very far._"] * 9,
        ["the owl naps .", "a mouse runs .", ""] * 9,
        ["I saw it", "I left it", ""] * 9,
        ["猫头鹰在黄昏时离开谷仓，低低地飞过潮湿的田野，然后在黎明时回来。" * 6 + "是/否。"] * 9,
    ],
)
def test_ordinary_text_is_not_refused(tmp_path, lines):
    assert read(write(tmp_path / "a.txt", lines))


def test_a_short_file_is_judged_with_the_others(tmp_path):
    brief = write(tmp_path / "brief.txt", ["Owls", "By Ann Lee", *textwrap.wrap(STORY, 50)])
    assert "over the wet fields" not in read(brief)[2]
    story = write(tmp_path / "story.txt", textwrap.wrap(f"{STORY} " * 20, 50))
    assert "flew low over the wet fields ." in read(brief, story)[0]
    notes = write(tmp_path / "notes.txt", ["* a", "* b", "* c", "* d", "* e"])
    assert read(notes, story)


def test_long_files_of_two_kinds_are_each_read_right(tmp_path):
    story = write(tmp_path / "story.txt", textwrap.wrap(f"{STORY} " * 200, 50))
    speech = write(tmp_path / "speech.txt", SPEECH * 60)
    assert read(story, speech) == read(story) + read(speech)
    assert (len(read(story)), len(read(speech))) == (400, 240)


def test_a_headline_and_a_short_first_line_leave_a_story_wrapped(tmp_path):
    lines = ["OWL SEEN", "The owl left the", "barn at dusk and flew low over the wet", "fields."]
    assert len(read(write(tmp_path / "a.txt", lines))) == 1


@needs_unix
def test_a_pipe_among_files_is_read_once(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    threading.Thread(target=write, args=(tmp_path / "pipe", [STORY]), daemon=True).start()
    assert len(read(tmp_path / "pipe", write(tmp_path / "a.txt", [STORY]))) == 4


@pytest.mark.parametrize(
    "start",
    [
        ["*** START OF THE PROJECT GUTENBERG EBOOK OWLS ***"],
        ["***START OF THIS PROJECT GUTENBERG EBOOK OWLS AND", "OTHER BIRDS***"],
    ],
)
def test_the_licence_of_project_gutenberg_is_left_out(tmp_path, start):
    end = "*** END OF THE PROJECT GUTENBERG EBOOK OWLS ***"
    book = ["Anyone may copy this.", *start, STORY, end, "Please give."]
    expected = read(write(tmp_path / "plain.txt", [STORY]))
    assert read(write(tmp_path / "books.txt", book * 2)) == expected * 2


def test_an_error_in_a_workbook_is_no_text(tmp_path):
    path = save_workbook(tmp_path / "a.xlsx", {"items": [["text"], [STORY], ["#REF!"]]})
    with pytest.raises(InputError, match=r"a\.xlsx:3: .*#REF!"):
        read(path)


def test_documents_are_read_exactly(tmp_path):
    texts = [" = <b>Owls</b> = \n\n An <unk>  naps. <s> \n", " 1\tcafe\u0301 "]
    path = save_csv(tmp_path / "a.csv", [["id", "text"], *enumerate(texts)])
    assert [one.text for one in read_segments(path, "utf-8", "text", verbatim=True)] == texts
    path = tmp_path / "a.txt"
    path.write_bytes(texts[0].encode())
    assert [one.text for one in read_segments(path, "utf-8", "text", verbatim=True)] == texts[:1]


def numbered(folder, *headings):
    return write(folder / "a.txt", [*headings, *(f"{n}\t{STORY}" for n in range(3))])


def in_latin_1(folder):
    (folder / "a.txt").write_bytes(f"{STORY}\xa0\n\n".encode("latin-1") * 3)
    return folder / "a.txt"


ROWS = [["text"], [STORY], [STORY], [STORY]]


@pytest.mark.parametrize(
    ("save", "choice"),
    [
        (numbered, None),
        (lambda folder: numbered(folder, "id\twhat was said"), None),
        (lambda folder: save_csv(folder / "a.csv", [["body"], *ROWS[1:]]), "body"),
        (lambda folder: write(folder / "a.jsonl", [f'{{"text": 1, "b": "{STORY}"}}'] * 3), "b"),
        (lambda folder: save_workbook(folder / "a.xlsx", {"a": [["x"]], "b": ROWS}), "b"),
        (lambda folder: write(folder / "a.txt", ['"n" "b"', *[f'7 "{STORY}"'] * 3]), "b"),
        (in_latin_1, "latin-1"),
    ],
)
def test_following_the_advice_gives_the_text(cli, tmp_path, save, choice):
    command = ["train", "kn2", "--corpus", save(tmp_path), "--out", "m"]
    advice = shlex.split(re.search(r" (--[a-z].*)$", refusal(cli(*command)))[1])
    assert cli(*command, *advice, *filter(None, [choice])).status == 0
    expected = lmcompare.train("kn2", texts=[STORY] * 3).score(STORY)
    assert lmcompare.load(tmp_path / "m").score(STORY).equals(expected)


def test_too_few_sentences_may_be_lines(cli, tmp_path):
    lines = [f"Owl {number} naps" + "." * (number % 3 == 0) for number in range(10, 40)]
    command = ["run", "--corpus", write(tmp_path / "a.txt", lines), "--models", "uniform"]
    assert "--lines" in refusal(cli(*command))
    assert cli(*command, "--lines", "--sizes", "all").status == 0
