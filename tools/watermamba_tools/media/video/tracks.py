"""Carries a video's sound, telemetry, subtitles and chapters into an MP4."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import av

from watermamba_tools.media.recording import cause
from watermamba_tools.media.video.clock import joined_packets
from watermamba_tools.media.video.reading import Video

PLAYABLE = {"aac", "mp3", "opus", "flac"}  # What both MP4 and browsers take.
AAC_RATES = (48000, 44100, 32000, 24000, 22050, 16000)
AAC_LAYOUTS = {1: "mono", 2: "stereo", 3: "3.0", 4: "4.0", 5: "5.0", 6: "5.1", 8: "7.1"}
AAC_BITS_A_CHANNEL = 96_000


def _codec(stream: Any) -> str:
    return stream.codec_context.name if stream.codec_context else getattr(stream, "name", "") or "unknown"


def _fits_mp4(stream: Any) -> bool:
    """MP4's own subtitles, in which drones keep their position, and a GoPro's telemetry."""
    if _codec(stream) == "bin_data":
        return stream.metadata.get("handler_name", "").strip().endswith("GoPro MET")
    return _codec(stream) == "mov_text"


class OtherTracks:
    """The tracks of `source` that an MP4 can hold. Sound that a browser could not play is encoded as AAC."""

    def __init__(self, video: Video, source: Any, output: Any) -> None:
        self._video, self._output = video, output
        self._tracks: dict[int, Any] = {}
        self._encoded: set[int] = set()
        self._last: dict[int, int] = {}
        for stream in source.streams.audio:
            if stream.codec_context is None or not stream.sample_rate:
                video.report(f"{video.path}: left out audio track {stream.index}, which cannot be decoded")
            else:
                self._tracks[stream.index] = self._add(stream)
        for stream in source.streams:
            if stream.type == "audio" or stream.index == video.index:
                continue
            if _fits_mp4(stream):
                self._tracks[stream.index] = output.add_stream_from_template(stream)
                self._tracks[stream.index].metadata.update(stream.metadata)
            elif "timecode" not in stream.metadata or stream.frames != 1:  # The writer makes that track anew.
                name = stream.metadata.get("title") or stream.metadata.get("handler_name") or _codec(stream)
                video.notes.append(
                    f"{video.path}: left out {stream.type} track {stream.index} ({name.strip()})"
                )
        chapters = source.chapters()
        for chapter in chapters:
            shift = round(video.start / chapter["time_base"])
            chapter["start"], chapter["end"] = (max(0, chapter[key] - shift) for key in ("start", "end"))
        output.set_chapters(chapters)
        self._packets = self._read(source)
        self._time = float("-inf")

    def _add(self, stream: Any) -> Any:
        if stream.codec_context.codec.canonical_name in PLAYABLE:
            track = self._output.add_stream_from_template(stream)
        else:
            rate = stream.sample_rate if stream.sample_rate in AAC_RATES else AAC_RATES[0]
            track = self._output.add_stream("aac", rate, layout=AAC_LAYOUTS.get(stream.channels, "stereo"))
            track.bit_rate = AAC_BITS_A_CHANNEL * track.channels
            self._encoded.add(stream.index)
        track.metadata.update(stream.metadata)
        return track

    def _read(self, source: Any) -> Iterator[Any]:
        if self._tracks:
            with suppress(av.InvalidDataError):  # The pictures' reader meets, and reports, the same damage.
                for packet in joined_packets(source):
                    if packet.stream.index in self._tracks and packet.dts is not None:
                        yield packet

    def write_until(self, seconds: float) -> None:
        while self._time <= seconds and (packet := next(self._packets, None)):
            shift = round(self._video.start / packet.time_base)
            packet.pts = packet.dts = packet.dts - shift
            self._time = float(packet.dts * packet.time_base)
            self._write(packet)

    def _write(self, packet: Any) -> None:
        index, path = packet.stream.index, self._video.path
        if packet.dts <= self._last.get(index, packet.dts - 1):
            self._video.report(f"{path}: left out {packet.stream.type} whose timestamps go back")
            return
        self._last[index] = packet.dts
        if index not in self._encoded:
            packet.stream = self._tracks[index]
            self._output.mux(packet)
            return
        try:
            packets = [each for samples in packet.decode() for each in self._tracks[index].encode(samples)]
        except (av.FFmpegError, ValueError) as error:
            self._video.report(f"{path}: left out damaged sound: {cause(error)}")
        else:
            self._output.mux(packets)

    def finish(self) -> None:
        self.write_until(float("inf"))
        for index in self._encoded:
            self._output.mux(self._tracks[index].encode(None))
