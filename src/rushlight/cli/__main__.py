"""`python -m rushlight.cli`, for where the `rushlight` script is not on the path."""

from .app import main

main()
