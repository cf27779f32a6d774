"""Rerun benchmarks and rewrite their figures in the docs: `python -m benchmarks --data DIR [NAME ...]`.

A benchmark is a module here with `run(data: Path) -> dict[str, str]`. Each key names a block of Markdown,
which replaces whatever stands between `<!-- figures:KEY -->` and `<!-- /figures -->` in the docs.
"""

import argparse
import importlib
import re
import time
from pathlib import Path

ROOT = Path(__file__).parent.parent
NAMES = sorted(path.stem for path in Path(__file__).parent.glob("*.py") if "\ndef run(" in path.read_text())


def rewrite(key: str, figures: str) -> None:
    block = re.compile(rf"(<!-- figures:{re.escape(key)} -->\n).*?(<!-- /figures -->)", re.DOTALL)
    pages = [page for page in (ROOT / "README.md", *ROOT.glob("docs/*.md")) if block.search(page.read_text())]
    if not pages:
        raise SystemExit(f"No page has a <!-- figures:{key} --> block. Add one to docs/benchmarks.md.")
    for page in pages:
        page.write_text(block.sub(lambda match: f"{match[1]}{figures.strip()}\n{match[2]}", page.read_text()))


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"default: all of {', '.join(NAMES)}")
    parser.add_argument("--data", type=Path, required=True, help="the folder with the data sets")
    parser.add_argument("--print-only", action="store_true", help="leave the docs as they are")
    options = parser.parse_args()
    if unknown := set(options.names) - set(NAMES):
        parser.error(f"there is no benchmark {', '.join(unknown)}; choose from {', '.join(NAMES)}")
    for name in options.names or NAMES:
        started = time.monotonic()
        for key, figures in importlib.import_module(f"benchmarks.{name}").run(options.data).items():
            print(f"\n## {key}\n\n{figures}", flush=True)
            if not options.print_only:
                rewrite(key, figures)
        print(f"\n{name} took {time.monotonic() - started:.0f} s", flush=True)


if __name__ == "__main__":
    main()
