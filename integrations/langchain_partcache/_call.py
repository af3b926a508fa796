"""One call to a LangChain model, as far as the cache needs to know it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from langchain_core.language_models import BaseLanguageModel
from langchain_core.messages import BaseMessage


@dataclass
class ModelCall:
    model: BaseLanguageModel[Any]
    prompt: Sequence[BaseMessage] | str
    """Messages for a chat model, text for a string LLM."""
    arguments: Mapping[str, Any]
    source: Sequence[BaseMessage] | str
    """What the prompt was made from: a string LLM's text may be flattened messages."""
    in_blocks: bool = False
    """LangChain hands the reply over in standard content blocks, not in the provider's shape."""
