import importlib
import sys
from pathlib import Path

from benches.harness import describe_machine, verdicts

known = sorted(
    path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
)
# The headline targets, S1 to S9, come first.
known.sort(key=lambda name: not name[1].isdigit())
chosen = [name for name in known if name.startswith(tuple(sys.argv[1:] or [""]))]
if not chosen:
    sys.exit(f"no such benchmark; choose from {', '.join(known)}")

print(describe_machine(), flush=True)
misses = []
for name in chosen:
    bench = importlib.import_module(f"benches.bench_{name}")
    print(f"\n{bench.__doc__.splitlines()[0]}", flush=True)
    start = len(verdicts)
    bench.main()
    misses += [f"  {name}, {miss}" for miss in verdicts[start:] if miss]
print(f"\n{len(verdicts) - len(misses)} targets met, {len(misses)} missed", *misses, sep="\n")
