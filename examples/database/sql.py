"""Statements that can be run twice, since a crash can come between one and its record."""

import re

from trimtab.controller import Context

from .kinds import ADMIN, USER_PATTERN, Database


class SqlFailed(Exception):
    """It holds none of psql's output, which can quote a statement with its password."""


def set_up_user(name: str, password: bytes) -> str:
    # As hexadecimal digits, a password that someone has put into the Secret cannot end the literal.
    literal = f"convert_from('\\x{password.hex()}', 'UTF8')"
    return (
        f"SELECT 'CREATE ROLE \"{_checked(name)}\"' WHERE to_regrole('\"{name}\"') IS NULL \\gexec\n"
        f"SELECT format('ALTER ROLE \"{name}\" LOGIN PASSWORD %L', {literal}) \\gexec\n"
    )


def drop_user(name: str) -> str:
    """What it owns passes to the administrator, so no data goes with it."""
    steps = (f'REASSIGN OWNED BY "{_checked(name)}" TO {ADMIN}', f'DROP OWNED BY "{name}"', f'DROP ROLE "{name}"')
    return "".join(f"SELECT '{step}' WHERE to_regrole('\"{name}\"') IS NOT NULL \\gexec\n" for step in steps)


async def run_sql(ctx: Context, database: Database, script: str) -> None:
    """Through standard input: a command's arguments reach the audit log."""
    command = ["psql", f"--username={ADMIN}", "--no-psqlrc", "--quiet", "--set=ON_ERROR_STOP=1"]
    result = await ctx.api.exec(f"{database.metadata.name}-0", command, container="postgres", stdin=script)
    if result.exit_code:
        raise SqlFailed(f"psql exited with {result.exit_code}: see the server's log")


def _checked(name: str) -> str:
    if not re.fullmatch(USER_PATTERN, name):  # the schema checks the spec, but not the status or an annotation
        raise ValueError(f"{name!r} is no user's name")
    return name
