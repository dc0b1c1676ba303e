"""Audio and video files for tests, made by the encoders that PyAV bundles."""

from types import SimpleNamespace

import av
import numpy as np
import soundfile


def sweep(rate, seconds=1.0, channels=1):
    """(channels, samples) that lossy codecs keep well, and in which a shift or a swap of channels shows."""
    time = np.arange(round(rate * seconds)) / rate
    starts = 200 + 90 * np.arange(channels)[:, None]
    return (0.4 * np.sin(2 * np.pi * (starts + 400 / seconds * time) * time)).astype(np.float32)


def encode(
    path,
    audio,
    rate,
    container,
    codec,
    *,
    video=None,
    options=None,
    seekable=True,
    layout=None,
    tags=None,
    stamp=None,
    picture_start=0,
):
    """Write (channels, samples), a list of such tracks, or None, after the track of an optional video codec.

    `stamp` takes a sound packet's time in seconds, and gives the time to store, or None to lose the packet.
    """
    with (
        path.open("wb") as file,
        av.open(file if seekable else SimpleNamespace(write=file.write), "w", container, options) as output,
    ):
        output.metadata.update(tags or {})
        pictures = output.add_stream(video, rate=25, width=32, height=32) if video else None
        packets = []
        for track in [] if audio is None else audio if isinstance(audio, list) else [audio]:
            speakers = layout or {1: "mono", 2: "stereo", 6: "5.1"}[len(track)]
            sound = output.add_stream(codec, rate=rate, layout=speakers, options={"strict": "experimental"})
            sound.codec_context.bit_rate = 64_000 * len(track)
            frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(track.T).reshape(1, -1), "flt", speakers)
            frame.sample_rate, frame.pts = rate, 0
            packets.append((sound, frame))
        packets = [packet for sound, frame in packets for packet in sound.encode(frame) + sound.encode(None)]
        if container == "mp3":  # its muxer records only the first packet's share of the encoder's delay
            skip = packets[0].get_sidedata("skip_samples")
            skip.update((-packets[0].pts).to_bytes(4, "little") + bytes(skip)[4:])
            packets[0].set_sidedata(skip)
        if stamp:
            times = [stamp(float(packet.pts * packet.time_base)) for packet in packets]
            packets = [packet for packet, time in zip(packets, times, strict=True) if time is not None]
            for packet, time in zip(packets, (time for time in times if time is not None), strict=True):
                packet.pts = packet.dts = round(time / packet.time_base)
        for number in range(25 if pictures else 0):
            frame = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
            frame.pts = number + round(25 * picture_start)
            packets += pictures.encode(frame)
        packets += pictures.encode(None) if pictures else []
        output.mux(sorted(packets, key=lambda packet: (packet.dts or 0) * packet.time_base))
    return path


def save(path, form, subtype, audio, rate, **options):
    """Write with libsndfile, which shares no code with the reader."""
    soundfile.write(path, audio.T, rate, subtype, format=form, **options)
    return path


def error_db(decoded, original):
    return 10 * np.log10(np.mean((decoded - original) ** 2) / np.mean(original**2) + 1e-20)
