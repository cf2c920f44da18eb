"""A real etcd and kube-apiserver with RBAC, and no node: pods are objects that a test writes.

    with ControlPlane(directory) as plane:
        plane.create_namespace("shop")
        plane.create_pod("shop", "web-0", node="node-a", containers={"web": container_id})
        token = plane.create_agent_account()
        plane.write_credentials(folder, token)  # token and ca.crt, as a pod would see them
        Popen([agent], env={**os.environ, **plane.environment})

Importing this needs tests/ and tests/e2e/ on the path.
"""
import contextlib
import http.client
import json
import secrets
import socket
import ssl
from pathlib import Path

from lab.service import Service, free_port
from support import TOOLS, run

BIN = TOOLS / "kubernetes/bin"
SERVICE_RANGE = "10.96.0.0/24"
SERVICE_ADDRESS = "10.96.0.1"
AGENT_USER = "system:serviceaccount:podprof:podprof-agent"


class ApiError(Exception):
    def __init__(self, status, text):
        super().__init__(f"{status}: {text}")
        self.status = status
        self.text = text


def pod_path(namespace, name):
    return f"/api/v1/namespaces/{namespace}/pods/{name}"


def container_status(name, container_id):
    """As a kubelet reports it: running with this ID, or waiting if the ID is None."""
    status = {"name": name, "image": "app", "imageID": "", "restartCount": 0}
    if container_id is None:
        return {**status, "ready": False, "state": {"waiting": {"reason": "ContainerCreating"}}}
    return {**status, "ready": True, "started": True,
            "containerID": f"containerd://{container_id}",
            "state": {"running": {"startedAt": "2026-01-01T00:00:00Z"}}}


