"""Write the demo's generated German-English corpus: python generated_corpus.py FOLDER"""

import sys
from pathlib import Path

from mtcore.corpus.generated import sentence_pairs


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for seed, (name, count) in enumerate({"train": 3000, "dev": 200, "test": 200}.items()):
        sides = zip(*sentence_pairs(count, seed), strict=True)
        for language, lines in zip(("de", "en"), sides, strict=True):
            (folder / f"{name}.{language}").write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
