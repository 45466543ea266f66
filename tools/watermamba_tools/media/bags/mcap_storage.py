"""MCAP files. Publish times, sequence numbers, attachments and metadata records all carry over."""

from collections import Counter
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from mcap import records
from mcap.exceptions import McapError
from mcap.reader import SeekingReader
from mcap.writer import CompressionType, Writer

from watermamba_tools.media.bags.mcap_records import MAGIC, PARSE_ERRORS, Packing, find_spans, read_records
from watermamba_tools.media.bags.storage import Message, Storage, Topic, Write

QOS = "offered_qos_profiles"
_CODECS = {"": CompressionType.NONE, "lz4": CompressionType.LZ4, "zstd": CompressionType.ZSTD}


class McapStorage(Storage):
    identifier = "mcap"
    errors = (McapError,)

    def __init__(self, path: Path, report: Callable[[str], None]) -> None:
        super().__init__(path, report)
        self._profile = "ros2"
        self._schemas: dict[int, records.Schema] = {}
        self._channels: dict[int, records.Channel] = {}
        self._extras: list[records.Metadata | records.Attachment] = []
        with path.open("rb") as file:
            if not MAGIC.startswith(file.read(len(MAGIC))):
                raise McapError("not an MCAP file")
            self._spans = find_spans(file, report)
        counts = self._summarised() or Counter(
            record.channel_id for record in self._records() if isinstance(record, records.Message)
        )
        self._topics = {number: self._topic(channel) for number, channel in self._channels.items()}
        self.counts = {topic: counts.get(channel, 0) for channel, topic in self._topics.items()}

    def _summarised(self) -> dict[int, int] | None:
        """The count on each channel, if the file ends in a summary that describes them all."""
        with suppress(*PARSE_ERRORS, OSError, OverflowError), self.path.open("rb") as file:
            reader = SeekingReader(file)
            summary = reader.get_summary()
            if summary and summary.statistics and summary.schemas:
                for record in (*summary.schemas.values(), *summary.channels.values()):
                    self._learn(record)
                counts = summary.statistics.channel_message_counts
                return counts if set(counts) <= set(self._channels) else None
        return None

    def _records(self) -> Iterator[Any]:
        self._extras = []
        with self.path.open("rb") as file:
            for record in read_records(file, self._spans, self.report):
                if not isinstance(record, records.Message):
                    self._learn(record)
                yield record

    def _learn(self, record: Any) -> None:
        match record:
            case records.Header():
                self._profile = record.profile
            case records.Schema():
                self._schemas[record.id] = record
            case records.Channel():
                self._channels.setdefault(record.id, record)
            case records.Metadata() | records.Attachment():
                self._extras.append(record)

    def _topic(self, channel: records.Channel) -> Topic:
        schema, metadata = self._schemas.get(channel.schema_id), channel.metadata
        return Topic(
            channel.topic,
            schema.name if schema else "",
            channel.message_encoding,
            metadata.get(QOS, ""),
            metadata.get("topic_type_hash", ""),
            (schema and (schema.name, schema.encoding, schema.data), metadata),
            schema.data if schema else b"",
        )

    def messages(self, topics: Collection[str] | None = None) -> Generator[Message, None, None]:
        for record in self._records():
            if isinstance(record, records.Message):
                if (topic := self._topics.get(record.channel_id)) is None:
                    self.report("is damaged: messages whose topic is no longer known are lost")
                elif topics is None or topic.name in topics:
                    yield Message(topic, record.log_time, record.data, record.publish_time, record.sequence)

    @contextmanager
    def writer(self, path: Path) -> Iterator[Write]:
        first = next((each for each in self._records() if isinstance(each, Packing | records.Message)), None)
        codec, checksummed = first if isinstance(first, Packing) else Packing()
        with path.open("wb") as file:
            writer = Writer(file, compression=_CODECS[codec], enable_crcs=checksummed)
            writer.start(self._profile)
            schema_id = cache(writer.register_schema)

            @cache
            def channel_id(topic: Topic) -> int:
                schema, metadata = topic.native
                metadata = metadata | ({QOS: topic.qos} if topic.qos else {})
                return writer.register_channel(
                    topic.name, topic.serialization, schema_id(*schema) if schema else 0, metadata
                )

            def write(message: Message) -> None:
                data: Any = message.data
                writer.add_message(
                    channel_id(message.topic), message.time, data, message.sent, message.sequence
                )

            for topic in self.counts:
                channel_id(topic)
            yield write
            for extra in self._extras:
                if isinstance(extra, records.Metadata):
                    writer.add_metadata(extra.name, extra.metadata)
                else:
                    writer.add_attachment(
                        extra.create_time, extra.log_time, extra.name, extra.media_type, extra.data
                    )
            writer.finish()
