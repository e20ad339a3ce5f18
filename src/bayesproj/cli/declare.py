"""Options are declared once, as the fields of a frozen dataclass that commands take whole.

    @dataclass(frozen=True)
    class Loudness:
        '''How loud'''                      # the heading in --help
        shout: bool = option("--shout", is_flag=True, help="Use capitals.")

    @command
    def greet(loudness: Loudness) -> None: ...

A field with no `option` or `argument` is itself a group.
"""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import Field, field, fields
from typing import Any, get_type_hints

import click


def option(*flags: str, default: Any = None, **details: Any) -> Any:
    """A field that is set by an option. `details` are those of `click.Option`."""
    if details.get("is_flag"):
        default = False
    elif details.get("multiple"):
        default = ()
    elif default is not None:
        details = {"default": default, "show_default": True, **details}
    return field(
        default=default, metadata={"declare": lambda name: click.Option([*flags, name], **details)}
    )


def argument(**details: Any) -> Any:
    """A field that is set by a positional argument. `details` are those of `click.Argument`."""
    return field(
        metadata={"declare": lambda name: click.Argument([name], required=True, **details)}
    )


def command(function: Callable[..., None]) -> click.Command:
    """Make a command of a function whose parameters are all annotated with groups."""
    groups = get_type_hints(function)
    del groups["return"]
    return _Command(function, groups)


def given(group: Any) -> list[str]:
    """The flags of a group's options that differ from their defaults."""
    return [
        max(item.metadata["declare"](item.name).opts, key=len)
        for item in fields(group)
        if item.metadata and getattr(group, item.name) != item.default
    ]


class _Command(click.Command):
    def __init__(self, function: Callable[..., None], groups: dict[str, type]) -> None:
        self.sections: dict[str, list[click.Parameter]] = {}
        parameters = []
        for group in groups.values():
            for owner, item in _leaves(group):
                parameters.append(item.metadata["declare"](_key(owner, item)))
                heading = inspect.cleandoc(owner.__doc__ or "").partition("\n")[0].rstrip(".")
                self.sections.setdefault(heading, []).append(parameters[-1])

        def run(**values: Any) -> None:
            function(**{name: _build(group, values) for name, group in groups.items()})

        super().__init__(function.__name__, callback=run, params=parameters, help=function.__doc__)

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for heading, parameters in self.sections.items():
            options = [item for item in parameters if isinstance(item, click.Option)]
            if records := [record for item in options if (record := item.get_help_record(ctx))]:
                with formatter.section(heading):
                    formatter.write_dl(records)


def _key(group: type, item: Field[Any]) -> str:
    return f"{group.__name__}_{item.name}".lower()


def _leaves(group: type) -> Iterator[tuple[type, Field[Any]]]:
    for item in fields(group):
        if item.metadata:
            yield group, item
        else:
            yield from _leaves(get_type_hints(group)[item.name])


def _build(group: type, values: dict[str, Any]) -> Any:
    return group(
        **{
            item.name: values[_key(group, item)]
            if item.metadata
            else _build(get_type_hints(group)[item.name], values)
            for item in fields(group)
        }
    )
