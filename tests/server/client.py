"""A small client of the Language Server Protocol, for the tests and the benchmark."""

import json
import queue
import subprocess
import threading
from pathlib import Path

PULLS = {"textDocument": {"diagnostic": {}}, "workspace": {"diagnostics": {"refreshSupport": True}}}
WATCHES = {"workspace": {"didChangeWatchedFiles": {"dynamicRegistration": True}}}
PATIENCE = 120


def at(line, character):
    return {"line": line, "character": character}


def uri(name):
    return name.as_uri() if isinstance(name, Path) else name


class Client:
    def __init__(self, command, *folders, capabilities=WATCHES):
        pipe = subprocess.PIPE
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        self.incoming, self.unread, self.count = queue.SimpleQueue(), [], 0
        threading.Thread(target=self.listen, daemon=True).start()
        named = [{"uri": folder.as_uri(), "name": folder.name} for folder in folders]
        self.server = self.ask("initialize", capabilities=capabilities, workspaceFolders=named)
        self.tell("initialized")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def listen(self):
        length = 0
        for line in self.process.stdout:
            if line.lower().startswith(b"content-length"):
                length = int(line.split(b":")[1])
            elif not line.strip() and len(body := self.process.stdout.read(length)) == length:
                self.incoming.put(json.loads(body))

    def write(self, data):
        self.process.stdin.write(data)
        self.process.stdin.flush()

    def send(self, *messages):
        bodies = [json.dumps({"jsonrpc": "2.0", **message}).encode() for message in messages]
        self.write(b"".join(b"Content-Length: %d\r\n\r\n%b" % (len(it), it) for it in bodies))

    def wait(self, is_wanted):
        """The first message that passes a test. The server's own requests are answered."""
        while not (found := [message for message in self.unread if is_wanted(message)]):
            message = self.incoming.get(timeout=PATIENCE)
            if "id" in message and "method" in message:
                items = message.get("params") or {}
                self.send({"id": message["id"], "result": [{}] if "items" in items else None})
            self.unread = [*self.unread[-100:], message]
        self.unread.remove(found[0])
        return found[0]

    def response(self, number):
        return self.wait(lambda it: "method" not in it and it["id"] == number)

    def ask(self, method, **params):
        self.count += 1
        self.send({"id": self.count, "method": method, "params": params})
        response = self.response(self.count)
        return response.get("result", response.get("error"))

    def tell(self, method, **params):
        self.send({"method": method, "params": params})

    def open(self, name, text):
        item = {"uri": uri(name), "languageId": "python", "version": 0, "text": text}
        self.tell("textDocument/didOpen", textDocument=item)

    def edit(self, name, text, start=None, end=None):
        self.count += 1
        span = {"range": {"start": at(*start), "end": at(*end or start)}} if start else {}
        document = {"uri": uri(name), "version": self.count}
        changes = [{"text": text, **span}]
        self.tell("textDocument/didChange", textDocument=document, contentChanges=changes)

    def about(self, method, name, **params):
        return self.ask(f"textDocument/{method}", textDocument={"uri": uri(name)}, **params)

    def pull(self, name):
        return self.about("diagnostic", name)["items"]

    def pushed(self, name, is_wanted=lambda _: True):
        def is_it(message):
            params = message.get("params") or {}
            is_about_it = "diagnostics" in params and params["uri"] == uri(name)
            return is_about_it and is_wanted(params["diagnostics"])

        return self.wait(is_it)["params"]["diagnostics"]
