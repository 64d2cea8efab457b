"""From one version of a kind to another, with nothing lost and nothing invented."""
