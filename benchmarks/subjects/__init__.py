"""The Trimtab controllers that are measured. `trimtab run` loads each by its file."""
