"""Installs from a wheel and from a git URL, outside the checkout, then trains and translates."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parent.parent


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"XDG_CACHE_HOME": f"{folder}/cache", "PYTHONPATH": ""}

        def run(*command: object, stdin: str = "") -> str:
            words = list(map(str, command))
            return subprocess.check_output(
                words, input=stdin, text=True, cwd=folder, env=environment
            )

        run(sys.executable, "-m", "venv", "env")
        pip, mtflows = ["env/bin/python", "-m", "pip", "--quiet"], "env/bin/mtflows"
        run(*pip, "wheel", "--no-deps", f"git+{CHECKOUT.as_uri()}")
        for source in (next(Path(folder).glob("*.whl")), f"git+{CHECKOUT.as_uri()}"):
            run(*pip, "install", source)
            run("env/bin/python", CHECKOUT / "examples" / "generated_project.py", "runs/demo/app")
            [config] = [path for path in run(mtflows, "configs").split("\n") if "demo" in path]
            run(mtflows, "localize", "--config", config, "--direct", "--quiet")
            translation = run(
                mtflows,
                "translate",
                "--model",
                "runs/demo/localized/de",
                stdin="Could not open the file.",
            )
            if translation != "Konnte die Datei nicht öffnen.\n" or any(
                Path(folder, "env").rglob("*.nbi")
            ):
                raise RuntimeError(f"It gave {translation!r}, or cached kernels in the install.")
            print(f"Works from {source}", flush=True)
            run(*pip, "uninstall", "--yes", "mtflows")
            run("rm", "-r", "runs")


if __name__ == "__main__":
    main()
