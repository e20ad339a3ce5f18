"""The options that only maps take. Each one that is given is a keyword of `SceneMaps`."""

from click import Option

#: For `predict`.
MAP_PREDICTIONS: list[Option] = []

#: For `fit` and `select`.
MAP_FITTING: list[Option] = []
