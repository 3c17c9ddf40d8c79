"""What a pair was approved for, as one line: a list in JSON, or else nothing."""

import json
from typing import NamedTuple

from mtcore.text.message import Message


class Use(NamedTuple):
    context: str = ""
    key: str = ""
    plural: str = ""


def use_line(message: Message) -> str:
    use = Use(message.context, message.key, message.plural)
    return json.dumps(use) if any(use) else ""


def read_use(line: str) -> Use:
    return Use(*json.loads(line)) if line else Use()
