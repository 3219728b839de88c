"""Transforms against Pillow and torchvision, and whole batches against single images."""

import numpy as np
import pytest
from PIL import Image, ImageEnhance, ImageOps

import rushlight
from rushlight.vision import transforms as T
from rushlight.vision import utils
from rushlight.vision.pixels.images import Images
from rushlight.vision.transforms import functional as F
from rushlight.vision.transforms import v2
from rushlight.vision.transforms.compose import run_batched

PIXELS = np.random.default_rng(0).integers(256, size=(6, 3, 18, 23), dtype=np.uint8)
BATCH = Images(PIXELS, "RGB")
PICTURE = Image.fromarray(PIXELS[0].transpose(1, 2, 0))


def array(image):
    return np.array(image.tolist() if hasattr(image, "tolist") else image).astype(float)


def assert_alike(ours, theirs, atol, outliers=0.0):
    """`outliers` is the share of pixels that may fall on the other side of a boundary."""
    assert getattr(ours, "mode", None) == theirs.mode if isinstance(theirs, Image.Image) else ours.shape == theirs.shape
    assert array(ours).shape == array(theirs).shape
    assert (abs(array(ours) - array(theirs)) > atol).mean() <= outliers


@pytest.mark.parametrize("mode", ["RGB", "L", "RGBA", "P", "1", "F", "I"])
def test_geometry_agrees_with_pillow_in_every_mode(mode):
    picture = PICTURE.convert(mode)
    for ours, theirs in [
        (F.hflip(picture), ImageOps.mirror(picture)),
        (F.vflip(picture), ImageOps.flip(picture)),
        (F.crop(picture, -2, 20, 9, 7), picture.crop((20, -2, 27, 7))),
        (F.resize(picture, (9, 31)), picture.resize((31, 9), Image.Resampling.BILINEAR)),
    ]:
        assert_alike(ours, theirs, 0)
        assert ours.getpalette() == theirs.getpalette()
    assert_alike(F.rotate(picture, 25), picture.rotate(25), 0, 0.01)


def test_colour_agrees_with_pillow():
    assert_alike(F.rgb_to_grayscale(PICTURE), PICTURE.convert("L"), 0, 0.01)
    pytest.importorskip("PIL", minversion="13", reason="earlier versions truncate a blend")
    assert_alike(F.adjust_brightness(PICTURE, 1.3), ImageEnhance.Brightness(PICTURE).enhance(1.3), 0, 0.01)
    assert_alike(F.adjust_contrast(PICTURE, 0.6), ImageEnhance.Contrast(PICTURE).enhance(0.6), 0, 0.01)
    assert_alike(F.adjust_saturation(PICTURE, 1.7), ImageEnhance.Color(PICTURE).enhance(1.7), 0, 0.01)


# Each has the same result at every draw. Then the tolerance in grey levels, and the share of outliers.
FIXED = {
    "resize": (lambda t: t.Resize(11), 0.01, 0),
    "resize capped": (lambda t: t.Resize(30, t.InterpolationMode.BICUBIC, max_size=35), 0.01, 0),
    "resize nearest": (lambda t: t.Resize((7, 40), t.InterpolationMode.NEAREST), 0, 0),
    "centre": (lambda t: t.CenterCrop((11, 8)), 0, 0),
    "centre larger": (lambda t: t.CenterCrop((21, 20)), 0, 0),
    "pad": (lambda t: t.Pad((1, 2, 3, 0), fill=1), 0, 0),
    "pad reflect": (lambda t: t.Pad((3, -2), padding_mode="reflect"), 0, 0),
    "crop": (lambda t: t.RandomCrop((22, 27), padding=2, padding_mode="edge"), 0, 0),
    "resized crop fallback": (lambda t: t.RandomResizedCrop(9, scale=(2, 2), ratio=(0.9, 0.95)), 0.01, 0),
    "flips": (lambda t: t.RandomApply([t.RandomHorizontalFlip(1), t.RandomVerticalFlip(1)], 1), 0, 0),
    "turn": (lambda t: t.RandomRotation((33, 33), center=(5, 7), fill=1), 0.01, 0.01),
    "affine": (lambda t: t.RandomAffine((20, 20), scale=(1.2, 1.2), shear=(10, 10, -15, -15)), 0, 0.01),
    "affine smooth": (
        lambda t: t.RandomAffine((9, 9), scale=(1.5, 1.5), interpolation=t.InterpolationMode.BILINEAR),
        1,
        0,
    ),
    "grey": (lambda t: t.Grayscale(), 1, 0),
    "random grey": (lambda t: t.RandomGrayscale(1), 1, 0),
    "brightness": (lambda t: t.ColorJitter(brightness=(1.4, 1.4)), 1, 0),
    "contrast": (lambda t: t.ColorJitter(contrast=(0.5, 0.5)), 1, 0),
    "saturation": (lambda t: t.ColorJitter(saturation=(1.5, 1.5)), 1, 0),
    "hue": (lambda t: t.ColorJitter(hue=(-0.2, -0.2)), 0.01, 0),
    "blur": (lambda t: t.GaussianBlur((3, 5), 1.2), 1, 0),
}


