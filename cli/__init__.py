"""The `kb` command: parse, make one call to the API, print."""
