"""The one way from a user's request to stems, which Python, the command, the API and the page all take.

plan(settings, sources, ...)    ─► Request    checked, without audio
prepare(request, recording)     ─► Job        after the only pass over the whole recording
job.block(audio, start)         ─► the stems of an excerpt
job.blocks(recording)           ─► the stems of all of it, piece by piece
Stream(rate, sources)           ─► the same job on the newest samples, for live audio
"""

from sepcore.pipeline.job import Job, prepare
from sepcore.pipeline.request import Request, plan
from sepcore.pipeline.result import Separation
from sepcore.pipeline.separating import separate
from sepcore.pipeline.stream import Stream

__all__ = ["Job", "Request", "Separation", "Stream", "plan", "prepare", "separate"]
