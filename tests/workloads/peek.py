"""Reads the memory of another user's process, as py-spy would, and prints "read" or "denied"."""
import ctypes
import os

secret = ctypes.create_string_buffer(b"????")
ready, tell_ready = os.pipe()
finish, tell_finish = os.pipe()

child = os.fork()
if child == 0:
    os.close(tell_finish)
    os.setuid(1000)
    secret.value = b"read"
    os.write(tell_ready, b".")
    os.read(finish, 1)
    os._exit(0)

os.close(tell_ready)
assert os.read(ready, 1), "the child could not change its user"
copy = ctypes.create_string_buffer(b"denied")
local, remote = ((ctypes.c_size_t * 2)(ctypes.addressof(place), len(secret))
                 for place in (copy, secret))
ctypes.CDLL(None).process_vm_readv(child, local, ctypes.c_ulong(1), remote, ctypes.c_ulong(1),
                                   ctypes.c_ulong(0))
print(copy.value.decode(), flush=True)
