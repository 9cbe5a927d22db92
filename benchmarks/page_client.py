"""Use the labelling page's server as its page does."""

import http.client
import json
import time
from urllib.parse import urlsplit


class Client:
    def __init__(self, address):
        self.address = urlsplit(address.strip())
        self.connection = http.client.HTTPConnection(self.address.netloc)

    def ask(self, action, **details):
        body = json.dumps({"action": action, "tab": "benchmark", **details})
        self.connection.request("POST", f"/act?{self.address.query}", body.encode())
        reply = json.load(self.connection.getresponse())
        assert "problem" not in reply, reply["problem"]
        return reply

    def first_row(self):
        while "row" not in (reply := self.ask("resume")):
            time.sleep(0.05)
        return reply["row"]["row"]

    def give(self, row, label):
        """Returns the next row."""
        return self.ask("label", row=row, was=None, label=label, is_new=True)["row"]["row"]
