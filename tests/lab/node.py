"""The namespaces of the lab's node: processes, mounts, network and host name of its own."""
import contextlib
import ctypes
import subprocess
from pathlib import Path

from support import TOOLS, run, stop

libc = ctypes.CDLL(None, use_errno=True)
PATH = f"/usr/local/bin:{TOOLS}/cluster-node/usr/bin:/usr/sbin:/usr/bin:/sbin:/bin"


def set_namespace(file):
    if libc.setns(file.fileno(), 0) != 0:
        raise OSError(ctypes.get_errno(), f"cannot enter {file.name}")


class Node:
    """/run, /var/lib, /etc, /opt and /usr/local are its own; the other folders are shared."""

    def __init__(self, logs, name, addresses):
        logs.mkdir(parents=True, exist_ok=True)
        self._children = []
        self._holder = subprocess.Popen(
            ["unshare", "--net", "--mount", "--pid", "--uts", "--ipc", "--fork", "--mount-proc",
             "--kill-child", "tini", "--", Path(__file__).with_name("node-init"), logs, name,
             *addresses], stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True)
        self._proc = Path(f"/proc/{self._holder.pid}")
        assert self._holder.stdout.readline() == b"ready\n", "cannot make the node's namespaces"

    def stop(self):
        """Ends every process of the node."""
        # A PID namespace lingers until its members' parents outside it have reaped them.
        for child in self._children:
            stop(child)
        self._holder.communicate()

    def path(self, path):
        """Where the caller finds a file of the node's."""
        return self._proc / "root" / str(path).lstrip("/")

    def write(self, path, text):
        self.path(path).parent.mkdir(parents=True, exist_ok=True)
        self.path(path).write_text(text)
        return path

    @contextlib.contextmanager
    def _entered(self, kind, theirs):
        with open(f"/proc/thread-self/ns/{kind}") as ours, open(self._proc / "ns" / theirs) as node:
            set_namespace(node)
            try:
                yield
            finally:
                set_namespace(ours)

    def network(self):
        """Sockets and processes that this thread makes in this context are on the node's network,
        and stay there."""
        return self._entered("net", "net")

    def _inside(self, argv):
        return ["nsenter", f"--target={self._holder.pid}", "--mount", "--net", "--uts", "--ipc",
                "env", "--unset=DOCKER_HOST", "--unset=CONTAINER_HOST", f"PATH={PATH}",
                *map(str, argv)]

    def spawn(self, argv, **options):
        """Popen, on the node. The process is the caller's own child, so signals reach it."""
        with self._entered("pid", "pid_for_children"):
            self._children.append(subprocess.Popen(self._inside(argv), **options))
        return self._children[-1]

    def run(self, *argv, **options):
        """support.run, on the node."""
        with self._entered("pid", "pid_for_children"):
            return run(*self._inside(argv), **options)
