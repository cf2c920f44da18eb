"""The manual's pages, and the commands in them."""
import re

from support import ROOT, run

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
SHELL = ("bash", "-e", "-o", "pipefail", "-c")
# The tests are root already, and sudo would reset their PATH.
NO_SUDO = 'sudo() { "$@"; }; exec 2>&1; '


def page(name):
    return (ROOT / "docs" / name).read_text()


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)


def examples(text, program):
    """The commands of `sh` and `console` blocks that run this program."""
    lines = "".join(blocks(text, "sh")).splitlines()
    lines += re.findall(r"^\$ (.*)", "".join(blocks(text, "console")), re.M)
    return [re.sub(" +# .*", "", line) for line in lines if re.match(f"(sudo )?{program} ", line)]


def type_in(command, **options):
    """What a terminal would show."""
    done = run(*SHELL, NO_SUDO + command, check=False, **options)
    assert done.returncode == 0, f"{command}\n{done.stdout}"
    return done.stdout


class Walk:
    """Goes through the `console` blocks of a page, in order."""

    def __init__(self, name, **options):
        self.options = options
        self.steps = [step.split("\n", 1) for block in blocks(page(name), "console")
                      for step in re.split(r"^\$ ", block, flags=re.M)[1:]]

    def step(self, *patterns):
        """Runs the next command as written. Its output, and the page's, must match each pattern."""
        command, shown = self.steps.pop(0)
        output = type_in(command, **self.options)
        print(f"$ {command}\n{output}")
        for pattern in patterns:
            assert re.search(pattern, output, re.M), (command, pattern, output)
            assert re.search(pattern, shown, re.M), (command, pattern, shown)
