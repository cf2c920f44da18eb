"""A real one-node Kubernetes, sealed in namespaces of its own. Needs root.

    with Cluster(directory) as cluster:
        cluster.install()                        # the built image, and manifests/
        cluster.start_pod(pods.shop("default", "web-0"))
        cluster.kubectl("annotate", "pod", "web-0", "podprof.io/profile=10s")
        cluster.node.path("/var/lib/podprof")    # the node's files; also node.run and node.spawn
        with cluster.network():                  # pods reach this server at NODE_ADDRESS
            Popen([server, "--address", f"{NODE_ADDRESS}:9000"])

It is a ControlPlane too, with all of its helpers. Logs are in `directory`.
"""
import json
import shutil
from pathlib import Path

from lab.cgroups import Cgroup
from lab.control_plane import BIN, SERVICE_ADDRESS, ControlPlane, pod_path
from lab.node import Node
from lab.pods import pack_app_image
from lab.service import Service
from support import BUILD, ROOT, TOOLS, run, wait_for

NODE_NAME = "lab"
NODE_ADDRESS = "10.88.0.1"
POD_RANGE = "10.88.0.0/24"
SETTINGS = Path(__file__).with_name("settings")
HELM = TOOLS / "helm/bin/helm"
HOOK = "/usr/local/bin/podprof-hook"
TEMPLATE_GENERATION = "deprecated.daemonset.template.generation"
# A runtime class for each way to run the hook.
RUNTIME_CLASSES = {None: "runc", "base_runtime_spec": "hooked", "wrapper": "wrapped"}


