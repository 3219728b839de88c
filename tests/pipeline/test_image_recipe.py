import numpy as np
import pytest
from PIL import Image

from rushlight.data.digits import read_digits
from rushlight.data.errors import DataError
from rushlight.data.image_sources import read_images
from rushlight.data.images import Images
from rushlight.data.table import Table
from rushlight.pipeline import Predictor, train
from rushlight.pipeline.pixels import Pixels
from rushlight.pipeline.recipes import Problem, recipe_for
from rushlight.pipeline.recipes.likeness import Likeness
from rushlight.tensors import no_grad, tensor


def proposed(x, y, **chosen):
    labels = None if y.dtype.kind == "f" else list(map(str, np.unique(y)))
    problem = Problem(x.shape[1:], len(labels) if labels else 1, len(x), labels, None, (x, y))
    return recipe_for("cnn", problem, chosen), problem


def test_digits_face_one_way_until_half_of_them_are_mirrored():
    digits = read_digits()
    x, y = digits.pixels.copy(), digits.labels
    assert not Likeness(x, y).faces_both_ways()
    x[::2] = x[::2, :, :, ::-1]
    assert Likeness(x, y).faces_both_ways()
    x[y == 7] = digits.pixels[y == 7]  # one class is enough to rule flips out
    assert not Likeness(x, y).faces_both_ways()


def test_the_neighbours_accuracy_tells_real_labels_from_shuffled_ones():
    digits = read_digits()
    assert Likeness(digits.pixels, digits.labels).neighbour_accuracy() > 0.97
    assert Likeness(digits.pixels, np.random.default_rng(0).permutation(digits.labels)).neighbour_accuracy() < 0.15


@pytest.mark.parametrize(
    ("name", "network", "flips"),
    [("mnist", "lenet", False), ("cifar10", "whitened", True), ("shavlik-lab3", "whitened", True)],
)
def test_what_the_real_sets_get(data_folder, name, network, flips):
    images = read_images(data_folder / name)
    recipe, _ = proposed(images.pixels, np.unique_inverse(images.labels).inverse_indices)
    assert (recipe.network, recipe.flips) == (network, flips)


@pytest.mark.parametrize("shape", [(1, 4, 4), (3, 5, 64), (4, 21, 33), (2, 64, 43), (3, 130, 130)])
def test_any_shape_gets_a_network(shape):
    x = np.random.default_rng(0).integers(256, size=(3, *shape), dtype=np.uint8)
    recipe, problem = proposed(x, np.array([0, 1, 1]), hidden=[7], activation="tanh")
    network = recipe.build(problem)
    with no_grad():
        recipe.prepare(network, x)
        outputs = network(tensor(x)).numpy()
    assert outputs.shape == (3, 2)
    assert np.isfinite(outputs).all()


def test_long_runs_vary_the_images_more_and_a_regression_never_does():
    x, y = np.random.default_rng(0).random((40, 1, 8, 8), np.float32), np.arange(40) % 2
    short, long, regression = proposed(x, y, epochs=2)[0], proposed(x, y, epochs=50)[0], proposed(x, y / 2)[0]
    assert long.shift > short.shift > 0 == short.cutout < long.cutout
    assert (regression.flips, regression.shift, regression.zoom, regression.cutout) == (False, 0, 0, 0)
    with pytest.raises(DataError, match="at least 4 pixels"):
        proposed(x[..., :3], y)


def test_from_a_folder_of_pictures_to_an_answer_for_one_picture(tmp_path):
    random = np.random.default_rng(0)

    def draw(path, name, size=(8, 8)):
        pixels = random.integers(100, size=(8, 8, 3), dtype=np.uint8)
        (pixels if name == "none" else pixels.transpose(1, 0, 2))[random.integers(2, 6)] = 255
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).resize(size).save(path)

    for i in range(90):
        name = ["none", "upright"][i % 2]
        draw(tmp_path / "bars" / name / f"{i}.png", name)
    with pytest.warns(UserWarning, match="in colour at 8 x 8"):
        trained = train(tmp_path / "bars", model="cnn", epochs=14, out=tmp_path / "run")
    assert trained.summary["test"]["accuracy"] > 0.9
    assert "data:image/png" in (tmp_path / "run" / "report.html").read_text("utf-8")
    draw(tmp_path / "new" / "a.jpg", "upright", (300, 200))
    draw(tmp_path / "new" / "b.png", "none")
    predictor = Predictor.load(tmp_path / "run")
    assert predictor.predict(tmp_path / "new").tolist() == ["upright", "none"]
    assert predictor.predict(tmp_path / "new" / "a.jpg").tolist() == ["upright"]
    with pytest.raises(DataError, match=r"no labels: a\.jpg is neither"):
        predictor.evaluate(tmp_path / "new")


def test_pictures_are_put_on_the_scale_of_the_training_arrays():
    inputs = Pixels.from_state(*Pixels.learn(read_digits()).state())
    picture = Images("a.png", np.resize(np.uint8([0, 255]), (1, 1, 8, 8)), None, files=["a.png"])
    assert np.unique(inputs.encode(picture)).tolist() == [0, 16]
    assert inputs.identifiers(picture) == {"file": ["a.png"]}


@pytest.mark.parametrize(("white", "given"), [(1, 255), (255, 1)])
def test_an_array_on_another_scale_is_refused(white, given):
    ramp = np.linspace(0, 1, 32, dtype=np.float32).reshape(2, 1, 4, 4)
    with pytest.raises(DataError, match=f"run from 0 to {given}, and the model learnt from 0 to {white}"):
        Pixels.learn(Images("old", ramp * white, None)).encode(Images("new", ramp * given, None))


def test_a_table_with_a_column_for_each_pixel_will_do():
    inputs, columns = Pixels((1, 1, 2)), {"Label": ["x", "y"], "a": [0, 200], "b": [90, 7]}
    assert inputs.encode(Table.of(columns)).tolist() == [[[[0, 90]]], [[[200, 7]]]]
    assert inputs.answers(Table.of(columns))[1] == "Label"
    with pytest.raises(DataError, match="row 2: the pixel in column 'b' has no value"):
        inputs.encode(Table.of(columns | {"b": [90, None]}))


def test_a_negative_is_pointed_out():
    digits = read_digits()
    inputs = Pixels.learn(digits)
    pictures = Images("new", np.stack([digits.pixels[0] * 15, 255 - digits.pixels[0] * 8]), None, files=["a", "b"])
    inputs.encode(pictures)
    assert [note.partition(",")[0] for note in pictures.notes] == ["b is far lighter than any training image"]


def test_a_batch_of_one_works_and_one_too_large_for_memory_is_refused():
    x, y = np.zeros((9000, 1, 32, 32), np.uint8), np.arange(9000) % 2
    x[y == 0, :, :9], x[y == 1, :, 20:] = 255, 255
    recipe, problem = proposed(x, y, batch_size=[1])
    assert (recipe.network, recipe.build(problem)(tensor(x[:1])).shape) == ("lenet", (1, 2))
    recipe, problem = proposed(x, y, batch_size=["all"], epochs=30)
    with pytest.raises(DataError, match="--batch-size of at most 5,592"):
        recipe.build(problem)


def test_images_that_are_all_alike_are_refused():
    with pytest.raises(DataError, match="all alike"):
        Pixels.learn(Images("blank", np.zeros((20, 1, 4, 4), np.uint8), None))