class ControlPlane:
    """`address` may be "::1". `flags` are added to the API server's own.

    `api_server.stop()` and `api_server.start()` make an outage; port and data stay the same.
    """

    def __init__(self, directory, address="127.0.0.1", port=None, flags=()):
        self.directory = Path(directory)
        self.address = address
        self.port = port
        self.flags = flags
        self.admin_token = secrets.token_hex(16)
        self.ca_file = self.directory / "ca.crt"
        self.key_file = self.directory / "server.key"
        self.kubeconfig = self.directory / "admin.kubeconfig"
        self.etcd = self.api_server = None

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *exception):
        self.stop()

    @property
    def url(self):
        host = f"[{self.address}]" if ":" in self.address else self.address
        return f"https://{host}:{self.port}"

    @property
    def environment(self):
        """What tells a process in a pod where the API server is."""
        return {"KUBERNETES_SERVICE_HOST": self.address, "KUBERNETES_SERVICE_PORT": str(self.port)}

    def network(self):
        """A context in which the API server can be reached."""
        return contextlib.nullcontext()

    def service(self, name, argv, ready=lambda: True):
        return Service(argv, self.directory / f"{name}.log", ready)

    def start(self, wait=True):
        self.directory.mkdir(parents=True, exist_ok=True)
        self.port = self.port or free_port()
        self._write_secrets()
        etcd_url = self._start_etcd()
        self.api_server = self.service("api-server", self._api_server_argv(etcd_url),
                                       self._is_ready).start(wait)

    def stop(self):
        for service in (self.api_server, self.etcd):
            if service:
                service.stop()

    def _write_secrets(self):
        addresses = ",".join(f"IP:{a}" for a in {self.address, SERVICE_ADDRESS, "127.0.0.1"})
        run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
            "-nodes", "-days", "30", "-subj", "/CN=lab", "-addext", f"subjectAltName={addresses}",
            "-keyout", self.key_file, "-out", self.ca_file)
        self._tls = ssl.create_default_context(cafile=self.ca_file)
        (self.directory / "tokens.csv").write_text(
            f"{self.admin_token},admin,admin,system:masters\n")
        self.write_kubeconfig(self.kubeconfig, self.admin_token)

    def _start_etcd(self):
        port = free_port()
        url = f"http://127.0.0.1:{port}"
        self.etcd = self.service("etcd", [
            BIN / "etcd", "--data-dir", self.directory / "etcd", "--unsafe-no-fsync",
            "--listen-client-urls", url, "--advertise-client-urls", url,
            "--listen-peer-urls", "http://127.0.0.1:0", "--heartbeat-interval=10",
            "--election-timeout=100"], lambda: self.listens("127.0.0.1", port)).start()
        return url

    def _api_server_argv(self, etcd_url):
        policy = self.directory / "audit-policy.json"
        policy.write_text(json.dumps({
            "apiVersion": "audit.k8s.io/v1", "kind": "Policy",
            "omitStages": ["ResponseStarted", "ResponseComplete"],
            "rules": [{"level": "Metadata", "userGroups": ["system:serviceaccounts"]}]}))
        return [
            BIN / "kube-apiserver", f"--etcd-servers={etcd_url}",
            f"--bind-address={self.address}", f"--secure-port={self.port}",
            f"--advertise-address={SERVICE_ADDRESS}", "--endpoint-reconciler-type=none",
            f"--service-cluster-ip-range={SERVICE_RANGE}",
            f"--tls-cert-file={self.ca_file}", f"--tls-private-key-file={self.key_file}",
            f"--token-auth-file={self.directory / 'tokens.csv'}", "--authorization-mode=Node,RBAC",
            "--service-account-issuer=https://lab", f"--service-account-key-file={self.ca_file}",
            f"--service-account-signing-key-file={self.key_file}",
            f"--audit-policy-file={policy}", f"--audit-log-path={self.directory / 'audit.log'}",
            "--kubelet-preferred-address-types=InternalIP", "--allow-privileged",
            "--profiling=false", *self.flags]

    def _is_ready(self):
        try:
            self.api("GET", "/readyz")
            return self.api("GET", "/api/v1/namespaces/default")
        except ApiError:
            return False

    def listens(self, address, port):
        with self.network(), socket.create_connection((address, port), timeout=10):
            return True

    def api(self, method, path, body=None, token=None):
        """One request, as the administrator unless a token is given. PATCH is a merge patch.

        Returns the parsed reply, or its text if it is no JSON. Raises ApiError from 400 up.
        """
        connection = http.client.HTTPSConnection(self.address, self.port, context=self._tls,
                                                 timeout=120)
        kind = "application/merge-patch+json" if method == "PATCH" else "application/json"
        with contextlib.closing(connection):
            with self.network():
                connection.connect()
            connection.request(method, path, None if body is None else json.dumps(body), {
                "Authorization": f"Bearer {token or self.admin_token}", "Content-Type": kind})
            reply = connection.getresponse()
            text = reply.read().decode(errors="replace")
        if reply.status >= 400:
            raise ApiError(reply.status, text)
        return json.loads(text) if reply.getheader("Content-Type") == "application/json" else text

    def kubectl(self, *words, **options):
        """Runs kubectl as the administrator; options are those of support.run."""
        with self.network():
            return run(BIN / "kubectl", "--kubeconfig", self.kubeconfig,
                       "--cache-dir", self.directory / "kubectl-cache", *words, **options)

    def apply(self, *objects):
        self.kubectl("apply", "--validate=false", "-f", "-",
                     input=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))

    def write_kubeconfig(self, path, token):
        path.write_text(json.dumps({
            "apiVersion": "v1", "kind": "Config", "current-context": "lab",
            "clusters": [{"name": "lab", "cluster": {
                "server": self.url, "certificate-authority": str(self.ca_file)}}],
            "users": [{"name": "lab", "user": {"token": token}}],
            "contexts": [{"name": "lab", "context": {"cluster": "lab", "user": "lab"}}]}))

    def write_credentials(self, folder, token):
        """Fills a folder as the kubelet fills a pod's service account's. Again, to rotate."""
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "ca.crt").write_bytes(self.ca_file.read_bytes())
        (folder / "token.new").write_text(token)
        (folder / "token.new").rename(folder / "token")

    def ensure(self, collection, body):
        """Creates an object unless it exists."""
        try:
            self.api("POST", collection, body)
        except ApiError as error:
            if error.status != 409:
                raise

    def create_namespace(self, name, labels=None):
        self.ensure("/api/v1/namespaces", {"metadata": {"name": name, "labels": labels}})
        # Pods are refused until it exists, and here no controller may be running to make it.
        self.ensure(f"/api/v1/namespaces/{name}/serviceaccounts", {"metadata": {"name": "default"}})
        return name

    def token(self, namespace, account, pod=None):
        """A service account's token. Bound to a pod, it names that pod's node, as in a cluster."""
        spec = {"expirationSeconds": 86400}
        if pod:
            spec["boundObjectRef"] = {"apiVersion": "v1", "kind": "Pod", "name": pod}
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
        return self.api("POST", path, {"spec": spec})["status"]["token"]

    def create_agent_account(self):
        """Applies the shipped namespace and RBAC rules, and returns a token of the agent's."""
        manifests = Path(__file__).resolve().parents[2] / "manifests/base"
        self.kubectl("apply", "--validate=false", "-f", manifests / "namespace.yaml",
                     "-f", manifests / "rbac.yaml")
        return self.token("podprof", "podprof-agent")

    def requests(self, user=AGENT_USER):
        """(verb, URI) of each request that a service account has made, from the audit log."""
        log = self.directory / "audit.log"
        lines = log.read_text().split("\n")[:-1] if log.exists() else []
        return [(event["verb"], event["requestURI"]) for event in map(json.loads, lines)
                if event["user"]["username"] == user]

    def create_pod(self, namespace, name, node, containers=None, spec=None, **metadata):
        """A pod object on `node`. `containers` maps names to IDs, as for set_containers.

        `metadata` takes annotations, labels, ownerReferences; `spec` adds to the pod's spec.
        """
        containers = containers or {"app": secrets.token_hex(32)}
        self.api("POST", f"/api/v1/namespaces/{namespace}/pods", {
            "metadata": {"name": name, **metadata},
            "spec": {"nodeName": node, **(spec or {}),
                     "containers": [{"name": each, "image": "app"} for each in containers]}})
        return self.set_containers(namespace, name, containers)

    def set_containers(self, namespace, name, containers):
        """Writes a pod's status: each container runs with the given ID, or waits if it is None."""
        return self.api("PATCH", pod_path(namespace, name) + "/status", {"status": {
            "phase": "Running" if any(containers.values()) else "Pending",
            "containerStatuses": [container_status(*each) for each in containers.items()]}})

    def delete_pod(self, namespace, name):
        """At once, with no kubelet's consent."""
        self.api("DELETE", pod_path(namespace, name) + "?gracePeriodSeconds=0")

    def pod(self, namespace, name):
        return self.api("GET", pod_path(namespace, name))

    def annotations(self, namespace, name):
        return self.pod(namespace, name)["metadata"].get("annotations", {})

    def annotate(self, namespace, name, annotations):
        """A value of None removes its key."""
        return self.api("PATCH", pod_path(namespace, name),
                        {"metadata": {"annotations": annotations}})

    def events(self, namespace, name):
        path = f"/api/v1/namespaces/{namespace}/events?fieldSelector=involvedObject.name={name}"
        return self.api("GET", path)["items"]
