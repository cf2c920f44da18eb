"""Real OCI containers with no image and no daemon, for the tests and the demo.

A container's root is an almost empty read-only folder with the host's /usr mounted in it, a
writable /tmp, and a copy of tests/workloads at /workloads.

    with Host() as host:
        web = host.run("python3", "/workloads/split.py", uid=1000)
        print(web.id, web.pid, web.pids())
"""
import contextlib
import json
import os
import secrets
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parents[1] / "workloads"
CGROUP_ROOT = Path("/sys/fs/cgroup")
NAMESPACES = ("pid", "mount", "ipc", "uts", "network")
SHIFTED_IDS = 65536


class ContainerError(Exception):
    pass


def new_id():
    return secrets.token_hex(32)


def bind(source, destination=None, writable=False):
    """A mount of one of the host's files or folders, by default at the same path."""
    return {"type": "bind", "source": str(source), "destination": str(destination or source),
            "options": ["rbind", "rw" if writable else "ro"]}


def _kernel_mount(kind, destination, *options):
    return {"type": kind, "source": kind, "destination": destination,
            "options": ["nosuid", *options]}


def _make_root(root, files):
    for folder in ("usr", "etc/alternatives", "proc", "dev", "tmp"):
        (root / folder).mkdir(parents=True)
    (root / "tmp").chmod(0o1777)  # runc gives a tmpfs the mode of the folder that it covers
    for link in ("bin", "sbin", "lib", "lib64"):
        (root / link).symlink_to(f"usr/{link}")
    shutil.copytree(WORKLOADS, root / "workloads")
    accounts = {"/etc/passwd": "root:x:0:0::/:/bin/sh\napp:x:1000:1000::/tmp:/bin/sh\n",
                "/etc/group": "root:x:0:\napp:x:1000:\n"}
    for name, text in {**accounts, **files}.items():
        path = root / name.lstrip("/")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def _linux_section(cgroups_path, resources, join, share, uid_shift):
    kinds = {*NAMESPACES, *join, *(["user"] if uid_shift else [])} - set(share)
    linux = {"namespaces": [{"type": kind, **({"path": str(join[kind])} if kind in join else {})}
                            for kind in sorted(kinds)],
             "cgroupsPath": cgroups_path}
    if resources:
        linux["resources"] = resources
    if uid_shift:
        mapping = [{"containerID": 0, "hostID": uid_shift, "size": SHIFTED_IDS}]
        linux.update(uidMappings=mapping, gidMappings=mapping)
    return linux


def make_bundle(bundle, argv, *, cgroups_path, uid=0, capabilities=(), env=None, files=None,
                mounts=(), annotations=None, hooks=None, resources=None, join=None, share=(),
                uid_shift=0, edit=None):
    """Fills the new folder `bundle` with a root and a config.json.

    capabilities   names such as "SYS_PTRACE"; by default it has none
    files          {path in the container: text}
    mounts         further mounts; see bind()
    annotations, hooks, resources   as in config.json
    join           {kind of namespace: path}, such as {"pid": other.namespace("pid")}
    share          the kinds of namespace that it shares with the caller, such as ["pid"]
    uid_shift      gives it a user namespace, in which root is this UID of the host
    edit           is called last with the config, and may change anything
    """
    _make_root(bundle / "rootfs", files or {})
    granted = [f"CAP_{name}" for name in capabilities]
    variables = {"PATH": "/usr/sbin:/usr/bin", "PYTHONUNBUFFERED": "1", **(env or {})}
    config = {
        "ociVersion": "1.0.2",
        "root": {"path": "rootfs", "readonly": True},
        "process": {
            "args": [str(word) for word in argv],
            "cwd": "/",
            "env": [f"{name}={value}" for name, value in variables.items()],
            "user": {"uid": uid, "gid": uid},
            "capabilities": dict.fromkeys(("bounding", "effective", "permitted"), granted),
            "noNewPrivileges": True,
        },
        "mounts": [_kernel_mount("proc", "/proc"), _kernel_mount("tmpfs", "/dev", "mode=755"),
                   _kernel_mount("tmpfs", "/tmp", "mode=1777", "noexec"),
                   bind("/usr"), bind("/etc/alternatives"), *mounts],
        "annotations": annotations or {},
        "hooks": hooks or {},
        "linux": _linux_section(cgroups_path, resources, join or {}, share, uid_shift),
    }
    if edit:
        edit(config)
    (bundle / "config.json").write_text(json.dumps(config, indent=2))


