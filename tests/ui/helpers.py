"""The page's routes in this process, without Gradio, and audio to give them."""

from contextlib import contextmanager

import numpy as np
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.routing import Mount
from starlette.testclient import TestClient

from sepcore.sources.examples import utterances
from sepcore.ui.lab.lab import Lab
from sepcore.ui.server.api import ApiFolder
from sepcore.ui.server.guard import Guard
from sepcore.ui.server.quotas import HOSTED
from sepcore.ui.server.routes import Routes

RATE = 16_000


@contextmanager
def lab_client(folder, quotas=HOSTED):
    """A client, with the server's `routes` as an attribute."""
    routes = Routes(Lab(folder / "page", quotas))
    guard = Middleware(Guard, quotas, ApiFolder(folder / "api", quotas))
    with TestClient(Starlette(routes=[Mount("/lab", routes.app())], middleware=[guard])) as client:
        client.routes = routes
        yield client


def speech(voice, seconds):
    audio = np.concatenate(utterances(voice))[: round(seconds * RATE)]
    return 0.05 * audio / audio.std()


def two_talkers(seconds):
    return np.stack([speech("allison", seconds), speech("nsh", seconds)])


def mean_scores(answer, kind="mean"):
    return next(row["values"] for row in answer["result"]["scores"]["summary"] if row["kind"] == kind)
