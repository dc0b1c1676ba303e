"""Audio and video files for tests, made by the encoders that PyAV bundles."""

from types import SimpleNamespace

import av
import numpy as np


def sweep(rate, seconds=1.0, channels=1):
    """(channels, samples) that lossy codecs keep well, and in which a shift or a swap of channels shows."""
    time = np.arange(round(rate * seconds)) / rate
    starts = 200 + 90 * np.arange(channels)[:, None]
    return (0.4 * np.sin(2 * np.pi * (starts + 400 / seconds * time) * time)).astype(np.float32)


def encode(path, audio, rate, container, codec, *, video=None, options=None, seekable=True):
    """Write (channels, samples), or no sound for None, after the track of an optional video codec."""
    with (
        path.open("wb") as file,
        av.open(file if seekable else SimpleNamespace(write=file.write), "w", container, options) as output,
    ):
        pictures = output.add_stream(video, rate=25, width=32, height=32) if video else None
        if audio is not None:
            layout = {1: "mono", 2: "stereo", 6: "5.1"}[len(audio)]
            sound = output.add_stream(codec, rate=rate, layout=layout, options={"strict": "experimental"})
            sound.codec_context.bit_rate = 64_000 * len(audio)
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(audio), format="fltp", layout=layout)
            frame.sample_rate, frame.pts = rate, 0
            output.mux(sound.encode(frame) + sound.encode(None))
        if pictures:
            for _ in range(25):
                output.mux(pictures.encode(av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))))
            output.mux(pictures.encode(None))
    return path
