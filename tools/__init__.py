"""The `trimtab` command. None of it is public."""
