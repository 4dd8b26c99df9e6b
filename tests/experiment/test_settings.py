"""The experiment's settings."""

from lmcompare.experiment.settings import Experiment


def test_no_key_is_among_the_names_that_pydantic_warns_of():
    # Pydantic 2.9 protects all that begins with model_, unless it is told otherwise.
    protected = Experiment.model_config.get("protected_namespaces", ("model_",))
    assert [key for key in Experiment.model_fields if key.startswith(protected)] == []
