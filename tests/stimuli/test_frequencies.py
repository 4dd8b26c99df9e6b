import re
import sys

import pytest

from lmcompare.corpus.settings import DataSettings
from lmcompare.errors import InputError
from lmcompare.stimuli.controls import zipf_frequencies
from tests.support import CORPORA

SENTENCES = {
    "fr": "Le facteur passe chaque matin devant notre maison, mais il ne sonne jamais à la porte.",
    "de": "Der Briefträger kommt jeden Morgen an unserem Haus vorbei, aber er klingelt nie hier.",
    "es": "El cartero pasa cada mañana por delante de nuestra casa, pero nunca llama a la puerta.",
}


@pytest.mark.parametrize("code", SENTENCES)
def test_another_language_is_refused_and_the_advice_gives_its_frequencies(code):
    words = SENTENCES[code].split() * 3
    with pytest.raises(InputError, match=r"a\.csv: .*English") as refused:
        zipf_frequencies(words, None, "a.csv")
    advised = re.search(r"--language (\w+)", str(refused.value))[1]
    assert advised == code
    assert zipf_frequencies(words, advised, "a.csv")[words[0]] > 6.5


def test_english_short_texts_and_named_languages_are_not_refused():
    english = (CORPORA / "harbour.txt").read_text(encoding="utf-8").split()
    for start in range(0, 900, 45):
        assert zipf_frequencies([*english[start : start + 45], "the"], None, "")["the"] > 7
    french = SENTENCES["fr"].split()
    assert zipf_frequencies(french, None, "") == zipf_frequencies(french * 3, "en", "")


@pytest.mark.parametrize(("code", "word"), [("tgl", "ang"), ("arb", "في"), ("pes", "در")])
def test_a_language_gets_the_list_of_its_macrolanguage(code, word):
    assert zipf_frequencies([word], code, "")[word] > 6


def test_nynorsk_does_not_get_the_list_of_bokmal():
    for code in ("nn", "nno"):
        with pytest.raises(InputError, match=f"no frequencies for the language '{code}'; go on"):
            zipf_frequencies(["ikkje"], code, "a.csv", "go on")


def test_chinese_without_its_segmenter_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "wordfreq.chinese", None)
    monkeypatch.setattr("wordfreq.tokens._jieba_tokenize", None)
    with pytest.raises(InputError, match="`cjk` extra"):
        zipf_frequencies(["邮递员"], "cmn", "a.csv")


def test_english_is_named_only_if_the_user_named_it():
    assert DataSettings().named_language is None
    assert DataSettings(language="en").named_language == "en"
    assert DataSettings(language="fr-CA").named_language == "fr"
