import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True, scope="session")
def one_blas_thread():
    """The matrices here are tiny, and idle BLAS threads only spin."""
    import scipy.linalg  # noqa: F401 - its BLAS must be loaded to be limited

    with threadpool_limits(1):
        yield
