"""Calls the official SDKs as they come, and prints what each STEP:MODEL argument gave."""

import json
import sys
from collections.abc import Callable

import anthropic
import openai

QUESTION = "What is the capital of France?"
gpt, claude = openai.OpenAI(), anthropic.Anthropic()


def chat(model: str) -> str:
    reply = gpt.chat.completions.create(model=model, messages=[{"role": "user", "content": QUESTION}])
    return reply.choices[0].message.content or ""


def chat_stream(model: str) -> str:
    chunks = gpt.chat.completions.create(model=model, messages=[{"role": "user", "content": QUESTION}], stream=True)
    # This is the usual loop, and a chunk of usage that nobody asked for would break it.
    return "".join(chunk.choices[0].delta.content or "" for chunk in chunks)


def response(model: str) -> str:
    return gpt.responses.create(model=model, input=QUESTION).output_text


def response_stream(model: str) -> str:
    events = gpt.responses.create(model=model, input=QUESTION, stream=True)
    return "".join(event.delta for event in events if event.type == "response.output_text.delta")


def embedding(model: str) -> str:
    return str(gpt.embeddings.create(model=model, input=QUESTION).data[0].embedding)


def openai_models(_: str) -> str:
    return " ".join(model.id for model in gpt.models.list())


def message(model: str) -> str:
    reply = claude.messages.create(model=model, max_tokens=24, messages=[{"role": "user", "content": QUESTION}])
    return "".join(block.text for block in reply.content if block.type == "text")


def message_stream(model: str) -> str:
    with claude.messages.stream(model=model, max_tokens=24, messages=[{"role": "user", "content": QUESTION}]) as stream:
        return stream.get_final_text()


def beta_stream(model: str) -> str:
    with claude.beta.messages.stream(
        model=model,
        max_tokens=24,
        betas=["context-management-2025-06-27"],
        messages=[{"role": "user", "content": QUESTION}],
    ) as stream:
        return stream.get_final_text()


def count_tokens(model: str) -> str:
    return str(claude.messages.count_tokens(model=model, messages=[{"role": "user", "content": QUESTION}]).input_tokens)


def anthropic_models(_: str) -> str:
    return " ".join(model.id for model in claude.models.list())


def run(argument: str) -> str:
    name, _, model = argument.partition(":")
    step: Callable[[str], str] = globals()[name]
    try:
        return step(model)
    except (openai.APIStatusError, anthropic.APIStatusError) as error:
        if error.response.request.headers["x-stainless-retry-count"] != "0":
            return "it was retried"
        return f"{type(error).__name__} {error.status_code}"
    except openai.APIError as error:
        return type(error).__name__


if __name__ == "__main__":
    print(json.dumps({argument: run(argument) for argument in sys.argv[1:]}))
