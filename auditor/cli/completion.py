import click


@click.command
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print a shell's completion script.

    \b
    Example:
      source <(auditor completion bash)
    """
    from click.shell_completion import shell_complete

    shell_complete(context.find_root().command, {}, "auditor", "_AUDITOR_COMPLETE", f"{shell}_source")
