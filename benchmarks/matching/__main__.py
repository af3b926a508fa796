"""Counts right and wrong hits at default settings: python -m benchmarks.matching [FILE ...]"""

import argparse
from pathlib import Path

from tqdm import tqdm

from benchmarks.matching.contestants import line_up
from benchmarks.matching.datasets import OWN_DATA, PUBLIC_FILES, load
from benchmarks.matching.measure import play
from benchmarks.matching.report import describe, draw


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="default: the project's own pairs")
    parser.add_argument("--public", type=Path, help=f"a folder with {', '.join(PUBLIC_FILES)}")
    parser.add_argument("--sample", type=int, help="at most this many pairs from each file")
    parser.add_argument("--errors", type=int, default=5, help="how many of the worst to list")
    parser.add_argument("--chart", type=Path, help="draw the pair files that name kinds, as a PNG")
    options = parser.parse_args()

    paths = options.files or sorted(OWN_DATA.glob("*.jsonl"), reverse=True)
    if options.public:
        paths += [options.public / f"{name}.jsonl" for name in PUBLIC_FILES]
    if missing := [str(path) for path in paths if not path.is_file()]:
        parser.error(f"not found: {', '.join(missing)}")

    charted = {}
    with line_up() as contestants:
        for dataset in (load(path, options.sample) for path in paths):
            results = {}
            for name, contestant in contestants.items():
                sessions = tqdm(
                    dataset.sessions, f"{dataset.name}: {name}", leave=False, disable=None
                )
                results[name] = [o for session in sessions for o in play(session, contestant)]
            print(*describe(dataset, results, options.errors), sep="\n", flush=True)
            if len({outcome.question.kind for outcome in results["partcache"]}) > 2:
                charted[dataset.name] = results
    if options.chart and charted:
        draw(charted, options.chart)


if __name__ == "__main__":
    main()
