"""One validated description of a screen, behind the flags, `screen.yml` and Python keywords."""
