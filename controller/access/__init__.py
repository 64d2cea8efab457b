"""From declarations to watches and permissions, here and in other clusters."""
