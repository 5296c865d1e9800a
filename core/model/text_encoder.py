"""Text to unit vectors. Needed to build catalogues and to train, never to read a study."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor
from torch.nn.functional import normalize

from core.errors import HilumError

TextEncoder = Callable[[Sequence[str]], Tensor]
DEFAULT_TEXT_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_BATCH = 64


def load_sentence_encoder(name: str) -> TextEncoder:
    """A mean-pooled transformers model, by hub name or from a folder."""
    from transformers import AutoModel, AutoTokenizer

    try:
        tokenizer, model = AutoTokenizer.from_pretrained(name), AutoModel.from_pretrained(name).eval()
    except OSError as error:
        raise HilumError(f"The text encoder {name} could not be loaded: {error}") from error

    def encode_batch(texts: list[str]) -> Tensor:
        tokens = tokenizer(texts, padding=True, truncation=True, max_length=128, return_tensors="pt")
        return (model(**tokens).last_hidden_state * tokens["attention_mask"][..., None]).sum(1)

    return batched(encode_batch)


def batched(encode_batch: Callable[[list[str]], Tensor]) -> TextEncoder:
    """Encode each distinct text once, in batches of similar length."""

    @torch.no_grad()
    def encode(texts: Sequence[str]) -> Tensor:
        distinct = sorted(set(texts), key=lambda text: (len(text), text))
        vectors = torch.cat([encode_batch(distinct[i : i + _BATCH]) for i in range(0, len(distinct), _BATCH)])
        row = {text: index for index, text in enumerate(distinct)}
        return normalize(vectors, dim=-1)[[row[text] for text in texts]]

    return encode
