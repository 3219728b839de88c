"""Finding, downloading and reading the image data sets. Downloads come from a server that the test starts."""

import gzip
import hashlib
import http.server
import io
import pickle
import tarfile
import threading
from fractions import Fraction
from functools import partial

import numpy as np
import pytest
from idx_files import idx_bytes
from PIL import Image

import rushlight
from rushlight.utils.data import DataLoader, Subset, default_collate
from rushlight.vision import datasets
from rushlight.vision import transforms as T

COLOUR = np.random.default_rng(0).integers(256, size=(5, 3, 32, 32), dtype=np.uint8)
GREY, LABELS = COLOUR[:, 0, :28, :28], np.array([3, 0, 9, 1, 3], np.uint8)


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.delenv("RUSHLIGHT_DATA", raising=False)
    return tmp_path / "root"


@pytest.fixture
def server(tmp_path, monkeypatch):
    """A folder, and the address at which it is served."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    folder = tmp_path / "served"
    folder.mkdir()
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,)).start()
        yield folder, f"http://127.0.0.1:{running.server_port}/"
        running.shutdown()


def md5(path):
    return hashlib.md5(path.read_bytes()).hexdigest()


def write_mnist(folder):
    folder.mkdir(parents=True, exist_ok=True)
    for (name, _), array in zip(datasets.MNIST.resources, (GREY, LABELS, GREY[:2], LABELS[:2])):
        (folder / name).write_bytes(gzip.compress(idx_bytes(array)))
    return [(name, md5(folder / name)) for name, _ in datasets.MNIST.resources]


def assert_holds(dataset, pixels, labels=LABELS):
    dataset.transform = T.PILToTensor()
    for images, targets in (next(iter(DataLoader(dataset, 100))), default_collate(list(dataset))):
        assert (images.tolist(), targets.tolist()) == (pixels.tolist(), labels.tolist())
        assert targets.dtype is rushlight.int64


def test_mnist_is_found_in_the_root_or_the_shared_folder(root, tmp_path, monkeypatch):
    write_mnist(root / "MNIST" / "raw")
    assert_holds(datasets.MNIST(root), GREY[:, None])
    with pytest.raises(RuntimeError, match=r"FashionMNIST.*download=True"):
        datasets.FashionMNIST(root)
    write_mnist(tmp_path / "fashion-mnist")
    monkeypatch.setenv("RUSHLIGHT_DATA", str(tmp_path))
    assert_holds(datasets.FashionMNIST(root, train=False), GREY[:2, None], LABELS[:2])


def test_mnist_is_downloaded_once_from_the_first_mirror_that_has_it(root, server, monkeypatch):
    folder, address = server
    monkeypatch.setattr(datasets.MNIST, "resources", write_mnist(folder))
    monkeypatch.setattr(datasets.MNIST, "mirrors", [address + "gone/", address])
    assert_holds(datasets.MNIST(root, download=True), GREY[:, None])
    assert len(datasets.MNIST(root)) == 5


def test_a_download_with_the_wrong_checksum_is_not_kept(root, server, monkeypatch):
    write_mnist(server[0])
    monkeypatch.setattr(datasets.MNIST, "mirrors", [server[1]])
    with pytest.raises(RuntimeError, match=r"could not download.*MD5"):
        datasets.MNIST(root, download=True)
    assert not list(root.rglob("*.gz"))


def test_cifar_is_downloaded_and_unpacked(root, server, monkeypatch):
    archive = server[0] / "cifar.tar.gz"
    with tarfile.open(archive, "w:gz") as members:
        for i in range(5):
            content = pickle.dumps({"data": COLOUR[i].reshape(1, -1), "labels": [int(LABELS[i])]}, 4)
            member = tarfile.TarInfo(f"cifar-10-batches-py/data_batch_{i + 1}")
            member.size = len(content)
            members.addfile(member, io.BytesIO(content))
    monkeypatch.setattr(datasets.CIFAR10, "url", server[1] + archive.name)
    monkeypatch.setattr(datasets.CIFAR10, "tgz_md5", md5(archive))
    assert_holds(datasets.CIFAR10(root, download=True), COLOUR)


def test_cifar_reads_binary_batches_and_says_when_some_are_missing(root):
    (root / "cifar-10-batches-bin").mkdir(parents=True)
    np.hstack([LABELS[:, None], COLOUR.reshape(5, -1)]).tofile(root / "cifar-10-batches-bin" / "data_batch_1.bin")
    with pytest.warns(UserWarning, match="only 1 of CIFAR-10's 5"):
        dataset = datasets.CIFAR10(root)
    assert dataset.data.shape == (5, 32, 32, 3)
    assert_holds(dataset, COLOUR)


def test_a_cifar_pickle_can_hold_only_arrays(root):
    (root / "cifar10").mkdir(parents=True)
    (root / "cifar10" / "test_batch").write_bytes(pickle.dumps({"data": Fraction(1, 2)}))
    with pytest.raises(ValueError, match=r"asks for fractions\.Fraction"):
        datasets.CIFAR10(root, train=False)


def test_svhn_calls_zero_zero(root, server, monkeypatch):
    path = server[0] / "test_32x32.mat"
    labels = np.where(LABELS == 0, 10, LABELS)[:, None]
    pytest.importorskip("scipy.io").savemat(path, {"X": COLOUR.transpose(2, 3, 1, 0), "y": labels})
    monkeypatch.setattr(datasets.SVHN, "mirror", server[1])
    monkeypatch.setattr(datasets.SVHN, "checksums", {"test": md5(path)})
    assert_holds(datasets.SVHN(root, "test", download=True), COLOUR)


def test_an_image_folder_has_a_class_for_each_folder(root):
    for name, pixels in zip(["ant/a.png", "ant/deep/b.PNG", "bee/a.png", "bee/b.bmp", "cat/a.png"], COLOUR):
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels.transpose(1, 2, 0)).save(root / name)
    (root / "ant" / "notes.txt").touch()
    dataset = datasets.ImageFolder(root)
    assert dataset.classes == ["ant", "bee", "cat"]
    assert_holds(dataset, COLOUR, np.array([0, 0, 1, 1, 2]))
    (root / "dog").mkdir()
    with pytest.raises(FileNotFoundError, match="'dog'"):
        datasets.ImageFolder(root)


def test_a_scripts_own_code_and_changes_reach_the_batch(root):
    write_mnist(root / "mnist")
    flatten = T.Compose([T.PILToTensor(), lambda x: x.view(-1)])
    dataset = datasets.MNIST(root, transform=flatten, target_transform=lambda y: y + 0.5)
    keep = dataset.targets != 0
    dataset.data, dataset.targets = dataset.data[keep], dataset.targets[keep]
    images, targets = next(iter(DataLoader(Subset(dataset, [2, 1]), 2)))
    assert (images.tolist(), targets.tolist()) == (GREY[[3, 2]].reshape(2, -1).tolist(), [1.5, 9.5])

    class Numbered(datasets.MNIST):
        def __getitem__(self, index):
            return super().__getitem__(index)[1], index

    assert [x.tolist() for x in next(iter(DataLoader(Numbered(root), 2)))] == [[3, 0], [0, 1]]


def test_the_real_mnist_has_its_published_statistics(data_folder, tmp_path):
    if not (data_folder / "mnist").is_dir():
        pytest.skip("needs mnist under RUSHLIGHT_DATA")
    dataset = datasets.MNIST(tmp_path, transform=T.Compose([T.ToTensor(), T.Normalize((0.1307,), (0.3081,))]))
    images, labels = next(iter(DataLoader(dataset, 5000)))
    assert (len(dataset), labels[:5].tolist()) == (60_000, [5, 0, 4, 1, 9])
    assert (images.numpy().mean(), images.numpy().std()) == pytest.approx((0, 1), abs=0.02)
