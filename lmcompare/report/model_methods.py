"""The sentences of the methods that describe a run's models."""

from collections.abc import Iterator

from lmcompare.report import numbers
from lmcompare.report.citations import Citations
from lmcompare.results.finished_run import Results
from lmcompare.results.layout import ModelRecord

_SP = "dennis2009"
_SKLEARN = "pedregosa2011"
#: By a model's name, or by its name less its order: what it is, and the works to cite.
_FAMILIES = {
    "uniform": ("a uniform distribution", ()),
    "kn": ("an interpolated modified Kneser-Ney {order}-gram model", ("kneser1995", "chen1998")),
    "gt": ("a Good-Turing {order}-gram model with back-off", ("katz1987",)),
    "arpa": ("an n-gram model from an ARPA file", ()),
    "logreg": ("a logistic regression on n-gram features, fitted by scikit-learn", (_SKLEARN,)),
    "logreg-classes": (
        "a logistic regression on n-gram features, factored by word class",
        (_SKLEARN,),
    ),
    "logreg-sgd": ("a logistic regression on n-gram features, learned by the delta rule", (_SP,)),
    "sp": ("the syntagmatic-paradigmatic network", (_SP,)),
    "sp-plus": ("an extension of the syntagmatic-paradigmatic network", (_SP,)),
    "lstm": ("an LSTM that reads from the left", ("hochreiter1997",)),
    "lstm-both": ("a pair of LSTMs that read from both ends", ("hochreiter1997",)),
    "transformer": ("a Transformer that reads from the left", ("vaswani2017",)),
    "mixture": ("a log-linear mixture of other models", ()),
    "clauses": ("the relative-clause network", ("miikkulainen1990",)),
    "clauses-floor": ("the exact distribution of the relative-clause grammar", ()),
}
#: By a pretrained model's id on the hub.
_PAPERS = {
    "openai-community/gpt2": "radford2019",
    "gpt2": "radford2019",
    "google-bert/bert-base-cased": "devlin2019",
    "google-bert/bert-base-uncased": "devlin2019",
    "distilbert/distilbert-base-uncased": "sanh2019",
    "FacebookAI/roberta-base": "liu2019",
}
_UNSAID_SETTINGS = ("seed", "device", "name", "revision", "start", "boundary", "stride")
_CORRECTED_TASKS = ("left-to-right", "human", "effects")


def model_sentences(results: Results, cite: Citations) -> Iterator[str]:
    """Yield a sentence or more for each model that has a result."""
    record = results.record
    parameters = {
        row.model: row.parameters for row in sorted(results.rows, key=lambda row: row.train_tokens)
    }
    for name, model in record.models.items():
        if name not in parameters:
            continue
        if model.name == "column":
            yield f"The surprisal of {name} came from the table's column {model.settings['name']}."
            continue
        what = _pretrained(model, cite) if model.is_pretrained else _family(model, cite)
        facts = _facts(model, parameters[name])
        yield f"The model {name} was {what}{facts}."
        yield from _history(model)
        if model.name == "causal-lm":
            yield from _causal_scoring(results, name, model, cite)
        if model.name == "masked-lm" and set(_tasks_of(results, name).values()) - {"slots"}:
            yield (
                "Each piece of a word was scored with itself and the word's later pieces "
                f"masked{cite('kauf2023')}."
            )
    if any(model.is_pretrained for name, model in record.models.items() if name in parameters):
        version = record.versions.get("transformers", "")
        library = f"transformers {version}".strip() + cite("wolf2020")
        yield f"Pretrained models read the text as it was typed, through {library}."


def _history(model: ModelRecord) -> Iterator[str]:
    if model.name == "arpa":
        yield "It was estimated beforehand, and scored words in the file's own vocabulary."
    elif model.came_trained:
        text = f" on {model.details['text']}" if "text" in model.details else ""
        yield f"It was trained beforehand{text}, and kept its own vocabulary and tokeniser."
    if "plan" in model.details:
        size = "" if model.came_trained else " at its largest size"
        yield f"Its network and training{size} had {model.details['plan']}."
    if "pretrained members" in model.details:
        yield f"Its members included {model.details['pretrained members']}."


def _family(model: ModelRecord, cite: Citations) -> str:
    is_ngram = model.name[:2] in ("kn", "gt") and model.name[2:3].isdigit()
    family = model.name[:2] if is_ngram else model.name
    if family not in _FAMILIES:
        return f"a model of our own, {model.name}"
    description, works = _FAMILIES[family]
    what = description.format(order=model.name[2:3]) + cite(*works)
    if is_ngram and model.name.endswith("-both"):
        what += " that was also given the words after each slot"
    return what


def _pretrained(model: ModelRecord, cite: Citations) -> str:
    source = model.settings["name"]
    kind = "left-to-right" if model.name == "causal-lm" else "masked"
    paper = cite(_PAPERS[source]) if source in _PAPERS else ""
    what = f"the pretrained {kind} model {source}{paper}"
    asked_for = model.settings.get("revision", "main")
    commit = model.details.get("revision", asked_for)
    if commit != "main":
        what += f", at revision {commit}"
    if asked_for not in ("main", commit):
        what += f" ({asked_for})"
    return what


def _facts(model: ModelRecord, parameters: int | None) -> str:
    """Give the number of parameters and the settings, as the end of a sentence."""
    said = {name: value for name, value in model.settings.items() if name not in _UNSAID_SETTINGS}
    facts = []
    if parameters:
        facts.append(f"{numbers.count(parameters)} parameters")
    if numbers.settings(said):
        facts.append(f"the settings {numbers.settings(said)}")
    return f", with {' and '.join(facts)}" if facts else ""


def _tasks_of(results: Results, name: str) -> dict[str, str]:
    """Map the name of each task in which a model has a result to that task's kind."""
    labels = dict.fromkeys(row.task for row in results.rows if row.model == name)
    return {results.task_names[label]: results.record.tasks[label].kind for label in labels}


def _causal_scoring(
    results: Results, name: str, model: ModelRecord, cite: Citations
) -> Iterator[str]:
    tasks = _tasks_of(results, name)
    if model.settings.get("start") is not False:
        token = model.details.get("start")
        yield f"It read each item after {f'the start token {token}' if token else 'a start token'}."
    elif set(tasks.values()) - {"slots"}:
        yield "It read items with no start token, so their first words had no score."
    if "perplexity" in tasks.values():
        window, stride = model.details["window"], model.details["stride"]
        yield f"It read documents through windows of {window} pieces, with a stride of {stride}."
        if stride == window:
            yield (
                f"As in lm-evaluation-harness{cite('gao2024')}, no later window began with a start "
                "token, and the last was moved back so that it was full."
            )
        elif model.settings.get("start") is not False:
            yield "Each window began with the start token."
    corrected = [task for task, kind in tasks.items() if kind in _CORRECTED_TASKS]
    if corrected and model.settings.get("boundary") is not False:
        works = cite("pimentel2024", "oh2024")
        yield (
            f"In {numbers.in_a_list(corrected)}, its probabilities were corrected for word "
            f"boundaries{works} wherever a space separates words."
        )
    else:
        yield "Its probabilities were not corrected for word boundaries."
