import pytest

from tests.capture.captures import Reader
from tests.namespaces import link  # noqa: F401


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    return Reader(tmp_path_factory.mktemp("inputs"))
