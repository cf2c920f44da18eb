"""Debian's stock kernel under QEMU, for what the build machine's own kernel may hide: an older
verifier, Yama, AppArmor, perf_event_paranoid at 3, and cgroup v2 alone.

It has no network, and is emulated, so that it runs the same with or without KVM. It sees the host's
files at their usual paths, but what it writes stays in its memory, except in `folder`.

    with Machine(folder) as machine:
        print(machine.run("uname", "-r").stdout)
"""
import itertools
import os
import select
import shlex
import shutil
import subprocess
from pathlib import Path

from support import BUILD, TOOLS, run, stop

KERNEL = TOOLS / "stock-kernel"
# Each needs only those before it.
MODULES = ("virtio_ring", "virtio", "virtio_pci_modern_dev", "virtio_pci_legacy_dev", "virtio_pci",
           "netfs", "fscache", "9pnet", "9pnet_virtio", "9p", "overlay")
PATH = f"{BUILD}:/usr/sbin:/usr/bin"


def _make_initramfs(tree, shared):
    modules = {path.stem: path for path in KERNEL.rglob("*.ko")}
    assert modules, f"no kernel in {KERNEL}; run scripts/setup full"
    for name in ("bin", "modules"):
        (tree / name).mkdir(parents=True)
    for number, name in enumerate(MODULES):
        shutil.copy(modules[name], tree / f"modules/{number:02}-{name}.ko")
    shutil.copy("/bin/busybox", tree / "bin")
    shutil.copy(Path(__file__).with_name("machine-init"), tree / "init")
    (tree / "shared").write_text(str(shared))

    archive = tree.with_suffix(".cpio")
    run("busybox", "cpio", "-o", "-H", "newc", "-F", archive, cwd=tree,
        input="".join(f"{path.relative_to(tree)}\n" for path in sorted(tree.rglob("*"))))
    return archive


def _share(tag, path, *options):
    return "-virtfs", ",".join(["local", f"path={path}", f"mount_tag={tag}", "security_model=none",
                                "multidevs=remap", *options])


class Machine:
    """`folder` is shared both ways, and holds the kernel's log as console.log."""

    def __init__(self, folder):
        self.folder = Path(folder).resolve()
        self._console = self.folder / "console.log"
        self._numbers = itertools.count()
        self._qemu = None

    def __enter__(self):
        initramfs = _make_initramfs(self.folder / "initramfs", self.folder)
        self._qemu = subprocess.Popen(
            ["qemu-system-x86_64", "-accel", "tcg", "-smp", "2", "-m", "1G", "-nodefaults",
             "-nic", "none", "-display", "none", "-no-reboot",
             "-kernel", next(KERNEL.glob("boot/vmlinuz-*")), "-initrd", initramfs,
             "-append", "console=ttyS0 loglevel=5 panic=-1 no_timer_check cryptomgr.notests",
             "-serial", f"file:{self._console}", "-serial", "stdio",
             *_share("host", "/", "readonly=on"), *_share("folder", self.folder)],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        try:
            assert self._answer("the boot", timeout=600) == "ready"
        except BaseException:
            stop(self._qemu)
            raise
        return self

    def __exit__(self, *_):
        stop(self._qemu)

    def _answer(self, what, timeout):
        answered = select.select([self._qemu.stdout], [], [], timeout)[0]
        line = self._qemu.stdout.readline() if answered else b""
        assert line, f"{what} never ended; the console says:\n{self.console()[-3000:]}"
        return line.decode().strip()

    def console(self):
        return self._console.read_text(errors="replace")

    def shell(self, command, check=True, timeout=600):
        """Runs a shell command as root in the caller's working directory, with the programs that
        were built on its PATH. Returns what support.run would."""
        script = self.folder / f"command-{next(self._numbers)}"
        script.write_text(f"export PATH={shlex.quote(PATH)} PYTHONDONTWRITEBYTECODE=1\n"
                          f"cd {shlex.quote(os.getcwd())}\n{command}\n")
        self._qemu.stdin.write(f"{script}\n".encode())
        status = int(self._answer(command, timeout))
        out, err = (script.with_suffix(kind).read_text(errors="replace")
                    for kind in (".out", ".err"))
        assert not check or status == 0, f"{command} gave {status}: {err}"
        return subprocess.CompletedProcess(command, status, out, err)

    def run(self, *argv, **options):
        return self.shell(shlex.join(map(str, argv)), **options)