class Container:
    """`pid` is its first process as the caller numbers it; `cgroup` is its cgroupsPath."""

    def __init__(self, runtime, id, bundle, cgroup):
        self.runtime, self.id, self.bundle, self.cgroup = runtime, id, bundle, cgroup
        self.pid = None

    def _ask(self, *words):
        done = subprocess.run([*self.runtime, *words], capture_output=True, text=True)
        if done.returncode != 0:
            raise ContainerError(f"{words[0]} {self.id}: {done.stderr.strip()}")
        return done.stdout

    def _launch(self, *words):
        # The process inherits these streams, so a pipe would never reach its end.
        pid_file = self.bundle / "pid"
        pid_file.unlink(missing_ok=True)
        with open(self.bundle / "output", "ab") as output:
            status = subprocess.call(
                [*self.runtime, words[0], "--pid-file", pid_file, *map(str, words[1:])],
                stdin=subprocess.DEVNULL, stdout=output, stderr=output)
        if status != 0:
            raise ContainerError(f"{words[0]} {self.id}: {self.output().strip()}")
        return int(pid_file.read_text())

    def create(self):
        self.pid = self._launch("create", "--bundle", self.bundle, self.id)

    def start(self):
        self._ask("start", self.id)

    def exec(self, *argv):
        """Starts one more process in the container, and returns its PID."""
        return self._launch("exec", "--detach", self.id, *argv)

    def pids(self):
        """Its processes, by the runtime's own account."""
        return sorted(json.loads(self._ask("ps", "--format", "json", self.id)) or [])

    def state(self):
        return json.loads(self._ask("state", self.id))

    def output(self):
        """All that it has written to standard output and standard error."""
        return (self.bundle / "output").read_text(errors="replace")

    def namespace(self, kind):
        return f"/proc/{self.pid}/ns/" + {"mount": "mnt", "network": "net"}.get(kind, kind)

    def kill(self, signal="KILL"):
        self._ask("kill", self.id, signal)

    def delete(self):
        """Ends and removes it, which runs its poststop hooks. May be called twice."""
        if self.pid:
            self._ask("delete", "--force", self.id)
        self.pid = None


class Host:
    """Containers that share a state folder and a parent cgroup, and are removed together."""

    def __init__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="podprof-containers-"))
        self.folder.chmod(0o755)  # the root of a user namespace must reach its bundle
        self.cgroup = f"/podprof-lab-{secrets.token_hex(6)}"
        self.containers = []

    def create(self, *argv, id=None, cgroup="{id}", runtime=("runc",), **options):
        """Makes a container whose prestart hooks have run, but not yet its command.

        id        by default, 64 random hex digits
        cgroup    its path below this host's parent cgroup, where {id} stands for the ID
        runtime   the runtime's command, with any global flags but --root
        options   as for make_bundle()
        """
        id = id or new_id()
        bundle = self.folder / f"bundle-{len(self.containers)}"
        command = [*map(str, runtime), "--root", str(self.folder / "state")]
        container = Container(command, id, bundle, f"{self.cgroup}/{cgroup.format(id=id)}")
        self.containers.append(container)
        make_bundle(bundle, argv, cgroups_path=container.cgroup, **options)
        container.create()
        return container

    def run(self, *argv, **options):
        """As create(), and starts it."""
        container = self.create(*argv, **options)
        container.start()
        return container

    def close(self):
        # These run in reverse, and each whether or not another failed.
        with contextlib.ExitStack() as steps:
            steps.callback(shutil.rmtree, self.folder)
            for folder in cgroup_folders(self.cgroup):
                steps.callback(_remove_cgroup, folder)
            for container in self.containers:
                steps.callback(container.delete)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


def cgroup_folders(cgroup):
    """The folder of a cgroup in each hierarchy that has it."""
    name = cgroup.lstrip("/")
    candidates = (hierarchy / name for hierarchy in (CGROUP_ROOT, *CGROUP_ROOT.iterdir()))
    return sorted({folder.resolve() for folder in candidates if folder.is_dir()})


def _remove_cgroup(top):
    # A cgroup stays busy for a moment after its last process was killed.
    deadline = time.monotonic() + 30
    while top.exists():
        try:
            for folder, _, _ in os.walk(top, topdown=False):
                os.rmdir(folder)
        except OSError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.02)
