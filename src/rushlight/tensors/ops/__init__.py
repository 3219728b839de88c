"""The operations on tensors, under PyTorch's names. Importing a module here adds its methods to `Tensor`."""