@pytest.mark.parametrize("name", FIXED)
def test_transforms_agree_with_torchvision(name):
    theirs = pytest.importorskip("torchvision").transforms
    make, levels, outliers = FIXED[name]
    assert_alike(make(T)(F.to_tensor(PICTURE)), make(theirs)(theirs.ToTensor()(PICTURE)), levels / 255 + 1e-6, outliers)
    # PIL holds a hue in one byte, where one step moves a channel by up to six levels.
    assert_alike(make(T)(PICTURE), make(theirs)(PICTURE), 12 if name == "hue" else levels, outliers)


def test_a_shift_agrees_with_torchvision():
    theirs = pytest.importorskip("torchvision").transforms.functional
    assert_alike(F.affine(PICTURE, 10, (3, -2), 0.9, 5), theirs.affine(PICTURE, 10, (3, -2), 0.9, 5), 0, 0.01)


@pytest.mark.parametrize("name", FIXED)
def test_a_batch_gets_what_each_image_would(name):
    steps = [FIXED[name][0](T), T.ToTensor(), T.Normalize([0.5], [0.25])]
    singles = []
    for i in range(len(PIXELS)):
        image = BATCH.sample(i)
        for step in steps:
            image = step(image)
        singles.append(image.tolist())
    np.testing.assert_allclose(run_batched(BATCH, steps).pixels, singles, atol=1e-6)


def test_conversions_scale_and_reorder():
    expected = (PIXELS[0] / 255 - np.reshape([0.1, 0.2, 0.3], (3, 1, 1))) / 0.5
    normalise = T.Normalize((0.1, 0.2, 0.3), rushlight.full((3,), 0.5))
    for first in ([T.ToTensor()], [v2.ToImage(), v2.ToDtype(rushlight.float32, scale=True)]):
        for image in (PICTURE, np.array(PICTURE)):
            out = v2.Compose([*first, normalise])(image)
            assert out.dtype is rushlight.float32
            np.testing.assert_allclose(out.numpy(), expected, atol=1e-6)
    assert_alike(T.ToPILImage()(T.PILToTensor()(PICTURE)), PICTURE, 0)


def test_each_image_of_a_batch_has_its_own_draw():
    same = Images(np.arange(9, dtype=np.uint8).reshape(1, 1, 3, 3).repeat(8000, 0), "L")
    out = run_batched(same, [T.RandomCrop(2), T.RandomHorizontalFlip(0.25)]).pixels[:, 0, 0]
    rows, counts = np.unique(out, axis=0, return_counts=True)
    found = dict(zip(map(tuple, rows.tolist()), counts / len(out)))
    expected = {(i, i + 1): 3 / 16 for i in (0, 1, 3, 4)} | {(i + 1, i): 1 / 16 for i in (0, 1, 3, 4)}
    assert found == pytest.approx(expected, abs=0.03)


RANDOM = {
    "resized crop": lambda t: t.RandomResizedCrop(12, scale=(0.3, 1)),
    "padded crop": lambda t: t.RandomCrop((20, 9), pad_if_needed=True),
    "affine": lambda t: t.RandomAffine(30, (0.3, 0.1), (0.7, 1.1), 10),
    "jitter": lambda t: t.ColorJitter(0.5, 0.5, 0.5, 0.2),
    "erasing": lambda t: t.RandomErasing(0.7, ratio=(1, 4), value=1),
}


@pytest.mark.parametrize("name", RANDOM)
def test_random_transforms_have_torchvisions_mean(name):
    theirs, count = pytest.importorskip("torchvision").transforms, 400
    image = theirs.ToTensor()(PICTURE.resize((3, 2)).resize(PICTURE.size))
    transform = RANDOM[name](theirs)
    expected = np.array([transform(image).numpy() for _ in range(count)])
    found = run_batched(Images(image.numpy()[None].repeat(count, 0), None), [RANDOM[name](T)]).pixels
    error = np.sqrt((found.var(0) + expected.var(0)) / count)
    assert (abs(found.mean(0) - expected.mean(0)) <= 6 * error + 1e-3).all()
    assert found.std(0).mean() == pytest.approx(expected.std(0).mean(), rel=0.25)


