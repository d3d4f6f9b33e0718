"""The ask command."""

import typer

app = typer.Typer()
