"""rosbag2's SQLite files. A copy keeps the original's tables, so the ROS that wrote one reads both."""

import sqlite3
from collections import Counter
from collections.abc import Callable, Collection, Generator, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from watermamba_tools.media.bags.sqlite_salvage import is_cut, salvage
from watermamba_tools.media.bags.storage import Message, Storage, Topic, Write

QOS = "offered_qos_profiles"


class SqliteStorage(Storage):
    identifier = "sqlite3"
    errors = (sqlite3.Error,)

    def __init__(self, path: Path, report: Callable[[str], None]) -> None:
        super().__init__(path, report)
        self._topics: dict[int, Topic] = {}
        self._damaged = False
        if not path.stat().st_size:
            report("is empty")
            return
        with self._connect() as database:
            database.row_factory = sqlite3.Row
            for row in map(dict, database.execute("SELECT * FROM topics")):
                described = (row.get(QOS, ""), row.get("type_description_hash", ""))
                self._topics[row["id"]] = Topic(
                    row["name"], row["type"], row["serialization_format"], *described, row
                )
            self._damaged = is_cut(path)
            try:
                counts = Counter(dict(database.execute("SELECT topic_id, count(*) FROM messages GROUP BY 1")))
            except sqlite3.DatabaseError:
                self._damaged = True
        if self._damaged:
            counts = Counter(row[1] for row in self._rows(self._topics))
        self.counts = {topic: counts[number] for number, topic in self._topics.items()}

    @contextmanager
    def _connect(self) -> Iterator[sqlite3.Connection]:
        address = f"{self.path.absolute().as_uri()}?immutable=1"
        with closing(sqlite3.connect(address, uri=True, check_same_thread=False)) as database:
            database.execute("PRAGMA writable_schema = ON")  # Only so that a cut file opens at all.
            yield database

    def _rows(self, numbers: Collection[int]) -> Iterator[tuple[int, int, int, bytes]]:
        last = (-(2**63), -1)  # The time and the id.
        if not self._damaged:
            with suppress(sqlite3.DatabaseError), self._connect() as database:
                chosen = f"topic_id IN ({','.join(map(str, numbers))})"
                # Only the ids are sorted: without rosbag2's index, SQLite would sort the images too.
                for (key,) in database.execute(
                    f"SELECT id FROM messages WHERE {chosen} ORDER BY timestamp, id"
                ):
                    query = "SELECT id, topic_id, timestamp, data FROM messages WHERE id = ?"
                    row = database.execute(query, (key,)).fetchone()
                    last = row[2], row[0]
                    yield row
                return
        self.report("is cut short or damaged: every whole message in it was used")
        for row in salvage(self.path):
            if (row[2], row[0]) > last and row[1] in numbers:
                yield row

    def messages(self, topics: Collection[str] | None = None) -> Generator[Message, None, None]:
        chosen = {number for number, topic in self._topics.items() if topics is None or topic.name in topics}
        for _, number, time, data in self._rows(chosen) if chosen else ():
            yield Message(self._topics[number], time, data)

    @contextmanager
    def writer(self, path: Path) -> Iterator[Write]:
        with closing(sqlite3.connect(path)) as database:
            # No journal: a file that is not finished is thrown away.
            database.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            self._copy_all_but_messages(database)
            numbers = {topic: number for number, topic in self._topics.items()}

            @cache
            def topic_id(topic: Topic) -> int | None:
                if topic in numbers:
                    return numbers[topic]
                changed = {"id": None, "name": topic.name, QOS: topic.qos}
                return _insert(database, "topics", [changed.get(*column) for column in topic.native.items()])

            def write(message: Message) -> None:
                row = (topic_id(message.topic), message.time, message.data)
                database.execute("INSERT INTO messages (topic_id, timestamp, data) VALUES (?, ?, ?)", row)

            yield write
            database.commit()

    def _copy_all_but_messages(self, database: sqlite3.Connection) -> None:
        with self._connect() as source:
            for kind, name, sql in source.execute(
                "SELECT type, name, sql FROM sqlite_master WHERE type IN ('table', 'index') "
                "AND name NOT LIKE 'sqlite%' AND sql LIKE 'CREATE %' ORDER BY type DESC"
            ).fetchall():
                database.execute(sql)
                if kind == "table" and name != "messages":
                    for row in self._table(source, name):
                        _insert(database, name, row)

    def _table(self, source: sqlite3.Connection, name: str) -> Iterator[Any]:
        try:
            yield from source.execute(f"SELECT * FROM {_quoted(name)}")
        except sqlite3.DatabaseError:
            self.report(f"has lost part of its table {name}")


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _insert(database: sqlite3.Connection, table: str, row: Any) -> int | None:
    return database.execute(
        f"INSERT INTO {_quoted(table)} VALUES ({','.join('?' * len(row))})", row
    ).lastrowid
