"""`pgtla list`."""

import textwrap
from pathlib import Path

import click

from pgtla.claims.loading import load_claims, select
from pgtla.cli.common import claims_option, json_option, print_json, styled, text_width
from pgtla.cli.completion import complete_claim
from pgtla.errors import ExitCode


@click.command("list")
@click.argument("patterns", nargs=-1, metavar="[PATTERN]...", shell_complete=complete_claim)
@claims_option
@json_option
def command(patterns: tuple[str, ...], claims_files: tuple[Path, ...], as_json: bool) -> ExitCode:
    """Show claims and their expected verdicts.

    A PATTERN is a claim's id, a prefix or a glob.

    \b
    Examples:
      pgtla list
      pgtla list decoding.lazy '*.safe'
    """
    claims = select(load_claims(claims_files), patterns)
    if as_json:
        keys = ("id", "statement", "expected", "engines", "source", "assumptions")
        print_json({"claims": [{key: getattr(claim, key) for key in keys} for claim in claims]})
        return ExitCode.AS_EXPECTED
    for claim in claims:
        click.echo(f"{styled(claim.id, bold=True)}  {claim.expected}  ({', '.join(claim.engines)})")
        click.echo(textwrap.indent(textwrap.fill(claim.statement, text_width() - 4), "    "))
    return ExitCode.AS_EXPECTED