def test_a_tensor_of_images_shares_one_draw_and_the_seed_fixes_it():
    images = rushlight.tensor(PIXELS[:1].repeat(5, 0))
    rushlight.manual_seed(1)
    first = T.RandomCrop(4)(images)
    assert first.shape == (5, 3, 4, 4)
    assert (first == first[0]).all()
    rushlight.manual_seed(1)
    assert (T.RandomCrop(4)(images) == first).all()


def test_a_subclass_and_a_function_take_their_turn():
    class Inverted(T.CenterCrop):
        def forward(self, img):
            return ImageOps.invert(super().forward(img))

    out = T.Compose([Inverted((18, 21)), T.PILToTensor(), T.Lambda(lambda x: x[:1]), T.RandomVerticalFlip(1)])(PICTURE)
    assert out.tolist() == (255 - PIXELS[0, :1, ::-1, 1:-1]).tolist()


def test_only_inplace_changes_the_input():
    x = rushlight.ones(1, 1, 1)
    assert T.Compose([T.Normalize([0], [0.5])])(x).item() == 2
    assert x.item() == 1
    T.Compose([T.Normalize([0], [0.5], inplace=True)])(x)
    assert x.item() == 2


def test_resize_and_normalize_pass_gradients():
    x = rushlight.rand(2, 1, 8, 6, requires_grad=True)
    pipeline = T.Compose([T.Resize((4, 3)), T.Normalize([0], [0.5])])
    out = pipeline(x)
    np.testing.assert_allclose(out.tolist(), pipeline(x.detach()).tolist(), atol=1e-6)
    out.sum().backward()
    assert (x.grad * x).sum().item() == pytest.approx(out.sum().item(), rel=1e-5)  # as for any linear function


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"nrow": 4, "padding": 1, "pad_value": 0.5},
        {"normalize": True, "scale_each": True},
        {"normalize": True, "value_range": (0, 0.5)},
    ],
)
@pytest.mark.parametrize("pixels", [PIXELS, PIXELS[:, :1], PIXELS[0, 0]], ids=["colour", "grey", "one"])
def test_saved_grids_agree_with_torchvision(pixels, options, tmp_path):
    torchvision, torch = pytest.importorskip("torchvision"), pytest.importorskip("torch")
    values = pixels.astype(np.float32) / 200 - 0.1
    utils.save_image(rushlight.tensor(values), tmp_path / "ours.png", **options)
    torchvision.utils.save_image(torch.tensor(values), tmp_path / "theirs.png", **options)
    with Image.open(tmp_path / "ours.png") as ours, Image.open(tmp_path / "theirs.png") as theirs:
        assert_alike(ours, theirs, 0, 0.01)


def test_a_grid_fills_rows_first():
    grid = utils.make_grid(rushlight.tensor([1.0, 2, 3]).reshape(3, 1, 1, 1), nrow=2, padding=1)
    assert grid.tolist() == [[[0] * 5, [0, 1, 0, 2, 0], [0] * 5, [0, 3, 0, 0, 0], [0] * 5]] * 3


@pytest.mark.parametrize(
    ("run", "error", "message"),
    [
        (lambda: T.Normalize([0], [1])(PICTURE), TypeError, "ToTensor"),
        (lambda: T.Normalize([0, 0], [1, 1])(F.to_tensor(PICTURE)), ValueError, "3 channels"),
        (lambda: T.ToTensor()(F.to_tensor(PICTURE)), TypeError, "tensor already"),
        (lambda: T.RandomCrop(20)(PICTURE), ValueError, "pad_if_needed"),
        (lambda: T.CenterCrop(2)(np.array(PICTURE)), TypeError, "not an array"),
        (lambda: T.CenterCrop(2)(rushlight.ones(1, 4, 4, requires_grad=True)), NotImplementedError, "gradients"),
        (lambda: T.Resize(4, antialias=False)(F.to_tensor(PICTURE)), NotImplementedError, "interpolate"),
        (lambda: T.RandomRotation(5, expand=True), NotImplementedError, "expand"),
        (lambda: T.ColorJitter(hue=0.7), ValueError, "hue"),
        (lambda: T.AutoAugment, AttributeError, "no transform 'AutoAugment'"),
    ],
)
def test_mistakes_are_named(run, error, message):
    with pytest.raises(error, match=message):
        run()
