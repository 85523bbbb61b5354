import pytest

from tests.support.store import Trading


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def database(request):
    """Runs a test on each. On PostgreSQL a module's tests are environments of one database."""
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "postgresql":
            postgres = request.getfixturevalue("postgres")
            patch.setenv("CORNHILL_DATABASE_URL", postgres.url(postgres.new_database()))
        yield request.param


@pytest.fixture
def trading(tmp_path):
    trading = Trading(tmp_path)
    trading.churn(200)
    return trading
