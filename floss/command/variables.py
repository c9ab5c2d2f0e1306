"""Messages name the command's flags. A notebook has a variable of the same name for each."""

import re
import shlex
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar

from floss._util.display import Text

P = ParamSpec("P")
T = TypeVar("T")

MESSAGE = re.compile(
    r"""
    (?<![\w-])(?:
        (?P<quoted>'.*?'|".*?")(?!\w)  # a user's text, which stays as it is
      | (?<=give\ )--(?P<list>missing|categorical)\ (?P<item>'.*?'|\S+)(?=\.(?:\s|$))
      | --(?P<flag>[a-z]+)
        (?:\ (?P<value>\d+|N|all|space|point|comma|binary|regression|\w+-first)\b)?
    )""",
    re.VERBOSE,
)


def in_variables(message: str) -> str:
    """For example, "give --sep space" becomes 'give `sep = "space"`'."""
    return MESSAGE.sub(_variable, message)


def naming_variables(function: Callable[P, T]) -> Callable[P, T]:
    """`function`, with variables for flags in its errors and in any text that it returns."""

    @wraps(function)
    def wrapped(*arguments: P.args, **options: P.kwargs) -> T:
        try:
            result = function(*arguments, **options)
        except (ValueError, MemoryError) as error:
            error.args = (in_variables(str(error)),)
            raise
        if isinstance(result, Text):
            result.paragraphs[:] = map(in_variables, result.paragraphs)
        return result

    return wrapped


def _variable(match: re.Match[str]) -> str:
    if match["quoted"]:
        return match[0]
    if match["list"]:
        items = shlex.split(match["item"]) if match["list"] == "categorical" else [match["item"]]
        return f"`{match['list']} = {items}`"
    name, value = 'grid["rows"]' if match["flag"] == "rows" else match["flag"], match["value"]
    if value is None:
        return f"`{name}`"
    written = value if value.isdecimal() or value == "N" else f'"{value}"'
    return f"`{name} = {'None' if value == 'all' else written}`"
