"""Make the pages of benchmarks/reports, and their pictures, from the templates and the records."""

from __future__ import annotations

import argparse

from benchmarks.pages.making import page_names, write


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", default=page_names(), choices=page_names(), help="the pages to make")
    for name in parser.parse_args().only:
        write(name)


if __name__ == "__main__":
    main()
