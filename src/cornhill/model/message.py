"""The base of the few messages that every order creates.

They are native classes with a written `__init__`, because compiled code builds and reads those
several times faster than any generated class. Every other message is a `msgspec.Struct`.
"""

from typing import Any, ClassVar

from mypy_extensions import mypyc_attr


@mypyc_attr(acyclic=True)
class Message:
    FIELDS: ClassVar[dict[str, Any]] = {}
    """Name and type of each argument of `__init__`, in order.

    Equality, `repr` and the stored form all derive from it. Changing it changes the format.
    """

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and all(
            getattr(self, name) == getattr(other, name) for name in self.FIELDS
        )

    def __repr__(self) -> str:
        fields = ", ".join([f"{name}={getattr(self, name)!r}" for name in self.FIELDS])
        return f"{type(self).__name__}({fields})"
