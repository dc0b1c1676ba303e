"""The server has the page's routes, the public API, and the checks in front of both."""
