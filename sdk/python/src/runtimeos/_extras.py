"""The frameworks, which are optional."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def extra(name: str) -> Iterator[None]:
    """Names the extra that a failed import needs. The module's own name may be a stranger's on PyPI."""
    try:
        yield
    except ImportError as e:
        fix = f'Install runtimeos again with its extra, as in: pip install "./sdk/python[{name}]"'
        raise type(e)(f"{e}. {fix}", name=e.name) from e
