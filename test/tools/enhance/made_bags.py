"""Small bags for the tests. They are written and read back by rosbags, and not by our own code."""

from pathlib import Path

import yaml
from made_media import scene
from rosbags import rosbag1, rosbag2
from rosbags.rosbag2.metadata import parse_qos
from rosbags.typesys import Stores, get_typestore

from watermamba_ros.feed.images import image_fields, jpeg_fields

ROS1, ROS2 = get_typestore(Stores.ROS1_NOETIC), get_typestore(Stores.ROS2_HUMBLE)
START, STEP = 1_700_000_000 * 10**9, 40_000_000
NEVER = {"sec": 0, "nsec": 0}
BEST_EFFORT = parse_qos(
    [
        {"history": 1, "depth": 5, "reliability": 2, "durability": 2, "liveliness": 1}
        | {"deadline": NEVER, "lifespan": NEVER, "liveliness_lease_duration": NEVER}
        | {"avoid_ros_namespace_conventions": False}
    ]
)


def raw(frame, **changes):
    return image_fields(frame) | changes


def samples(array, encoding):
    """An Image's fields for a one-channel array of any type."""
    height, width = array.shape
    layout = {"height": height, "width": width, "step": width * array.itemsize, "is_bigendian": 0}
    return layout | {"encoding": encoding, "data": array.view("u1").ravel()}


def dive(count=6, first=0, size=(64, 48)):
    """(topic, step, contents): two cameras, and a type that nobody has the definition of."""
    for step in range(first, first + count):
        yield "/front/image_raw", step, raw(scene(*size) + step % 32)
        yield "/down/image_raw/compressed", step, jpeg_fields(scene(*size, seed=1), 90)
        yield "/sonar", step, b"\0\1\0\0" + bytes([step % 256]) * 9


def make_bag(path, messages, storage="mcap", compression="", version=8, stamp=None):
    """`stamp` freezes every header's stamp at those nanoseconds."""
    ros1 = storage == "ros1"
    store = ROS1 if ros1 else ROS2
    if ros1:
        writer = rosbag1.Writer(path)
        if compression:
            writer.set_compression(writer.CompressionFormat[compression.upper()])
    else:
        writer = rosbag2.Writer(path, version=version, storage_plugin=rosbag2.StoragePlugin[storage.upper()])
        if compression:
            writer.set_compression(
                rosbag2.CompressionMode[compression.upper()], rosbag2.CompressionFormat.ZSTD
            )
    offered = {"latching": 1, "callerid": "/driver"} if ros1 else {"offered_qos_profiles": BEST_EFFORT}
    connections = {}
    with writer:
        for topic, step, data in messages:
            time, kind = START + round(step * STEP), "team_msgs/msg/Ping"
            known = {"msgdef": "uint8[9] echo\n", "md5sum" if ros1 else "rihs01": "0" * 32}
            if isinstance(data, dict):
                kind, known = (
                    f"sensor_msgs/msg/{'Compressed' * ('format' in data)}Image",
                    {"typestore": store},
                )
                taken = divmod(time - 1000 if stamp is None else stamp, 10**9)
                header = store.types["std_msgs/msg/Header"](
                    *[7] * ros1, store.types["builtin_interfaces/msg/Time"](*taken), "optical"
                )
                serialize = store.serialize_ros1 if ros1 else store.serialize_cdr
                data = serialize(store.types[kind](header, **data), kind)
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, **known, **offered)
            writer.write(connections[topic], time, data)
    return path


def split_bag(path, parts, storage="mcap"):
    """One bag with a file for each list of messages."""
    path.mkdir()
    for number, messages in enumerate(parts):
        part = make_bag(path.with_name(f"part_{number}"), messages, storage)
        (file,) = part.glob("part_*")
        file.rename(path / file.name)
    metadata = yaml.safe_load((part / "metadata.yaml").read_text())
    names = [f"part_{number}{file.suffix}" for number in range(len(parts))]
    metadata["rosbag2_bagfile_information"]["relative_file_paths"] = names
    (path / "metadata.yaml").write_text(yaml.safe_dump(metadata))
    return path


def stored(path):
    """Every message as (topic, type, QoS, time, bytes)."""
    with (rosbag1 if Path(path).suffix == ".bag" else rosbag2).Reader(path) as reader:
        return [
            (each.topic, each.msgtype, each.ext, time, bytes(data)) for each, time, data in reader.messages()
        ]


def originals(path):
    return [message for message in stored(path) if "_enhanced" not in message[0]]


def images(path, topic):
    """(time, message) for each on the topic."""
    deserialize = ROS1.deserialize_ros1 if path.suffix == ".bag" else ROS2.deserialize_cdr
    return [(time, deserialize(data, kind)) for name, kind, _, time, data in stored(path) if name == topic]
