"""A real head, and a copy of it that was moved by a known transform."""

import pytest
from head import make_pair


@pytest.fixture(scope="session")
def pair(tmp_path_factory):
    return make_pair(tmp_path_factory.mktemp("head"))
