"""Prints, for scripts/python-layouts, what only a running interpreter can tell about itself.

Runs on Python 2.7 and every 3.x.
"""
import ctypes
import dis
import json
import sys
import sysconfig


def opcodes():
    """(number, the name of the plain instruction, its cache entries) for every opcode."""
    caches = dis._inline_cache_entries
    if isinstance(caches, list):
        caches = dict(zip(dis.opname, caches))
    plain = dict((number, dis.deoptmap.get(name, name).replace("INSTRUMENTED_", ""))
                 for name, number in dis._all_opmap.items() if number < 256)
    return [(number, plain[number], caches.get(plain[number], 0)) for number in sorted(plain)]


def task_offsets():
    """Where a task keeps things, counted from the end of the header that every object has."""
    import asyncio
    loop = asyncio.new_event_loop()
    coroutine, name = asyncio.sleep(0), "measured"
    task, later = loop.create_task(coroutine, name=name), loop.create_task(asyncio.sleep(0))

    header = object.__basicsize__
    count = (type(task).__basicsize__ - header) // 8
    words = list((ctypes.c_uint64 * count).from_address(id(task) + header))
    found = {"coroutine": 8 * words.index(id(coroutine)), "name": 8 * words.index(id(name))}
    for index, word in enumerate(words):
        if word == id(later) + header + 8 * index:  # a link to the same place in the next task
            found["node"] = 8 * index

    loop.run_until_complete(asyncio.wait([task, later]))
    loop.close()
    return found


is_recent = sys.version_info >= (3, 11)
json.dump({"version": sys.version_info[:2],
           "include": sysconfig.get_path("include"),
           "opcodes": opcodes() if is_recent else [],
           "task": task_offsets() if is_recent else {}}, sys.stdout)
