import pytest

from cornhill.journal import location
from tests.support.databases import Primary


@pytest.fixture(scope="session")
def primary():
    with Primary.running() as server:
        yield server


@pytest.fixture(scope="session")
def database_name(primary):
    return primary.new_database()


@pytest.fixture
def database(primary, database_name, monkeypatch):
    """The name of an empty one, which then holds every journal that is opened."""
    monkeypatch.setenv(location.URL_VARIABLE, primary.url(database_name))
    yield database_name
    location._reader.cache_clear()
    primary.empty(database_name)


@pytest.fixture(params=["files", "postgres"])
def anywhere(request):
    """Runs a test on each kind of journal."""
    if request.param == "postgres":
        request.getfixturevalue("database")
