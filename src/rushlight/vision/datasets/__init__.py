"""Image data sets. Their files are looked for in `root`, then under `RUSHLIGHT_DATA`, and else downloaded."""

from .base import VisionDataset
from .cifar import CIFAR10
from .folder import DatasetFolder, ImageFolder
from .mnist import MNIST, FashionMNIST
from .svhn import SVHN

__all__ = ["CIFAR10", "MNIST", "SVHN", "DatasetFolder", "FashionMNIST", "ImageFolder", "VisionDataset"]
