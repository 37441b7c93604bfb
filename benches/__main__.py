import importlib
import sys
from pathlib import Path

from benches.harness import describe_machine

known = sorted(
    path.stem.removeprefix("bench_") for path in Path(__file__).parent.glob("bench_*.py")
)
# The headline targets, S1 to S9, come first.
known.sort(key=lambda name: not name[1].isdigit())
chosen = [name for name in known if name.startswith(tuple(sys.argv[1:] or [""]))]
if not chosen:
    sys.exit(f"no such benchmark; choose from {', '.join(known)}")

print(describe_machine(), flush=True)
for name in chosen:
    bench = importlib.import_module(f"benches.bench_{name}")
    print(f"\n{bench.__doc__.splitlines()[0]}", flush=True)
    bench.main()
