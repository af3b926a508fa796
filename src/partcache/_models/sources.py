"""Where the weights come from: a pinned Hugging Face revision, or a local copy of it."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path


class ModelError(RuntimeError):
    """A model could not be downloaded, read or prepared."""


@dataclass(frozen=True)
class Source:
    repo: str
    revision: str
    sha256: Mapping[str, str]
    """The digest of each file that we need, by its path in the repository."""
    option: str
    """The cache option that names a local folder instead."""

    def digests(self, folder: Path | None) -> list[str]:
        """Identify the files without touching the network."""
        if folder is None:
            return list(self.sha256.values())
        missing = [name for name in self.sha256 if not (folder / name).is_file()]
        if missing:
            raise ModelError(f"{folder} lacks {', '.join(missing)}. {self._folder_advice()}")
        return [file_sha256(folder / name) for name in self.sha256]

    def files(self, folder: Path | None) -> dict[str, Path]:
        return {name: folder / name if folder else self._download(name) for name in self.sha256}

    def _download(self, name: str) -> Path:
        from huggingface_hub import hf_hub_download

        # The second pass replaces a damaged copy in Hugging Face's own cache.
        for force in (False, True):
            try:
                path = hf_hub_download(
                    self.repo, name, revision=self.revision, force_download=force
                )
            except Exception as error:  # the client's error types differ between its versions
                raise ModelError(
                    f"Could not download {name} of {self.repo} ({error}). {self._folder_advice()}"
                ) from error
            if file_sha256(Path(path)) == self.sha256[name]:
                return Path(path)
        raise ModelError(
            f"The downloaded {name} of {self.repo} does not have the pinned SHA-256. "
            f"{self._folder_advice()}"
        )

    def _folder_advice(self) -> str:
        return (
            f"To use a local folder, copy {', '.join(self.sha256)} into it from "
            f"https://huggingface.co/{self.repo}/tree/{self.revision} and pass {self.option}= "
            f"or set PARTCACHE_{self.option.upper()}."
        )


def file_sha256(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise ModelError(f"Could not read a model file: {error}") from error


def combined_digest(parts: list[str]) -> str:
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:32]


MINILM = Source(
    repo="Xenova/all-MiniLM-L6-v2",
    revision="751bff37182d3f1213fa05d7196b954e230abad9",
    sha256={
        "onnx/model_quantized.onnx": (
            "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1"
        ),
        "tokenizer.json": "da0e79933b9ed51798a3ae27893d3c5fa4a201126cef75586296df9b4d2c62a0",
    },
    option="embedder_path",
)
DEBERTA = Source(
    repo="cross-encoder/nli-deberta-v3-xsmall",
    revision="a150876415327c80daeff35ca6f68f5ed8cf5c24",
    sha256={
        "config.json": "8d9f07bf7ba54a6fc3b1962483056f94c39dcf188db4cf61843e1c88f94b2342",
        "tokenizer.json": "5124ef2ead1a10a717703bc436de7f353da76d6340e4587719b42b1693707964",
        "model.safetensors": "4e4fc4977f8d29d2a164255c8f69b9d6c158deeb309bb5e70445b94666ccd9e9",
    },
    option="verifier_path",
)
