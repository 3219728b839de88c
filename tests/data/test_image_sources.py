import pickle
import struct
import unicodedata
import zlib

import numpy as np
import pytest
from idx_files import idx_bytes, write_bars
from PIL import Image

from rushlight.data import images as limits
from rushlight.data.errors import DataError
from rushlight.data.image_sources import holds_images, image_parts, read_images

RANDOM = np.random.default_rng(0)
COLOUR = RANDOM.integers(256, size=(6, 10, 3), dtype=np.uint8)
GREY = COLOUR[..., 0]
STACK = RANDOM.integers(256, size=(5, 3, 6, 10), dtype=np.uint8)
LABELS = np.array([2, 0, 1, 1, 2])


def save(root, *names, picture=COLOUR, **options):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (picture if isinstance(picture, Image.Image) else Image.fromarray(picture)).save(root / name, **options)
    return root / names[0]


def labelled(root, part="train"):
    images = read_images(root, part)
    return dict(zip(images.files, images.labels.tolist()))


def test_a_folder_for_each_class_with_what_systems_leave_in_it(tmp_path):
    save(tmp_path, "cat/1.png", "cat/more/2.JPG", "dog/1.bmp", "dog/.ipynb_checkpoints/1.png", "__MACOSX/cat/1.png")
    for stray in (".DS_Store", "cat/._1.png", "dog/Thumbs.db", "dog/notes.txt"):
        (tmp_path / stray).write_bytes(b"\0\5")
    (tmp_path / "dog" / "up").symlink_to(tmp_path)
    assert labelled(tmp_path) == {"cat/1.png": "cat", "cat/more/2.JPG": "cat", "dog/1.bmp": "dog"}
    assert [note for note in read_images(tmp_path).notes if "left out" in note] == [
        f"{tmp_path}: left out what is not a picture: dog/notes.txt"
    ]


@pytest.mark.parametrize(
    "expected",
    [
        {"grand_piano_image_0001.png": "grand_piano", "watch_image_0002.png": "watch"},
        {"all/ant_image_1.png": "ant", "all/bee_image_1.png": "bee"},
        {"ant/scan_image_1.png": "ant", "bee/scan_image_1.png": "bee"},
        {"archive/pets/cat/1.png": "cat", "archive/pets/dog/1.png": "dog"},
        {"car/1.png": "car", "train/1.png": "train"},
        {"cat/1.png": "cat"},
        {unicodedata.normalize("NFD", "é/1.png"): "é", "e/1.png": "e"},
    ],
)
def test_classes_come_from_folders_or_from_names(tmp_path, expected):
    save(tmp_path, *expected)
    assert (labelled(tmp_path), image_parts(tmp_path)) == (expected, set())


def test_a_loose_picture_leaves_the_folder_unlabelled_and_is_named(tmp_path):
    save(tmp_path, "cat/1.png", "dog/1.png", "holiday.png")
    images = read_images(tmp_path)
    assert (len(images), images.labels) == (3, None)
    assert images.why_unlabelled.startswith("holiday.png is neither")


def test_a_repeated_picture_is_kept_once_in_its_class(tmp_path):
    save(tmp_path, "cat/1.png", "cat/copy of 1.bmp", "dog/1.png")
    save(tmp_path, "cat/2.png", picture=GREY)
    images = read_images(tmp_path).without_copies()
    assert (images.files, images.labels.tolist()) == (["cat/1.png", "cat/2.png", "dog/1.png"], ["cat", "cat", "dog"])
    assert images.notes[-1].endswith("left out 1 repeated picture; cat/copy of 1.bmp is the same as cat/1.png")


def test_folders_named_as_parts(tmp_path):
    save(tmp_path / "set", "Training/a/1.png", "Training/b/1.png", "valid/a/2.png", "seg_test/3.png")
    assert image_parts(tmp_path) == {"train", "tune"}  # the test pictures have no labels to be scored by
    assert labelled(tmp_path, "tune") == {"a/2.png": "a"}
    assert read_images(tmp_path, "test").files == ["3.png"]


