"""The sampling benchmark's measurements as Markdown, with the rows in which a peer wins."""
import figures as f
import plan
from profilers import ALL


def print_table(title, head, rows):
    if rows:
        print(f"\n### {title}\n")
        for row in head, ["---"] * len(head), *rows:
            print("|", " | ".join("" if cell is None else str(cell) for cell in row), "|")


def label(profiler):
    return "podprof " * profiler.is_ours + profiler.name.replace("-nonblocking", " --nonblocking")


def arrow(*spreads):
    return " → ".join(each.show(each.median) for each in spreads) if all(spreads) else None


class Tables:
    """Each part of the plan has a method of the same name."""

    def __init__(self, results):
        self.results = results
        self.wins = []

    def _keys(self, workload, rate=plan.RATE):
        return sorted(self.results.keys(workload, rate),
                      key=lambda key: (key.version, ALL.index(key.profiler)))

    def _note_wins(self, title, keys, figure):
        """A peer wins if its median is better, as printed, on the same Python."""
        spreads = {key: spread for key in keys if (spread := self.results.spread(key, figure))}
        for key, ours in spreads.items():
            peers = [other for other in spreads
                     if other.version == key.version and not other.profiler.is_ours]
            if not (key.profiler.is_ours and peers):
                continue
            best = figure.better(peers, key=lambda other: spreads[other].median)
            theirs = spreads[best]
            if (figure.better(ours.median, theirs.median) != ours.median
                    and ours.show(ours.median) != theirs.show(theirs.median)):
                overlap = theirs.low <= ours.high and ours.low <= theirs.high
                self.wins.append([f"{title}, on {key.version}", figure.title,
                                  f"{key.profiler.name}: {ours}",
                                  f"{label(best.profiler)}: {theirs}", "no" if overlap else "yes"])

    def _compare(self, title, keys, *columns):
        print_table(title, ["profiler", "Python", *(each.title for each in columns)], [
            [label(key.profiler), key.version,
             *(self.results.spread(key, each) for each in columns)] for key in keys])
        for figure in columns:
            if figure.better:
                self._note_wins(title, keys, figure)

    def cost(self):
        for workload in plan.COSTED:
            shares = [f.SHARE_ERROR] * (workload.file == "split.py")
            self._compare(workload, self._keys(workload), f.SECONDS, f.TOTAL, f.OWN, f.INSIDE,
                          f.REACHED, f.COVERED, f.DROPPED, *shares, f.MEMORY)

    def churn(self):
        self._compare(plan.CHURN, self._keys(plan.CHURN), f.SECONDS, f.IMPOSSIBLE, f.DROPPED,
                      f.COVERED)

    def throughput(self):
        gauge = plan.GAUGES[plan.SPLIT]
        self._compare("The target at 99 Hz", self._keys(gauge, plan.USUAL_RATE), f.GAPS, f.SLOWED,
                      f.CORE)
        self._compare("The target at 10,000 Hz", self._keys(gauge, plan.HIGHEST_RATE), f.REACHED,
                      f.SLOWED, f.SLOWED_US, f.GAPS_US)

    def django(self):
        self._compare(plan.DJANGO, self._keys(plan.DJANGO), f.CORE, f.OWN, f.REACHED, f.KEPT,
                      f.DROPPED, f.REQUESTS, f.SLOWED, f.MEMORY)

    def attach(self):
        self._compare("Attaching", self._keys(plan.CLOCK), f.FIRST_SAMPLE, f.START_CPU)

    def scaling(self):
        spread, columns = self.results.spread, (f.CORE, f.REACHED, f.INSIDE, f.MEMORY)
        rows = []
        for name, (base, tenfold) in plan.TENFOLD.items():
            keys = self._keys(tenfold)
            rows += [[name, label(key.profiler), key.version, *(
                arrow(spread(key._replace(workload=base), each), spread(key, each))
                for each in columns)] for key in keys]
            self._note_wins(tenfold, keys, f.CORE)
        # A long run is set against its own first tenth.
        keys = self._keys(plan.SPLIT)
        longest = max((self.results.median(key, f.SECONDS) for key in keys), default=0)
        rows += [["duration", label(key.profiler), key.version,
                  arrow(spread(key, f.EARLY_CORE), spread(key, f.CORE)), None, None,
                  arrow(spread(key, f.EARLY_MEMORY), spread(key, f.MEMORY))]
                 for key in keys if self.results.median(key, f.SECONDS) > longest / 2]
        print_table("Ten times as much",
                    ["of", "profiler", "Python", *(each.title for each in columns)], rows)

    def memory(self):
        self._compare("Memory at 10,000 Hz", self._keys(plan.SPLIT, plan.HIGHEST_RATE), f.SECONDS,
                      f.REACHED, f.EARLY_MEMORY, f.MEMORY, f.GROWTH)

    def print(self, parts):
        for part in parts:
            getattr(self, part)()
        print_table("Where a peer wins", ["in", "figure", "podprof", "peer", "beyond the spread"],
                    self.wins or [["nothing", None, None, None, None]])
