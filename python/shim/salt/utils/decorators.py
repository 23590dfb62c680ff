import functools

memoize = functools.cache
