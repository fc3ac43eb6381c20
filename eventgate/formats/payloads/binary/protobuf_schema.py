"""A Protobuf message type, from a descriptor set."""

from google.protobuf import descriptor_pb2, descriptor_pool
from google.protobuf.descriptor import Descriptor
from google.protobuf.message import DecodeError

from eventgate.support.errors import InvalidInput


def message_type(descriptors: bytes, name: str | None) -> Descriptor:
    """Without a name, the only message of the last file, as in a Pub/Sub schema.

    Raises InvalidInput, whose message the caller begins with the file's name.
    """
    pool = descriptor_pool.DescriptorPool()
    try:
        files = descriptor_pb2.FileDescriptorSet.FromString(descriptors).file
        for file in files:
            pool.Add(file)
        own = [one.full_name for one in pool.FindFileByName(files[-1].name).message_types_by_name.values()]
    except (DecodeError, TypeError, IndexError) as error:
        fix = "give a .proto file, or write it with protoc --include_imports --descriptor_set_out"
        raise InvalidInput(f"not a whole descriptor set ({error}); {fix}") from error
    if name is None and len(own) != 1:
        raise InvalidInput(f"it has {len(own)} messages; set `message` to one of {', '.join(own) or 'its imports'}")
    try:
        return pool.FindMessageTypeByName((name or own[0]).removeprefix("."))
    except KeyError as error:
        raise InvalidInput(f"it has no message {name}; use a full name, one of {', '.join(own)}") from error