class Cluster(ControlPlane):
    """`hook` is how pods get the hook unless they name a runtime class: see RUNTIME_CLASSES."""

    def __init__(self, directory, hook=None):
        super().__init__(directory, SERVICE_ADDRESS, 443)
        self.default_runtime = RUNTIME_CLASSES[hook]
        self.node = self.cgroup = self.containerd = None
        self._has_podprof_image = False

    def network(self):
        return self.node.network()

    def service(self, name, argv, ready=lambda: True):
        """A server on the node, not yet started."""
        return Service(argv, self.directory / f"{name}.log", ready, self.node.spawn)

    def start(self):
        self.cgroup = Cgroup()
        self.node = Node(self.directory / "log", NODE_NAME,
                         [f"{NODE_ADDRESS}/24", f"{SERVICE_ADDRESS}/32"])
        super().start(wait=False)
        self._start_containerd()
        self._load_lab_images()
        self.api_server.wait()
        for name, flags in (("controller-manager", [f"--root-ca-file={self.ca_file}",
                                                    "--kube-api-qps=200", "--kube-api-burst=400"]),
                            ("scheduler", [])):
            self.service(name, [BIN / f"kube-{name}", f"--kubeconfig={self.kubeconfig}",
                                "--leader-elect=false", "--secure-port=0", *flags]).start()
        self._start_kubelet()
        for name in RUNTIME_CLASSES.values():
            self.ensure("/apis/node.k8s.io/v1/runtimeclasses",
                        {"metadata": {"name": name}, "handler": name})
        self.create_namespace("default")

    def stop(self):
        if self.node:
            self.node.stop()
        if self.cgroup:
            self.cgroup.remove()
        self.node = self.cgroup = None

    def _configure(self, path, **values):
        """Writes the file of this name in settings/ to the node, with each @KEY@ filled in."""
        text = (SETTINGS / Path(path).name).read_text()
        for key, value in values.items():
            text = text.replace(f"@{key.upper()}@", str(value))
        return self.node.write(path, text)

    def _install_hook(self):
        if (BUILD / "podprof-hook").exists():
            for name in (HOOK, "/usr/local/bin/podprof-runc"):
                shutil.copy(BUILD / "podprof-hook", self.node.path(name))
        spec = json.loads(self.ctr("oci", "spec").stdout)
        # Raising a limit takes CAP_SYS_RESOURCE, which a build machine may lack.
        del spec["process"]["rlimits"]
        spec["hooks"] = {stage: [{"path": HOOK, "args": ["podprof-hook", stage], "timeout": 30}]
                         for stage in ("createRuntime", "poststop")}
        self.node.write("/etc/containerd/hooked.json", json.dumps(spec))

    def _start_containerd(self):
        self._configure("/etc/lab/cni/bridge.conflist", pod_range=POD_RANGE, gateway=NODE_ADDRESS)
        config = self._configure("/etc/containerd/config.toml", tools=TOOLS,
                                 default_runtime=self.default_runtime)
        self.containerd = self.service(
            "containerd", ["containerd", "--config", config],
            lambda: self.node.path("/run/containerd/containerd.sock").exists()
            and self.ctr("version", check=False).returncode == 0)
        # ctr makes the base spec only beside a running containerd, which needs one to start.
        self.node.write("/etc/containerd/hooked.json", "{}")
        self.containerd.start()
        self._install_hook()
        self.restart_containerd()

    def restart_containerd(self):
        """Containers go on running."""
        self.containerd.stop()
        self.containerd.start()

    def _start_kubelet(self):
        config = self._configure("/etc/lab/kubelet.yaml", cgroup=self.cgroup.name,
                                 address=NODE_ADDRESS)
        self.service("kubelet", [BIN / "kubelet", "--config", config, "--node-ip", NODE_ADDRESS,
                                 "--kubeconfig", self.kubeconfig], self._is_schedulable).start()

    def _is_schedulable(self):
        return any(not node["spec"].get("taints") and is_ready(node)
                   for node in self.api("GET", "/api/v1/nodes")["items"])

    def _load_lab_images(self):
        archive = pack_app_image(self.directory / "image.tar", WorkingDir="/app",
                                 Entrypoint=["/bin/busybox", "sleep", "2147483647"])
        self.load_image(archive)
        archive.unlink()

    def ctr(self, *words, **options):
        return self.node.run("ctr", "--namespace", "k8s.io", *words, **options)

    def load_image(self, archive):
        self.ctr("images", "import", archive)

    def load_podprof_image(self):
        if not self._has_podprof_image:
            self.load_image(BUILD / "podprof-image.tar")
            self._has_podprof_image = True

    def helm(self, *words, **options):
        """Runs helm as the administrator, in the namespace podprof."""
        with self.network():
            return run(HELM, "--kubeconfig", self.kubeconfig, "--namespace", "podprof", *words,
                       env={"HOME": str(self.directory)}, **options)

    def install(self, manifests=ROOT / "manifests"):
        """Loads the built image, applies manifests, and returns the ready agent's pod."""
        self.load_podprof_image()
        self.kubectl("apply", "--kustomize", manifests)
        return self.wait_for_agent()

    def wait_for_agent(self):
        return self.wait_for_daemon("podprof-agent", "agent")

    def wait_for_daemon(self, name, component):
        """The ready pod of the present version of one of podprof's DaemonSets."""
        def rolled_out():
            daemons = self.api("GET", f"/apis/apps/v1/namespaces/podprof/daemonsets/{name}")
            generation = daemons["metadata"]["annotations"][TEMPLATE_GENERATION]
            pods = self.pods("podprof", f"app.kubernetes.io/component={component}")
            versions = [pod["metadata"]["labels"]["pod-template-generation"] for pod in pods]
            return versions == [generation] and has_started(pods[0]) and pods[0]

        return self._wait(rolled_out, f"{name} to be ready", "podprof")

    def pods(self, namespace, selector=""):
        return self.api("GET", pod_path(namespace, "") + f"?labelSelector={selector}")["items"]

    def start_pod(self, *pods):
        """Creates pods and returns the first, once all their containers are ready."""
        places = [(pod["metadata"]["namespace"], pod["metadata"]["name"]) for pod in pods]
        for pod, (namespace, _) in zip(pods, places):
            self.api("POST", pod_path(namespace, ""), pod)
        return [self.wait_for_pod(*place) for place in places][0]

    def wait_for_pod(self, namespace, name):
        return self._wait(lambda: has_started(pod := self.pod(namespace, name)) and pod,
                          f"pod {name} to be ready", namespace)

    def _wait(self, condition, what, namespace):
        try:
            return wait_for(condition, what, timeout=180, interval=0.2)
        except AssertionError as error:
            pods = self.kubectl("--namespace", namespace, "describe", "pods").stdout
            raise AssertionError(f"{error}\n{pods}\n{self.logs(namespace)[-3000:]}") from None

    def logs(self, namespace):
        """All that the namespace's containers have written."""
        return "".join(file.read_text(errors="replace") for file in
                       sorted(self.directory.glob(f"log/pods/{namespace}_*/*/*.log")))


def is_ready(pod_or_node):
    return any((each["type"], each["status"]) == ("Ready", "True")
               for each in pod_or_node["status"].get("conditions", []))


def has_started(pod):
    assert "CrashLoopBackOff" not in json.dumps(pod["status"]), "a container keeps crashing"
    return is_ready(pod)
