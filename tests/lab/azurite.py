"""Microsoft's emulator of Azure Blob Storage, with an account and a key of its own."""
import base64
import hmac
import os
import secrets
import socket
import time
import urllib.request
from urllib.parse import quote, urlencode
from xml.etree import ElementTree

from lab.service import Service, free_port
from support import TOOLS

ACCOUNT = "podprof"
VERSION = "2019-12-12"


class Azurite:
    def __init__(self, folder):
        self._port = free_port()
        self._key = secrets.token_bytes(32)
        self.url = f"http://127.0.0.1:{self._port}/{ACCOUNT}"
        self._service = Service(
            [TOOLS / "node/bin/node", TOOLS / "azurite/node_modules/.bin/azurite-blob",
             "--blobHost", "127.0.0.1", "--blobPort", self._port, "--inMemoryPersistence",
             "--disableTelemetry"], folder / "azurite.log", self._is_ready, cwd=folder,
            env={"PATH": os.environ["PATH"],
                 "AZURITE_ACCOUNTS": f"{ACCOUNT}:{base64.b64encode(self._key).decode()}"})

    def __enter__(self):
        self._service.start()
        return self

    def __exit__(self, *_):
        self._service.stop()

    def _is_ready(self):
        socket.create_connection(("127.0.0.1", self._port)).close()
        return True

    def sas(self, permissions, lifetime=3600):
        """An account's shared access signature, as Azure documents it."""
        end = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(time.time() + lifetime))
        text = "\n".join([ACCOUNT, permissions, "b", "sco", "", end, "", "", VERSION, ""])
        signature = base64.b64encode(hmac.digest(self._key, text.encode(), "sha256"))
        return urlencode({"sv": VERSION, "ss": "b", "srt": "sco", "sp": permissions, "se": end,
                          "sig": signature})

    def _ask(self, method, path, query=""):
        request = urllib.request.Request(f"{self.url}/{quote(path)}?{query}{self.sas('rwlc')}",
                                         method=method)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as reply:
            return reply.read()

    def make_container(self):
        name = f"profiles-{secrets.token_hex(4)}"
        self._ask("PUT", name, "restype=container&")
        return name

    def blobs(self, container):
        listing = ElementTree.fromstring(self._ask("GET", container,
                                                   "restype=container&comp=list&"))
        return {name.text: self._ask("GET", f"{container}/{name.text}")
                for name in listing.findall("Blobs/Blob/Name")}
