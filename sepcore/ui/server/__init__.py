"""Serving the page: routes, queues, storage, the guard and the API."""
