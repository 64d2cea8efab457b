"""`python -m trimtab.controller` is the `trimtab` command."""

from trimtab.controller.cli import main

main(prog_name="trimtab")
