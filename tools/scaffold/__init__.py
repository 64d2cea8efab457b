"""`trimtab new`: an operator project from the files in `templates/`."""
