from tests.support.backends import empty, new_env  # noqa: F401
