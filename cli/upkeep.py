"""The commands that look after a store: pack and check."""

import typer

app = typer.Typer()
