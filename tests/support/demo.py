"""A real `cornhill demo` process, known only by what it prints."""

import json
import os
import re
import subprocess

from tests.support.server import CORNHILL, Client, Server


class Demo:
    """Keeps its data in the default directory, under `folder`."""

    connect = Server.connect

    def __init__(self, folder, *options, command=CORNHILL):
        self.folder, self.log = folder, folder / "log"
        self.data = folder / "cornhill-demo"
        self.arguments = [*command, "demo", "--port", "0", *options]
        self.process = None

    def launch(self):
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                self.arguments, cwd=self.folder, env=anywhere(), stdout=subprocess.PIPE, stderr=log
            )

    def start(self):
        self.launch()
        self.printed = {}
        while not (line := self.process.stdout.readline().decode()).startswith("curl"):
            assert line, self.log.read_text()
            self.printed.update(re.findall(r"^([\w ]+): +(\S+)$", line))
        self.first_order = line
        self.port = int(self.printed["Address"].removeprefix("http://127.0.0.1:"))
        self.public = Client(self)
        self.trader = Client(self, self.printed["Trader token"])
        self.ops = Client(self, self.printed["Ops token"])
        return self

    def paste_first_order(self):
        environment = {"PATH": os.environ["PATH"]}  # no proxy settings
        return json.loads(subprocess.check_output(self.first_order, shell=True, env=environment))

    def stop(self):
        """SIGTERM. Returns the exit status."""
        self.process.terminate()
        return self.process.wait()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()


def anywhere():
    """An environment in which another folder's `import cornhill` finds the package under test."""
    paths = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    return os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, paths))}
