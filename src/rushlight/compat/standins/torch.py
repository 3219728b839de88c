"""What a spawned child of a script finds as `torch`: it inherits the parent's `sys.path`, but not its finders."""

from rushlight.compat.aliases import stand_in_for

stand_in_for("torch")
