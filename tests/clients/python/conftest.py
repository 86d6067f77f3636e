"""The package comes from the build folder, which `make test` puts on PYTHONPATH."""

import pytest


@pytest.fixture(autouse=True, scope="package")
def own_code_cache(code_cache):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("STANCHION_CACHE_DIR", str(code_cache))
        yield
