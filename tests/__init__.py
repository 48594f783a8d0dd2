"""A regular package, because one of our dependencies installs a `tests` package of its own."""