@pytest.mark.parametrize("suffix", [".png", ".bmp", ".tiff", ".ppm", ".webp"])
def test_lossless_formats_give_their_pixels(tmp_path, suffix):
    path = save(tmp_path, f"a{suffix}", lossless=True)
    assert holds_images(path)
    np.testing.assert_array_equal(read_images(path).pixels, [COLOUR.transpose(2, 0, 1)])


@pytest.mark.parametrize(
    ("name", "picture"),
    [
        ("a.png", Image.fromarray(GREY)),
        ("a.png", Image.fromarray(GREY).convert("RGB")),
        ("a.png", Image.fromarray(GREY).convert("RGBA")),
        ("a.png", Image.fromarray(GREY).convert("LA")),
        ("a.gif", Image.fromarray(GREY).convert("P")),
        ("a.tif", Image.fromarray(GREY).convert("CMYK")),
        ("a.png", GREY.astype(np.uint16) * 257),
        ("a.pgm", GREY.astype(np.uint16) * 257),
        ("a.tif", (GREY.astype(np.uint16) * 257).astype(">u2")),
    ],
)
def test_a_grey_picture_is_the_same_however_it_was_saved(tmp_path, name, picture):
    path = save(tmp_path, name, picture=picture)
    np.testing.assert_array_equal(read_images(path).pixels, [[GREY]])
    np.testing.assert_array_equal(read_images(path, shape=(3, 6, 10)).pixels, [[GREY] * 3])


def test_sixteen_bits_keep_their_fine_steps_beside_eight(tmp_path):
    save(tmp_path, "a.png", picture=GREY)
    save(tmp_path, "b.png", picture=GREY.astype(np.uint16))
    np.testing.assert_allclose(read_images(tmp_path).pixels[:, 0], [GREY, GREY / 257], rtol=1e-6)


def test_what_is_transparent_is_white(tmp_path):
    path = save(tmp_path, "a.png", picture=np.array([[[0, 0, 0, 0], [0, 0, 0, 255], [0, 0, 0, 51]]], np.uint8))
    assert read_images(path).pixels.ravel().tolist() == [255, 0, 204]


@pytest.mark.parametrize("suffix", [".png", ".tiff", ".jpg"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, 3)])
def test_a_picture_is_turned_as_its_exif_says(tmp_path, suffix, orientation, turns):
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = save(
        tmp_path,
        f"a{suffix}",
        picture=np.rot90(GREY, turns).copy(),
        exif=exif,
        **{"quality": 100} if suffix == ".jpg" else {},
    )
    np.testing.assert_allclose(read_images(path).pixels.astype(int), [[GREY]], atol=2 * (suffix == ".jpg"))


def test_pictures_of_any_size_take_the_median_size_shrunk(tmp_path):
    for i, size in enumerate([(1, 1), (400, 200), (900, 700)]):
        save(tmp_path, f"{i}.jpg", picture=Image.new("RGB", size, (200, 100, 50)))
    pixels = read_images(tmp_path).pixels
    assert (pixels.shape, read_images(tmp_path, longest_side=20).pixels.shape) == ((3, 3, 32, 64), (3, 3, 10, 20))
    assert abs(pixels.transpose(0, 2, 3, 1) - np.array([200, 100, 50])).max() <= 2


@pytest.mark.parametrize(("kept", "message"), [(0, "is not a JPEG"), (700, "is a broken picture")])
def test_a_broken_picture_is_named_in_one_line(tmp_path, kept, message):
    path = save(tmp_path, "b/2.jpg", "a/1.jpg", picture=np.tile(COLOUR, (9, 9, 1)))
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(DataError, match=rf"^\S+2\.jpg {message}.*$"):
        read_images(tmp_path)


