import pytest

from app.client import ClientError
from app.client.connection import connect


@pytest.fixture(autouse=True)
def beside_a_local_service(tmp_path, monkeypatch):
    for name in ("URL", "API_KEY", "DATA_DIR"):
        monkeypatch.delenv(f"SHELFWISE_{name}", raising=False)
    monkeypatch.chdir(tmp_path)
    (tmp_path / "shelfwise-data").mkdir()
    (tmp_path / "shelfwise-data/admin-key").write_text("from-file\n")


def target(url=None, key=None, data_dir=None):
    """Sends nothing."""
    with connect(url, key, data_dir) as client:
        return client.url, client.http.headers["Authorization"].removeprefix("Bearer ")


def test_flags_win_over_the_environment_which_wins_over_the_local_service(monkeypatch):
    assert target() == ("http://127.0.0.1:8000", "from-file")

    monkeypatch.setenv("SHELFWISE_URL", "http://127.0.0.1:1/")
    monkeypatch.setenv("SHELFWISE_API_KEY", "from-env")
    assert target() == ("http://127.0.0.1:1", "from-env")
    assert target("http://127.0.0.1:2", "from-flag") == ("http://127.0.0.1:2", "from-flag")


def test_the_local_key_is_not_offered_to_another_machine():
    with pytest.raises(ClientError, match="no API key"):
        target("https://shelfwise.invalid")


def test_a_missing_key_says_how_to_give_one():
    with pytest.raises(ClientError, match="SHELFWISE_API_KEY"):
        target(data_dir="elsewhere")


@pytest.mark.parametrize("url", ["localhost:8000", "http://", "http://localhost:port", "http://["])
def test_a_malformed_address_is_named(url):
    with pytest.raises(ClientError, match="is not an address"):
        target(url)


def test_a_key_that_was_pasted_with_curly_quotes_is_refused():
    with pytest.raises(ClientError, match="Copy it again"):
        target(key="“key”")
