"""Stay busy in a function of a given name, so that a profile shows which process it came from.

usage: named.py NAME    (prints NAME once it is in there)
"""
import os
import sys

SOURCE = """
def {name}():
    os.write(1, b"{name}\\n")
    while True:
        pass

{name}()
"""

exec(compile(SOURCE.format(name=sys.argv[1]), "named.py", "exec"), {"os": os})
