"""What a newcomer reads: the help, and the lines that a run prints."""

import re

import click
import pytest

from lmcompare.cli import program
from lmcompare.cli.options import HEADINGS
from tests import tiny_models
from tests.support import CORPORA, markov_lines, write


def flags_by_heading(text):
    _, *parts = re.split(f"^({'|'.join(HEADINGS)}):$", text, flags=re.MULTILINE)
    flags = [re.findall(r"^  (--[\w-]+)", part, re.MULTILINE) for part in parts[1::2]]
    return dict(zip(parts[::2], flags, strict=True))


@pytest.mark.parametrize("name", program.commands)
def test_the_help_lists_every_flag(cli, name):
    command = program.commands[name]
    options = command.get_params(click.Context(command, help_option_names=[]))
    expected = [option.opts[0] for option in options if isinstance(option, click.Option)]
    listed = re.findall(r"^  (--[\w-]+)", cli(name, "--help").out, re.MULTILINE)
    assert sorted(listed) == sorted(expected)


def test_flags_stand_under_their_headings(cli):
    flags = flags_by_heading(cli("effects", "--help").out)
    assert flags["The analysis"][:2] == ["--factors", "--models"]
    assert "--regions" in flags["The file"]
    assert "--corpus" in flags["Training"]
    assert "--jobs" in flags["The machine"]


def test_no_commands_summary_is_cut_short(cli):
    assert "..." not in cli("--help").out.partition("Commands:")[2]


def test_only_what_needs_attention_is_a_warning(cli, tmp_path):
    repeat = " ".join(["w1 w2 w3"] * 4)
    train = write(tmp_path / "train.txt", [repeat, *markov_lines(100, 1)])
    test = write(tmp_path / "test.txt", [repeat, *markov_lines(40, 2)])
    run = "run", "--train", train, "--test", test, "--tokenized", "--models", "kn2", "--sizes", 50
    routine = cli(*run, "--out", "a").err
    assert ("lmcompare: Left out the test" in routine, "warning" in routine) == (True, False)
    assert "lmcompare: warning: Kept the test" in cli(*run, "--out", "b", "--keep-repeats").err


def test_a_run_of_pretrained_models_trains_nothing_and_says_nothing_of_training(
    cli, tmp_path, monkeypatch
):
    folder = tiny_models.tiny_gpt2(tmp_path / "tiny")
    monkeypatch.delattr("lmcompare.training.recipe.Recipe.__init__")
    tasks = "--tasks", f"pairs:path={CORPORA / 'pairs.csv'}", "left-to-right"
    run = "run", *tasks, "--corpus", CORPORA / "harbour.txt", "--models", folder, "--out", "r"
    refused = cli(*run, "--memory-gb", 0.01)
    finished = cli(*run)
    assert (refused.status, finished.status) == (2, 0)
    said = refused.err + finished.err + finished.out
    assert not re.search(r"(?i)candidate|frozen|\btraining|\b0 sentences", said)
