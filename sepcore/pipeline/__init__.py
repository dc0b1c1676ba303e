"""The one way from a user's request to stems, which Python, the command, the API and the page all take.

plan(settings, sources, ...)    ─► Request    checked, without audio
prepare(request, recording)     ─► Job        after the only pass over the whole recording
job.block(audio, start)         ─► the stems of an excerpt
job.blocks(recording)           ─► the stems of all of it, piece by piece
"""

from sepcore.pipeline.job import Job, prepare
from sepcore.pipeline.request import Request, plan
from sepcore.pipeline.result import Separation
from sepcore.pipeline.separating import separate

__all__ = ["Job", "Request", "Separation", "plan", "prepare", "separate"]
