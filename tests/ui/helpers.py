"""The page's routes in this process, without Gradio, and audio to give them."""

import io
import json
import zipfile
from contextlib import contextmanager
from pathlib import Path

import av
import numpy as np
import soundfile
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.routing import Mount
from starlette.testclient import TestClient

from sepcore.sources.examples import utterances
from sepcore.ui.lab.lab import Lab
from sepcore.ui.runtime.quotas import HOSTED
from sepcore.ui.server.api import Api
from sepcore.ui.server.guard import Guard
from sepcore.ui.server.packets import unpack
from sepcore.ui.server.routes import Routes

RATE = 16_000
DATA = Path(__file__).parents[1] / "data"
STROKE = {"stem": "nsh", "radius": [0.3, 0.2], "points": [[0.6, 0.2], [0.9, 0.2]]}


@contextmanager
def lab_client(folder, quotas=HOSTED):
    """A client, with the server's `routes` as an attribute."""
    routes = Routes(Lab(folder / "page", quotas))
    guard = Middleware(Guard, quotas, Api(folder / "api", quotas))
    with TestClient(Starlette(routes=[Mount("/lab", routes.app)], middleware=[guard])) as client:
        client.routes = routes
        yield client


def speech(voice, seconds):
    audio = np.concatenate(utterances(voice))[: round(seconds * RATE)]
    return 0.05 * audio / audio.std()


def two_talkers(seconds):
    return np.stack([speech("allison", seconds), speech("nsh", seconds)])


def matroska(tracks):
    """A file with several mono sound tracks."""
    content = io.BytesIO()
    with av.open(content, "w", "matroska") as file:
        streams = [file.add_stream("pcm_f32le", RATE, layout="mono") for _ in tracks]
        for stream, audio in zip(streams, tracks, strict=True):
            frame = av.AudioFrame.from_ndarray(np.float32(audio[None]), "flt", "mono")
            frame.rate, frame.pts = RATE, 0
            file.mux(stream.encode(frame))
    return content.getvalue()


def mean_scores(answer, kind="mean"):
    return next(row["values"] for row in answer["result"]["scores"]["summary"] if row["kind"] == kind)


def upload(visitor, audio, rate=RATE, **gestures):
    return visitor.change(origin="upload", file=visitor.upload(audio, rate), **gestures)


def upload_each(visitor, **named):
    return [visitor.upload(audio, RATE, f"{name}.wav") for name, audio in named.items()]


def train(visitor, voice, name):
    clip = visitor.upload(speech(voice, 12), RATE)
    trained = visitor.job("train", name=name, clips=[clip["id"]])[-1]["result"]
    visitor.voices.append({key: trained[key] for key in ("id", "name", "kept")})
    return trained


def speak(visitor, parts, *, pieces=4, at=0, stop=True, **fields):
    """Send a live scene's parts, and return each answer's message and files."""
    answers = []
    for piece in np.array_split(parts, pieces, axis=1):
        answers.append(unpack(visitor.live(piece, RATE, at, **fields).raise_for_status().content))
        at += piece.shape[1]
    if stop:
        visitor.post("live/stop", name="tab")
    return answers


def read(content):
    """(channels, samples) of a downloaded file."""
    return soundfile.read(io.BytesIO(content), always_2d=True)[0].T


def made(visitor, job="stems", **body):
    """The outcome of a job, with the audio of its `files`."""
    result = visitor.job(job, **body)[-1]["result"]
    return result | {"audio": [read(visitor.download(file)) for file in result["files"]]}


def unpack_export(visitor, folder, **body):
    """Its settings.json."""
    zipfile.ZipFile(io.BytesIO(visitor.download(visitor.job("export", **body)[-1]["result"]))).extractall(
        folder
    )
    return json.loads((folder / "settings.json").read_text("utf-8"))
