"""A real MinIO, read back with its own client."""
import json
import os
import secrets
import ssl
import subprocess
import urllib.request

from lab.service import Service, free_port
from support import TOOLS, run

PROGRAMS = TOOLS / "minio/bin"


class Minio:
    """Keeps its address and its objects across stop() and start():

        with Minio(folder, host="10.0.0.1") as minio:
            bucket = minio.make_bucket()
            ...  # --upload s3://BUCKET, with minio.environment

    `host` is an address of the caller's network namespace. If it is "localhost", BUCKET.localhost
    works too. For TLS, `certificate` is the paths of a self-signed certificate and its key.
    `variables` are further settings for the server.
    """

    def __init__(self, folder, host="127.0.0.1", port=None, certificate=None, variables=None):
        address = f"{host}:{port or free_port()}"
        scheme = "https" if certificate else "http"
        self.url = f"{scheme}://{address}"
        self.access_key = "podprof-lab"
        self.secret_key = secrets.token_hex(16)
        self.environment = {"AWS_ENDPOINT_URL": self.url, "AWS_ACCESS_KEY_ID": self.access_key,
                            "AWS_SECRET_ACCESS_KEY": self.secret_key}

        certificates = folder / "certs"
        certificates.mkdir(parents=True, exist_ok=True)
        for path, name in zip(certificate or (), ("public.crt", "private.key")):
            (certificates / name).write_bytes(path.read_bytes())
        self._tls = ssl.create_default_context(cafile=certificate[0]) if certificate else None

        common = {"PATH": os.environ["PATH"], "HOME": str(folder)}
        self._client_environment = {
            **common, "MC_INSECURE": "true",
            "MC_HOST_lab": f"{scheme}://{self.access_key}:{self.secret_key}@{address}"}
        self._service = Service(
            [PROGRAMS / "minio", "server", "--quiet", "--address", address,
             "--certs-dir", certificates, folder / "data"], folder / "minio.log", self._is_ready,
            env={**common, "MINIO_ROOT_USER": self.access_key, "MINIO_UPDATE": "off",
                 "MINIO_ROOT_PASSWORD": self.secret_key, "MINIO_BROWSER": "off",
                 "MINIO_DOMAIN": "localhost", **(variables or {})})

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def start(self):
        self._service.start()
        return self

    def stop(self):
        """Kills the server, as a power cut would."""
        self._service.stop()

    def _is_ready(self):
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}),
                                             urllib.request.HTTPSHandler(context=self._tls))
        with opener.open(f"{self.url}/minio/health/cluster", timeout=30) as reply:
            return reply.status == 200

    def client(self, *words):
        """Runs `mc`, to which this server is "lab", and returns its lines of JSON."""
        done = run(PROGRAMS / "mc", "--json", *words, env=self._client_environment)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def make_bucket(self, *options):
        name = f"profiles-{secrets.token_hex(4)}"
        self.client("mb", *options, f"lab/{name}")
        return name

    def keys(self, bucket):
        return {entry["key"] for entry in self.client("ls", "--recursive", f"lab/{bucket}")}

    def read(self, bucket, key):
        return subprocess.run([PROGRAMS / "mc", "cat", f"lab/{bucket}/{key}"], check=True,
                              capture_output=True, env=self._client_environment).stdout
