#!/usr/bin/env python3
"""Builds the release archive, and prints its path. It unpacks over /usr/local, or runs from wherever it is put."""

import json
import os
import platform
import shutil
import subprocess
import tarfile
import tempfile
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
GUESTS = [f"sluicebox-plugin-{name}" for name in ("core", "extra", "spatial", "predictive")]
COMPLETIONS = {
    "bash": "bash-completion/completions/sluicebox",
    "zsh": "zsh/site-functions/_sluicebox",
    "fish": "fish/vendor_completions.d/sluicebox.fish",
}
DOCUMENTS = ["README.md", "CHANGELOG.md", "LICENSE-MIT", "LICENSE-APACHE", "docs", "deploy", "examples", "wit"]
LICENCE_FILES = ("licen", "copying", "copyright", "notice", "unlicense")


def main() -> None:
    subprocess.run(["cargo", "build", "--release", "--locked", "--package", "sluicebox"], cwd=ROOT, check=True)
    metadata = json.loads(printed("cargo", "metadata", "--locked", "--format-version", "1"))
    target = Path(metadata["target_directory"])
    binary = target / "release/sluicebox"
    name = f"sluicebox-{printed(binary, '--version').split()[1]}-{platform.machine()}-linux"
    archive = target / f"{name}.tar.gz"
    with tempfile.TemporaryDirectory() as scratch:
        lay_out(Path(scratch), binary, metadata["packages"])
        with tarfile.open(archive, "w:gz", compresslevel=6) as packed:
            packed.add(scratch, name, filter=owned_by_root)
    print(archive)


def lay_out(prefix: Path, binary: Path, packages: list[dict[str, Any]]) -> None:
    share, documents = prefix / "share", prefix / "share/doc/sluicebox"
    copy(binary, prefix / "bin/sluicebox")
    printed("strip", prefix / "bin/sluicebox")
    printed(binary, "man", "--output", share / "man/man1")
    for shell, path in COMPLETIONS.items():
        write(share / path, printed(binary, "completions", shell))
    for path in printed("git", "ls-files", *DOCUMENTS).splitlines():
        copy(ROOT / path, documents / path)
    write(documents / "THIRD-PARTY-LICENSES.txt", third_party_licences(packages))


def third_party_licences(packages: list[dict[str, Any]]) -> str:
    """Each library in the binary or its tools, then each distinct licence text with the libraries that carry it."""
    used = linked(["sluicebox"], "host-tuple") | linked(GUESTS, "wasm32-unknown-unknown")
    index: list[str] = []
    carriers: dict[str, list[str]] = {}
    for package in packages:
        label = f"{package['name']} v{package['version']}"
        if package["source"] and label in used:
            index.append(f"{label}: {package['license']}; {package['repository'] or 'crates.io'}")
            for path in sorted(Path(package["manifest_path"]).parent.rglob("*")):
                if path.name.lower().startswith(LICENCE_FILES) and path.is_file() and path.suffix != ".rs":
                    carriers.setdefault(path.read_text(errors="replace").strip(), []).append(label)
    texts = [f"{'=' * 100}\n{', '.join(labels)}\n\n{text}\n" for text, labels in carriers.items()]
    return "\n".join([*index, "", *texts])


def linked(roots: list[str], target: str) -> set[str]:
    chosen = [f"--package={root}" for root in roots]
    tree = printed("cargo", "tree", "--locked", "--edges=normal", "--prefix=none", f"--target={target}", *chosen)
    return {" ".join(line.split()[:2]) for line in tree.splitlines()}


def owned_by_root(member: tarfile.TarInfo) -> tarfile.TarInfo:
    member.mode = 0o755 if member.mode & 0o100 else 0o644
    member.uid, member.gid, member.uname, member.gname = 0, 0, "root", "root"
    return member


def printed(*command: str | os.PathLike[str]) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, text=True).stdout


def copy(source: Path, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, path)


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


if __name__ == "__main__":
    main()
