"""The base of the few messages that every order creates.

They are native classes with a written `__init__`, because compiled code builds and reads those
several times faster than any generated class. Every other message is a `msgspec.Struct`.
"""

from typing import Any, ClassVar

from mypy_extensions import mypyc_attr

from cornhill.model.json_writer import JsonWriter


@mypyc_attr(acyclic=True)
class Message:
    FIELDS: ClassVar[dict[str, Any]] = {}
    """Name and type of each argument of `__init__`, in order.

    Equality, `repr` and reading all derive from it. Changing it changes the format.
    """

    def write(self, out: JsonWriter) -> None:
        """Each of `FIELDS` in turn. Looking them up by name would cost more than the matching."""
        raise NotImplementedError

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and all(
            getattr(self, name) == getattr(other, name) for name in self.FIELDS
        )

    def __repr__(self) -> str:
        fields = ", ".join([f"{name}={getattr(self, name)!r}" for name in self.FIELDS])
        return f"{type(self).__name__}({fields})"


def write_message(out: JsonWriter, message: object) -> None:
    """A `Message` is stored as an array of its fields, and a struct as an object."""
    if isinstance(message, Message):
        out.open()
        message.write(out)
        out.close()
    else:
        out.value(message)
