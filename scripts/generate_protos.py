"""Generate the Python protobuf code from proto/, and copy the .proto files into the package."""

import argparse
import re
import shutil
import sys
import tempfile
from pathlib import Path

from grpc_tools import protoc

ROOT = Path(__file__).parents[1]
SOURCES = ROOT / "proto"
PACKAGE = "crossbook.rpc.generated"
TARGET = ROOT / "python" / PACKAGE.replace(".", "/")

INIT = '''"""Made from proto/ by scripts/generate_protos.py. Do not edit."""

from google.protobuf.descriptor_pool import DescriptorPool

# The default pool takes each name once, and a user may have their own orderbook_pb2.
POOL = DescriptorPool()
'''

# protoc writes top-level modules that use the default pool.
REWRITES = {
    r"^from google.protobuf import descriptor_pool as _descriptor_pool$": (
        f"from {PACKAGE} import POOL as _POOL"
    ),
    r"_descriptor_pool\.Default\(\)": "_POOL",
    r"^(?:from [\w.]+ )?import (\w+_pb2) as": rf"from {PACKAGE} import \1 as",
    r"'(?:[\w.]+\.)?(\w+_pb2)', _globals": rf"'{PACKAGE}.\1', _globals",
}


def generate() -> dict[Path, str]:
    """The text of every file of the generated package, by its path there."""
    protos = sorted(SOURCES.rglob("*.proto"))
    files = {Path("__init__.py"): INIT}
    files |= {path.relative_to(ROOT): path.read_text() for path in protos}
    with tempfile.TemporaryDirectory() as folder:
        outputs = [f"--{kind}_out={folder}" for kind in ("python", "pyi", "grpc_python")]
        if protoc.main(["protoc", f"-I{SOURCES}", *outputs, *map(str, protos)]):
            sys.exit("protoc failed")
        for path in Path(folder).rglob("*.py*"):
            text = path.read_text()
            for pattern, replacement in REWRITES.items():
                text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
            files[Path(path.name)] = "# mypy: ignore-errors\n" + text
    return files


def existing() -> dict[Path, str]:
    """What `generate` made last time."""
    paths = (path for path in TARGET.rglob("*") if path.is_file() and path.suffix != ".pyc")
    return {path.relative_to(TARGET): path.read_text() for path in paths}


def main() -> None:
    """Write the package, or with --check fail if that would change it."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if the code is out of date")
    check = parser.parse_args().check
    files = generate()
    if files == existing():
        return
    if check:
        sys.exit(f"{TARGET.relative_to(ROOT)} is out of date; run scripts/generate_protos.py")
    if TARGET.exists():
        shutil.rmtree(TARGET)
    for path, text in files.items():
        (TARGET / path).parent.mkdir(parents=True, exist_ok=True)
        (TARGET / path).write_text(text)


if __name__ == "__main__":
    main()
