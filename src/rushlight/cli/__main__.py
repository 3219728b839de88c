"""`python -m rushlight.cli`, for where the `rushlight` script is not on the path."""

from .commands import main

main()
