"""Which build this is."""

from cornhill.model import events

VERSION = "0.1.0"
IS_COMPILED = not events.__file__.endswith(".py")
