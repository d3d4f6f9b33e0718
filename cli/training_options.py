"""The declared training options, as options of a command."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from kbstore.learners.training.options import Option, declared

from .options import pairs

Command = Callable[..., None]
_REPEATABLE = ("columns", "column values", "names", "parameters")


def with_options(group: type, *, before: str) -> Callable[[Command], Command]:
    """Give a command every option of `group`, listed in the help before its own parameter `before`.

    The command receives them in `**options`, in the form that the Python API takes.
    """
    declarations = declared(group)

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            for name, declaration in declarations.items():
                if declaration.takes == "parameters":
                    arguments[name] = pairs(_flag(name, declaration), arguments[name])
            command(**arguments)

        # Typer reads a command's options from its signature.
        own = [each for each in inspect.signature(command).parameters.values() if each.kind != each.VAR_KEYWORD]
        position = [each.name for each in own].index(before)
        added = [_parameter(name, declaration) for name, declaration in declarations.items()]
        vars(run)["__signature__"] = inspect.Signature([*own[:position], *added, *own[position:]])
        return run

    return decorate


def _flag(name: str, declaration: Option) -> str:
    return "--" + (declaration.flag or name.replace("_", "-"))


def _parameter(name: str, declaration: Option) -> inspect.Parameter:
    option = typer.Option(_flag(name, declaration), metavar=declaration.metavar or None, help=declaration.help)
    annotation: Any = Annotated[str | None, option]
    default = None
    if declaration.takes == "flag":
        annotation, default = Annotated[bool, option], False
    elif declaration.takes in _REPEATABLE or declaration.repeatable:
        annotation = Annotated[list[str] | None, option]
    return inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=default, annotation=annotation)
