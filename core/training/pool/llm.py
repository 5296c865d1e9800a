"""Ask a language model: a local transformers model, or the one OpenAI-compatible server that the user names."""

import os
import re
import ssl
import time
from collections.abc import Callable
from email.utils import mktime_tz, parsedate_tz
from functools import cache
from textwrap import shorten
from typing import Any

import httpx

from core.errors import HilumError
from core.training.pool.thresholds import REPLY_TOKENS

Messages = list[dict[str, str]]
Llm = Callable[[Messages], str]
_ATTEMPTS = 3
_LONGEST_WAIT = 300  # seconds
_QUOTED = 400  # characters of an error's body
_KEPT = "Replies so far are kept: run the command again to go on."
_LOCAL_REPLY_TOKENS = 48


def without_reasoning(reply: str) -> str:
    """Drop DeepSeek-R1's <think> block, also when the template opened it or the reply ended inside it."""
    return re.sub(r"(?s)^.*</think>|<think>.*$", "", reply).strip()


def server_llm(base_url: str, model: str, timeout: float, most_tokens: int = REPLY_TOKENS, pause: float = 1.0) -> Llm:
    key = os.environ.get("HILUM_LLM_API_KEY")
    # No proxy from the environment and no redirects: reports go to this address or nowhere.
    client = httpx.Client(
        timeout=timeout,
        trust_env=False,
        verify=ssl.create_default_context(),  # the system's authorities, or those in SSL_CERT_FILE
        headers={"Authorization": f"Bearer {key}"} if key else {},
    )
    url = f"{base_url.rstrip('/')}/chat/completions"

    # Some servers ignore one of these names, and some refuse one. Both are sent until a refusal names one.
    limits = dict.fromkeys(("max_tokens", "max_completion_tokens"), most_tokens)

    def post(messages: Messages) -> httpx.Response:
        # No temperature: reasoning models refuse one, or loop at 0.
        reply = client.post(url, json={"model": model, "messages": messages, **limits})
        named = re.search("|".join(limits), reply.text) if reply.status_code in (400, 422) else None
        if named and len(limits) > 1:
            del limits[named[0]]
            return post(messages)
        return reply

    def said(reply: httpx.Response) -> str:
        return shorten(reply.text.replace(key, "[the key]") if key else reply.text, _QUOTED) or "no reason given"

    def ask(messages: Messages) -> str:
        wait = 0.0
        for attempt in range(_ATTEMPTS):
            time.sleep(max(wait, pause * attempt))
            try:
                reply = post(messages)
            except httpx.TimeoutException:
                failure = f"gave no reply within {timeout:g} seconds"
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                failure = f"could not be reached ({error})"
            else:
                if reply.is_success:
                    return _content(reply, most_tokens, said(reply))
                failure = f"answered with status {reply.status_code}: {said(reply)}"
                if reply.status_code != 429 and not reply.is_server_error:
                    break
                if (wait := _retry_after(reply)) > _LONGEST_WAIT:
                    failure += f", and asks for a pause of {wait:,.0f} seconds"
                    break
        raise HilumError(f"The LLM server {failure}. {_KEPT}")

    return ask


def _retry_after(reply: httpx.Response) -> float:
    """Seconds, from a number or an HTTP date."""
    asked = reply.headers.get("Retry-After", "").strip()
    if when := parsedate_tz(asked):
        return mktime_tz(when) - time.time()
    return float(asked) if asked.isdecimal() else 0.0


def _content(reply: httpx.Response, most_tokens: int, quoted: str) -> str:
    try:
        if (body := reply.json()).get("error"):
            raise HilumError(f"The LLM server reported an error: {quoted}. {_KEPT}")
        choice = body["choices"][0]
        text, cut_off = choice["message"].get("content") or "", choice.get("finish_reason") == "length"
        if isinstance(text, list):
            text = "".join(part["text"] for part in text if part.get("type") == "text")
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise HilumError("The LLM server's reply is not a chat completion. The URL usually ends in /v1.") from error
    if cut_off:
        raise HilumError(
            f"The LLM's reply was cut off. Raise --max-tokens from {most_tokens:,}, or the server's context. {_KEPT}"
        )
    return without_reasoning(text)


def local_llm(name: str) -> Llm:
    @cache
    def load() -> tuple[Any, Any]:
        from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

        try:
            kind = (
                AutoModelForSeq2SeqLM if AutoConfig.from_pretrained(name).is_encoder_decoder else AutoModelForCausalLM
            )
            return AutoTokenizer.from_pretrained(name), kind.from_pretrained(name, dtype="float32").eval()
        except (OSError, ValueError) as error:
            raise HilumError(f"The language model {name} could not be loaded: {error}") from error

    def ask(messages: Messages) -> str:
        tokenizer, model = load()
        if tokenizer.chat_template:
            tokens = tokenizer.apply_chat_template(
                messages, add_generation_prompt=True, return_tensors="pt", return_dict=True
            )
        else:
            tokens = tokenizer("\n".join(message["content"] for message in messages) + "\n", return_tensors="pt")
        reasons = "<think>" in (tokenizer.chat_template or "")
        output = model.generate(**tokens, max_new_tokens=2048 if reasons else _LOCAL_REPLY_TOKENS, do_sample=False)[0]
        start = 0 if model.config.is_encoder_decoder else tokens["input_ids"].shape[1]
        return without_reasoning(tokenizer.decode(output[start:], skip_special_tokens=True))

    return ask
