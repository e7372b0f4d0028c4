"""``make fuzz``: libFuzzer on the C reader, under sanitizers. Each input that it keeps is then read in Python too."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from autogluon_fastdad.export.c.source import c_files
from tests.export.every_column import MODEL, fitted
from tests.export.support import assert_readers_agree, library_of, source_of

HERE = Path(__file__).parent
SANITIZERS = ["-fsanitize=fuzzer,address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]


def main(seconds="600"):
    with tempfile.TemporaryDirectory() as scratch:
        folder, source = Path(scratch), source_of(fitted(Path(scratch, "predictor")), MODEL)
        for file, text in c_files(source.spec, "student").items():
            (folder / file).write_text(text, "utf-8")
        (corpus := folder / "corpus").mkdir()
        for number, line in enumerate((HERE / "cases.jsonl").read_text("utf-8").splitlines()):
            (corpus / str(number)).write_text(str(json.loads(line)["cell"]), "utf-8")
        fuzzer = folder / "fuzzer"
        subprocess.run(
            ["clang", "-O1", "-g", *SANITIZERS, "-I", folder, HERE / "fuzz_cells.c", "-o", fuzzer], check=True
        )
        options = [f"-max_total_time={seconds}", "-max_len=500", "-seed=1", "-use_value_profile=1", "-detect_leaks=0"]
        subprocess.run([fuzzer, corpus, *options, "-verbosity=0", "-print_final_stats=1"], check=True)
        texts, library = [file.read_bytes().decode(errors="replace") for file in corpus.iterdir()], library_of(source)
        differing = []
        for text in texts:
            try:
                assert_readers_agree(source, library, [text])
            except (AssertionError, ValueError, pytest.fail.Exception):
                differing.append(text)
        print(f"The two readers differ on {len(differing)} of the {len(texts):,} inputs that were kept: {differing}")
        return int(bool(differing))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
