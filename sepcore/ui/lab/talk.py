"""A set-up's conversation: its whole recording is heard once, and its people follow the visitor's marks."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from sepcore.audio import Recording, downmix
from sepcore.lazy import cached_property
from sepcore.models.neural import NEURAL
from sepcore.models.talk.cast import stem_names
from sepcore.models.talk.conversation import Conversation, TalkRequest, follow_talk
from sepcore.models.talk.listening import Heard, listen
from sepcore.pipeline import Plan, Progress
from sepcore.sources.bundled import load_source
from sepcore.sources.source import Source
from sepcore.ui.lab import mixtures
from sepcore.ui.state.marks import fixed_turns
from sepcore.ui.state.state import digest

if TYPE_CHECKING:
    from sepcore.ui.lab.lab import Run

Value = TypeVar("Value")

_HEARD_AT_ONCE = 45  # seconds; a longer recording is heard by a job, which reports its progress
_BLOCK = 1 << 18


@dataclass(frozen=True, eq=False)
class _Listened:
    heard: Heard
    peak: float


class Talk:
    """The stages that read the whole recording. Noise that the page adds is in the excerpt only."""

    def __init__(self, run: "Run") -> None:
        assert run.setup.cast
        self.run = run
        self.people, self.background = run.setup.cast

    @cached_property
    def request(self) -> TalkRequest:
        """Marks that name more people than were asked for raise the number."""
        marked = TalkRequest(None, fixed_turns(self.run.setup.marks))
        return replace(marked, count=max(self.people, len(marked.named))) if self.people else marked

    @cached_property
    def heard_key(self) -> str:
        setup = self.run.setup
        sound = setup.file.id if setup.file else (setup.example, setup.level_db)
        return digest(("heard", sound, bool(self.background)))

    @cached_property
    def key(self) -> str:
        return digest((self.heard_key, self.request, self.background))

    @property
    def awaits_listening(self) -> bool:
        return self.run.mixture.total > _HEARD_AT_ONCE and not self.run.holds(self.heard_key)

    def listen(self, progress: Progress | None = None) -> _Listened:
        def hear(recording: Recording) -> _Listened:
            heard = listen(recording, recording.rate, background=bool(self.background), progress=progress)
            blocks = (recording[:, at : at + _BLOCK] for at in range(0, recording.shape[1], _BLOCK))
            peak = max(float(np.abs(downmix(each, recording.details.speakers)).max()) for each in blocks)
            return _Listened(heard, peak)

        return self.from_recording(self.heard_key, hear)

    def from_recording(self, key: object, make: Callable[[Recording], Value]) -> Value:
        def read() -> Value:
            with mixtures.recording_of(self.run.setup, self.run.files.__getitem__) as recording:
                return make(recording)

        return self.run.cached(key, read)

    @cached_property
    def conversation(self) -> Conversation:
        def follow(recording: Recording) -> Conversation:
            heard = self.listen().heard
            return follow_talk(
                recording, recording.rate, heard, self.request, background=bool(self.background)
            )

        return self.from_recording(self.key, follow)

    @property
    def sources(self) -> list[Source]:
        """`speech` stands for each person, until a model needs their own codebooks."""
        names = ["speech"] * len(self.conversation.people) + [self.background]
        return [load_source(name) for name in names if name]

    def cast(self, plan: Plan) -> Plan:
        """`plan` with this recording's people in it."""
        plan = replace(plan, talk=self.request)
        if plan.model is NEURAL:
            return replace(
                plan, names=stem_names(plan.sources, self.conversation), conversation=self.conversation
            )
        # Every other model reads the same trained people.
        trained = self.from_recording(
            (self.key, "trained", plan.settings.size),
            lambda recording: plan.heard(recording, recording.rate, heard=self.listen().heard),
        )
        return replace(plan, sources=trained.sources, names=trained.names, conversation=trained.conversation)
