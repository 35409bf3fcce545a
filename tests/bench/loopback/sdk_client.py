"""usage: sdk_client.py URL REQUEST.json COUNT STREAMS

Sends a request with the openai SDK, joins each reply's pieces as an agent would, and prints how
many chunks came in all.
"""

import json
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import openai

url, path, count, streams = sys.argv[1:]
client = openai.OpenAI(base_url=url, api_key="none", max_retries=0)
request = json.loads(Path(path).read_text())


def play(_):
    chunks, pieces = 0, []
    for chunk in client.chat.completions.create(**request):
        chunks += 1
        for choice in chunk.choices:
            delta = choice.delta
            pieces += [delta.content, *delta.model_extra.values()]
            pieces += [call.function.arguments for call in delta.tool_calls or []]
    if not "".join(filter(None, pieces)).endswith("}"):
        raise ValueError("the reply's call is not whole")
    return chunks


with ThreadPoolExecutor(int(streams)) as pool:
    print(sum(pool.map(play, range(int(count)))))
