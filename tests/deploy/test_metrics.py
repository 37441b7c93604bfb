import ast
import re

from tests.support.reference import ROOT

KINDS = ("Counter", "Gauge", "Histogram", "Summary")


def declared():
    for path in (ROOT / "python").rglob("*.py"):
        if "prometheus_client" not in (source := path.read_text()):
            continue
        for node in ast.walk(ast.parse(source)):
            match node:
                case ast.Call(ast.Name(kind), [ast.Constant(name), _, *labels]) if kind in KINDS:
                    labels += [each.value for each in node.keywords if each.arg == "labelnames"]
                    names = tuple(ast.literal_eval(labels[0])) if labels else ()
                    yield name + "_total" * (kind == "Counter"), kind.lower(), names


def test_the_manual_lists_every_metric_with_its_type_and_labels():
    manual = (ROOT / "docs/deployment.md").read_text()
    rows = re.findall(r"^\| `(crossbook_\w+)` \| (\w+) \|(.*?)\|", manual, re.MULTILINE)
    listed = [(name, kind, tuple(re.findall(r"\w+", labels))) for name, kind, labels in rows]
    assert listed
    assert sorted(listed) == sorted(declared())
