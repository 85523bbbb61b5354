"""An acceptor on a fake clock, which echoes its application messages, and a peer to talk to it."""

from cornhill.wire.fix.dictionary import layouts
from cornhill.wire.fix.fields import field
from cornhill.wire.fix.link import Link
from cornhill.wire.fix.session import Session
from cornhill.wire.fix.store import MemoryStore
from tests.support.fix_text import NOON, SECOND, brief, frame, stamp, unframe

_LAYOUTS = layouts("D F G H q s V x d")
_NOT_ECHOED = {35, 34, 43, 49, 52, 56, 122}


class Acceptor:
    """ISLD, for TW44. It ignores an order marked PossResend whose id it has seen."""

    def __init__(self, store=None):
        self.now = NOON
        self.session = Session("ISLD", "TW44", store or MemoryStore(100_000), _LAYOUTS)
        self.heard = []
        self._waiting = set()

    def connect(self):
        link = Link(self.now)
        self._waiting.add(link)
        return link

    def feed(self, link, data):
        link.feed(data)
        if link in self._waiting and (logon := link.logon(self.now)):
            self._waiting.remove(link)
            self.session.accept(link, logon, self.now)
        while message := self.session.receive(self.now):
            is_known = message.get(97) == "Y" and message.get(11) in self.order_ids()
            self.heard.append(message)
            if message.type in ("D", "d") and not is_known:
                pairs = zip(message.tags, message.values, strict=True)
                body = "".join(field(*pair) for pair in pairs if pair[0] not in _NOT_ECHOED)
                self.session.send(message.type, body, self.now)

    def order_ids(self):
        return [message.get(11) for message in self.heard]

    def wait(self, seconds):
        for _ in range(seconds):
            self.now += SECOND
            self.session.tick(self.now)


class Peer:
    """One connection of TW44. Its answers leave out the names and SendingTime."""

    def __init__(self, acceptor):
        self.acceptor = acceptor
        self.link = acceptor.connect()

    def frame(self, text):
        msg_type, _, rest = text.replace("<TIME>", stamp(self.acceptor.now)).partition("|")
        header = f"{msg_type}|49=TW44|56=ISLD|52={stamp(self.acceptor.now)}|"
        return frame(f"{header}{rest}|")

    def say(self, *texts):
        self.acceptor.feed(self.link, b"".join(map(self.frame, texts)))
        return self.answers()

    def answers(self):
        return [brief(pairs) for pairs in unframe(self.link.take())]