@pytest.mark.parametrize("side", [13_000, 60_000])
def test_too_many_pixels_are_refused_from_the_header(tmp_path, side):
    content = save(tmp_path, "a.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    (tmp_path / "a.png").write_bytes(content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:])
    with pytest.raises(DataError, match="more than 150,000,000 pixels"):
        read_images(tmp_path)


def test_too_many_images_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MOST_BYTES", 100)
    np.savez_compressed(tmp_path / "a.npz", STACK)
    write_bars(tmp_path / "idx", "train", 5)
    for path in (save(tmp_path, "a.png"), tmp_path / "a.npz", tmp_path / "idx"):
        with pytest.raises(DataError, match="the limit is"):
            read_images(path)


@pytest.mark.parametrize(("inside", "suffix"), [(".", ""), (".", ".gz"), ("MNIST/raw", "")])
def test_each_part_of_an_idx_folder_is_read_with_its_labels(tmp_path, inside, suffix):
    parts = {"train": write_bars(tmp_path / inside, "train", 5, suffix=suffix)}
    assert image_parts(tmp_path) == {"train"}
    parts["test"] = write_bars(tmp_path / inside, "t10k", 3, suffix=suffix)
    assert image_parts(tmp_path) == {"train", "test"}
    for part, (pixels, labels) in parts.items():
        images = read_images(tmp_path, part)
        assert (images.pixels[:, 0].tolist(), images.labels.tolist()) == (pixels.tolist(), labels.tolist())


def test_idx_names_as_windows_unpacks_them(tmp_path):
    _, labels = write_bars(tmp_path, "train", 5)
    for path in list(tmp_path.iterdir()):
        path.rename(tmp_path / path.name.replace("-idx", ".idx"))
    assert read_images(tmp_path / "train-images.idx3-ubyte").labels.tolist() == labels.tolist()


@pytest.mark.parametrize(
    ("name", "array", "message"),
    [
        ("train-labels-idx1-ubyte", np.zeros(4, np.uint8), r"5 images.*\(4,\)"),
        ("train-images-idx3-ubyte", np.zeros(5, np.uint8), r"shape \(5,\)"),
        ("train-images-idx3-ubyte", np.full((5, 2, 2), np.nan), "NaN"),
        ("other-train-images-idx3-ubyte", np.zeros((5, 2, 2), np.uint8), "several train sets"),
    ],
)
def test_idx_files_that_do_not_belong_together_are_refused(tmp_path, name, array, message):
    write_bars(tmp_path, "train", 5)
    (tmp_path / name).write_bytes(idx_bytes(array))
    with pytest.raises(DataError, match=message):
        read_images(tmp_path)


def test_cifar_batches_are_joined_and_their_classes_named(tmp_path):
    records = RANDOM.integers(3, size=(3, 2, 3073), dtype=np.uint8)
    for name, batch in zip(["data_batch_1.bin", "data_batch_2.bin", "test_batch.bin"], records):
        batch.tofile(tmp_path / name)
    assert image_parts(tmp_path) == {"train", "test"}
    images = read_images(tmp_path)
    assert images.labels.tolist() == records[:2, :, 0].ravel().tolist()
    assert images.pixels[3, 2, 1].tolist() == records[1, 1, 1 + 2048 + 32 :][:32].tolist()  # blue's second row
    (tmp_path / "batches.meta.txt").write_bytes(b"\xef\xbb\xbfant\r\nbee\r\ncow\r\n\r\n")
    assert read_images(tmp_path, "test").labels.tolist() == [["ant", "bee", "cow"][i] for i in records[2, :, 0]]
    (tmp_path / "test_batch.bin").write_bytes(records[2].tobytes()[:-1])
    with pytest.raises(DataError, match="not a whole CIFAR-10 batch: it has 6,145 bytes"):
        read_images(tmp_path, "test")


def test_a_cifar_pickle_may_only_build_arrays(tmp_path):
    (tmp_path / "data_batch_1").write_bytes(pickle.dumps({"data": print}))
    with pytest.raises(DataError, match=r"asks for builtins\.print"):
        read_images(tmp_path)


def test_svhn_calls_zero_ten(tmp_path):
    io = pytest.importorskip("scipy.io", reason="MATLAB files need SciPy")
    for part in ("train", "test", "extra"):
        io.savemat(tmp_path / f"{part}_32x32.mat", {"X": STACK.transpose(2, 3, 1, 0), "y": [[1], [10], [9], [2], [10]]})
    images = read_images(tmp_path)
    assert (images.pixels.tolist(), images.labels.tolist()) == (STACK.tolist(), [1, 0, 9, 2, 0])
    assert image_parts(tmp_path) == {"train", "test"}
    for kept in (0, 100, 300):
        (tmp_path / "cut.mat").write_bytes((tmp_path / "test_32x32.mat").read_bytes()[:kept])
        with pytest.raises(DataError, match="not a whole MATLAB file"):
            read_images(tmp_path / "cut.mat")


@pytest.mark.parametrize(
    "arrays",
    [
        {"arr_0": STACK, "arr_1": LABELS},
        {"images": STACK.transpose(0, 2, 3, 1), "labels": LABELS[:, None], "ids": np.arange(5)},
        {"X": STACK.astype(np.int64), "Y": np.eye(3)[LABELS], "names": np.array(list("abc"))},
        {"x": STACK.astype(np.uint16) * 257, "y": LABELS.astype(float)},
        {"x_test": STACK[:2], "y_test": LABELS[:2], "x_train": STACK.astype(float), "y_train": LABELS},
    ],
)
def test_an_npz_file_is_the_same_however_it_is_laid_out(tmp_path, arrays):
    np.savez(tmp_path / "a.npz", **arrays)
    for path in (tmp_path, tmp_path / "a.npz"):
        images = read_images(path)
        assert (images.pixels.tolist(), images.labels.tolist()) == (STACK.tolist(), LABELS.tolist())
        assert image_parts(path) == ({"train", "test"} if "x_test" in arrays else set())


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": np.zeros((5, 784)), "y": LABELS}, r"needs one array.*x \(5, 784\)"),
        ({"x": STACK, "y": LABELS[:4]}, r"5 images, and y of shape \(4,\)"),
        ({"x": STACK, "y": np.ones((5, 3))}, "not one label for each"),
        ({"x": STACK, "y": LABELS.astype(object)}, "Python objects"),
    ],
)
def test_an_npz_file_that_is_not_labelled_images_is_refused(tmp_path, arrays, message):
    np.savez(tmp_path / "a.npz", **arrays)
    with pytest.raises(DataError, match=message):
        read_images(tmp_path / "a.npz")


def test_an_array_is_made_to_fit_a_model_as_a_picture_is(tmp_path):
    np.savez(tmp_path / "a.npz", COLOUR[None])
    array, picture = (read_images(path, shape=(1, 4, 5)) for path in (tmp_path / "a.npz", save(tmp_path, "a.png")))
    np.testing.assert_allclose(array.pixels.astype(int), picture.pixels, atol=1)
    assert "10 x 6 were resized to 5 x 4" in array.notes[0]


def test_a_folder_without_images_says_so(tmp_path):
    (tmp_path / "table.csv").write_text("a,b\n")
    with pytest.raises(DataError, match="for a table, name its file"):
        read_images(tmp_path)


def test_the_real_sets(data_folder):
    lab, cifar = data_folder / "shavlik-lab3", data_folder / "cifar10"
    assert (image_parts(lab), image_parts(cifar)) == ({"train", "tune", "test"}, {"train", "test"})
    assert np.unique_counts(read_images(lab, shape=(1, 8, 8)).labels).counts.tolist() == [127, 55, 114, 61, 51, 146]
    assert np.unique_counts(read_images(cifar, "test").labels).counts.tolist() == [500] * 10
