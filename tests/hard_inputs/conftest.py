import pytest

from .paths import PATHS


@pytest.fixture(params=PATHS)
def path(request):
    return PATHS[request.param]
