"""`python -m trimtab.controller` is the `trimtab` command."""

from trimtab.tools.cli import main

main(prog_name="trimtab")
