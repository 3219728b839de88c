"""What the transforms do, in NumPy, to a whole batch of images at once. One image is a batch of one."""
