"""Converts DeBERTa's tokenizer.json back to SentencePiece, which needs far less memory."""

import base64
import json
import re
from pathlib import Path
from typing import Any

from sentencepiece import sentencepiece_model_pb2

_BYTE_PIECE = re.compile(r"<0x[0-9A-F]{2}>")


def sentencepiece_model(tokenizer_file: Path) -> bytes:
    tokenizer = json.loads(tokenizer_file.read_bytes())
    special = {token["content"] for token in tokenizer["added_tokens"]}
    schema: Any = sentencepiece_model_pb2
    model = schema.ModelProto()
    for index, (text, score) in enumerate(tokenizer["model"]["vocab"]):
        piece = model.pieces.add(piece=text, score=score)
        if index == tokenizer["model"]["unk_id"]:
            piece.type = piece.UNKNOWN
        elif text in special or _BYTE_PIECE.fullmatch(text):
            piece.type = piece.CONTROL  # no text is ever read as one of these
    steps = {step["type"]: step for step in tokenizer["normalizer"]["normalizers"]}
    model.normalizer_spec.precompiled_charsmap = base64.b64decode(
        steps["Precompiled"]["precompiled_charsmap"]
    )
    return bytes(model.SerializeToString())
