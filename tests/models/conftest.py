import pytest

from lmcompare.numerics.threads import thread_allowance
from tests import tiny_models


@pytest.fixture(scope="session")
def tiny_bert(tmp_path_factory):
    return tiny_models.tiny_bert(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="session")
def tiny_gpt2(tmp_path_factory):
    return tiny_models.tiny_gpt2(tmp_path_factory.mktemp("gpt2"))


@pytest.fixture
def one_thread():
    """Torch's threads spin while they wait, which is very slow when other tests have the cores."""
    with thread_allowance(lambda: 1):
        yield
