"""Settings for a QuickFIX initiator."""

from pathlib import Path


def quickfix_settings(
    environment: str,
    key_id: str,
    secret: str,
    address: tuple[str, int],
    folder: Path,
    dictionary: Path | None = None,
) -> str:
    """A whole settings file. It holds the secret, so write it for its owner's eyes only.

    The engine keeps its numbers and logs under `folder`. `dictionary` is its stock FIX44.xml.
    """
    host, port = address
    return f"""\
[DEFAULT]
ConnectionType=initiator
SocketConnectHost={host}
SocketConnectPort={port}
SocketNodelay=Y
ReconnectInterval=1
HeartBtInt=30
# The exchange never resets sequence numbers unasked. QuickFIX for C++ resets its own at the end of
# this week-long session, and must then log on with ResetSeqNumFlag (141=Y).
StartDay=Sunday
StartTime=00:00:00
EndDay=Sunday
EndTime=00:00:00
FileStorePath={folder / "store"}
FileLogPath={folder / "log"}
# The stock dictionary, which comes with QuickFIX.
UseDataDictionary=Y
DataDictionary={dictionary or "FIX44.xml"}

[SESSION]
BeginString=FIX.4.4
SenderCompID={key_id}
TargetCompID={environment}
# In toAdmin, copy these two to the Logon's 553 and 554.
Username={key_id}
Password={secret}
# QuickFIX/J does that by itself, from these.
LogonTag=553={key_id}
LogonTag1=554={secret}
"""
