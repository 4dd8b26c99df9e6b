import pytest

from lmcompare.corpus import clause_language
from lmcompare.models.clauses.model import Clauses
from lmcompare.studies.clauses.measures import measure
from lmcompare.studies.sp import toy
from lmcompare.studies.sp.study import QUICK, experiments
from tests.support import markov_lines, read_csv, write


def test_the_toy_gives_the_papers_patterns():
    printed, boosted = toy.train_toy(1), toy.train_toy(toy.GAIN)
    _, loves, mary = toy.patterns(*printed, "john loves mary", "Paradigmatic")
    assert (loves["loves"], mary["mary"]) == pytest.approx((0.42, 0.17), abs=0.01)
    answers = [
        toy.patterns(*model, "who loves mary ? xxx", "Output")[-1] for model in (printed, boosted)
    ]
    assert answers[0]["john"] < answers[0]["mike"]
    assert answers[1]["john"] == pytest.approx(0.28, abs=0.01)


def test_the_sp_study_in_miniature(cli, tmp_path):
    corpus = write(tmp_path / "text.txt", markov_lines(1200, 1, longest=40))
    arguments = (
        "replicate",
        "sp",
        "--quick",
        "--corpus",
        corpus,
        "--tokenized",
        "--vocab-size",
        22,
        "--out",
        "r",
    )
    outcome = cli(*arguments)
    assert outcome.status == 0
    assert outcome.err.startswith("lmcompare: Reading the text for the part 'main'.")
    claims = read_csv(tmp_path / "r/claims.csv")
    assert list(claims[0]) == ["claim", "paper", "ours", "verdict"]
    verdicts = {claim["claim"]: claim["verdict"] for claim in claims}
    assert len(verdicts) == 20
    # In a Markov chain the next word is informative, and a two-sided bigram model is the true one.
    assert verdicts["Removing the right context hurts"] == "holds"
    assert verdicts["SP beats two-sided n-grams"] == "does not hold"
    assert not any("too little" in claim["ours"] for claim in claims)
    assert "only orders and ratios compare" in (tmp_path / "r/report.html").read_text(
        encoding="utf-8"
    )


def test_the_sp_study_takes_the_words_seen_twice(tmp_path):
    lines = [f"a b c once{number}" for number in range(400)]
    corpus = write(tmp_path / "text.txt", lines)
    runs = experiments({"corpus": corpus, "tokenized": True, "vocab_size": "twice"}, QUICK)
    assert runs["features"].experiment.vocab_size == 3


@pytest.mark.parametrize(
    ("settings", "least"),
    [({}, 0.85), ({"lexicon_rate": 0.1, "end_input": True, "clean_up": True}, 0.995)],
)
def test_the_clause_network_learns_the_language(settings, least):
    """With the paper's settings a seed gives from 85% to 99%; the study measures their mean."""
    sentences = clause_language.sentences()
    counts = measure(Clauses(**settings).train_network(sentences), sentences)
    sums = counts[counts.chained].groupby("stage")[["right", "words"]].sum()
    assert sums.words["act generator, complex"] == 5980
    accuracy = sums.right / sums.words
    assert accuracy["act generator, complex"] >= least
    assert accuracy["act generator, simple"] >= max(least, 0.95)


def test_the_clauses_study_in_miniature(cli, tmp_path):
    assert cli("replicate", "clauses", "--quick", "--out", "r").status == 0
    verdicts = {claim["claim"]: claim["verdict"] for claim in read_csv(tmp_path / "r/claims.csv")}
    assert len(verdicts) == 9
    assert verdicts["It does as well on new sentences"] != "holds"
    assert (tmp_path / "r/figure-1.png").exists()
    assert "its own language" in cli("replicate", "clauses", "--corpus", "sotu").err
