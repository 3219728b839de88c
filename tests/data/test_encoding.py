import json

import numpy as np
import pytest
import safetensors.numpy

from rushlight.data.encoding import Encoder
from rushlight.data.errors import DataError
from rushlight.data.ngrams import NGrams
from rushlight.data.table import Table
from rushlight.data.whitening import Whitening


def orders(rows=200, seed=0):
    random = np.random.default_rng(seed)
    size = random.normal(10, 2, rows)
    return {
        "order id": [f"A{i}" for i in range(rows)],
        "size": np.where(random.random(rows) < 0.1, np.nan, size),
        "price": 100 * size + random.normal(0, 50, rows),
        "day": np.datetime64("2020-01-01") + random.integers(700, size=rows),
        "town": random.choice(["York", "Bath", "Hull", ""], rows),
        "note": [" ".join(random.choice(["late", "fast", "broken", "gift", "poor"], 6)) for _ in range(rows)],
        "shop": ["ours"] * rows,
        "y": random.integers(2, size=rows),
    }


@pytest.fixture(scope="module")
def encoder():
    return Encoder.fit(Table.of(orders()), "y")


def encode(encoder, columns):
    return encoder.matrix(encoder.transform(columns if isinstance(columns, Table) else Table.of(columns)))


def test_each_column_becomes_what_its_name_says(encoder):
    new, old = orders(50, seed=1), orders()
    x = dict(zip(encoder.matrix_names, encode(encoder, new).T))

    def standardised(values, by):
        return np.nan_to_num((values - np.nanmean(by)) / np.nanstd(by))

    weekdays = [np.array([day.weekday() for day in data["day"].tolist()]) for data in (new, old)]
    np.testing.assert_allclose(x["size"], standardised(new["size"], by=old["size"]), atol=1e-6)
    np.testing.assert_allclose(x["day: weekday"], standardised(*weekdays), atol=1e-6)
    np.testing.assert_array_equal(x["size is missing"], np.isnan(new["size"]))
    np.testing.assert_array_equal([x["town=York"], x["town=(missing)"]], [new["town"] == "York", new["town"] == ""])
    assert encoder.inputs == ["size", "price", "day", "town", "note"]
    assert encoder.spans["day"] == {"numbers": [2, 3, 4, 5], "flags": [], "codes": [], "words": []}
    assert encoder.describe()[-1] == "unused: 'shop' (it is the same in every row)"


def test_columns_are_matched_by_name_and_a_row_does_not_depend_on_the_others(encoder):
    expected = encode(encoder, orders())
    shuffled = {
        name.upper().replace(" ", "_"): x for name, x in reversed(orders().items()) if name not in ("y", "shop")
    }
    table = Table.of(shuffled | {"extra": range(200)})
    np.testing.assert_array_equal(encode(encoder, table), expected)
    np.testing.assert_array_equal(encode(encoder, {name: x[7:8] for name, x in shuffled.items()}), expected[7:8])
    assert (encoder.target_in(table), encoder.identifiers(table)["order id"][7]) == (None, "A7")


def test_without_a_header_they_are_matched_by_position(read):
    encoder = Encoder.fit(read("y,a,b\nno,1,x\nyes,3,z\n"), 1)
    for content in ("3,z\n", "yes,3,z\n"):
        assert encode(encoder, read(content, expected=("y", "a", "b"))).tolist() == [[1, 0, 1]]
    with pytest.raises(DataError, match="it needs 2, or 3 with the target"):
        encoder.transform(read("1,2,3,4\n"))


def test_new_rows_may_lack_values_and_have_new_ones(encoder):
    table = Table.of({"size": [""], "price": ["?"], "day": [None], "town": ["Ely"], "note": [""]})
    assert dict(filter(lambda pair: pair[1], zip(encoder.matrix_names, encode(encoder, table)[0]))) == {
        "size is missing": 1
    }
    assert "'Ely', which training never saw" in table.notes[0]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"price": None}, "lacks the column 'price'"),
        ({"price": ["dear"] * 200}, "row 1: column 'price' has 'dear', which is not a number"),
        ({"price": ["5k"] * 200}, "'5k', which is not a plain number"),
        ({"day": ["soon"] * 200}, "which is not a date"),
    ],
)
def test_a_missing_or_wrong_column_is_named(encoder, change, message):
    with pytest.raises(DataError, match=message):
        encode(encoder, {name: x for name, x in (orders() | change).items() if x is not None})


def test_a_stray_word_among_numbers_is_missing_and_named():
    table = Table.of({"x": [3, 1, "lots", 4, 9, 2, 6]})
    encoder = Encoder.fit(table, None)
    assert encoder.transform(table).flags[:, 0].tolist() == [0, 0, 1, 0, 0, 0, 0]
    assert table.notes == ["the data, row 3: column 'x' has 'lots', read as missing for not being a number"]
    assert encoder.transform(Table.of({"x": ["lots"]})).flags.tolist() == [[1]]


def test_one_new_date_is_read_in_the_training_files_order():
    encoder = Encoder.fit(Table.of({"day": ["01/02/2020", "03/25/2020"]}), None)
    np.testing.assert_array_equal(encode(encoder, {"day": ["05/06/2020"]}), encode(encoder, {"day": ["2020-05-06"]}))


def test_an_aligned_sequence_is_a_category_for_each_position():
    encoder = Encoder.fit(Table.of({"dna": ["acg", "tcc", "NA"], "x": ["u", "v", "u"]}), None, types={1: "sequence"})
    encoder = Encoder.from_state(*encoder.state())
    rows = encode(encoder, {"DNA": ["TCG", ""], "x": ["v", "u"]})
    assert np.array(encoder.matrix_names)[rows[0] > 0].tolist() == ["dna[1]=t", "dna[2]=c", "dna[3]=g", "x=v"]
    assert (rows[1].sum(), encoder.spans["dna"]["codes"]) == (4, [0, 1, 2])
    with pytest.raises(DataError, match="row 1: column 'dna' has 'ac', which is not a sequence of 3 letters"):
        encode(encoder, {"dna": ["ac"], "x": ["u"]})


def test_kinds_can_be_overridden_and_columns_dropped():
    table = Table.of(orders())
    encoder = Encoder.fit(table, "town", drop=["note", 4], types={"y": "category", "price": "identifier"})
    assert (encoder.inputs, list(encoder.identifiers(table))) == (["size", "y"], ["order id", "price"])
    assert encoder.matrix_names[-2:] == ["y=0", "y=1"]
    assert encoder.complete(table).tolist() == np.isfinite(orders()["size"]).tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"drop": ["y"]}, "is the target"),
        ({"drop": ["colour"]}, "no column 'colour'"),
        ({"drop": ["size", "price", "day", "town", "note"]}, "no column to learn from"),
        ({"types": {"size": "float"}}, "one of number, category"),
        ({"types": {"town": "number"}}, "which is not a number"),
        ({"impute": "median"}, "--impute is"),
        ({"whiten": "ica"}, "--whiten is"),
    ],
)
def test_a_wrong_setting_is_named(options, message):
    with pytest.raises(DataError, match=message):
        Encoder.fit(Table.of(orders()), "y", **options)


@pytest.mark.parametrize("options", [{}, {"impute": "em", "whiten": "pca"}, {"standardise": False}])
def test_an_encoder_survives_json_and_safetensors(options):
    encoder = Encoder.fit(Table.of(orders()), "y", **options)
    description, arrays = encoder.state()
    stored = (
        json.loads(json.dumps(description, allow_nan=False)),
        safetensors.numpy.load(safetensors.numpy.save(arrays)),
    )
    np.testing.assert_array_equal(encode(Encoder.from_state(*stored), orders(seed=1)), encode(encoder, orders(seed=1)))


def test_nothing_is_learnt_from_rows_that_are_left_out():
    options = {"impute": "em", "whiten": "zca"}
    part = Encoder.fit(Table.of(orders()).take(slice(120)), "y", **options)
    alone = Encoder.fit(Table.of({name: x[:120] for name, x in orders().items()}), "y", **options)
    np.testing.assert_array_equal(encode(part, orders()), encode(alone, orders()))


@pytest.mark.parametrize("method", ["pca", "zca"])
def test_whitened_data_has_the_identity_as_its_covariance(method):
    table = Table.of(orders())
    x = Encoder.fit(table, "y", whiten=method).transform(table).numbers
    np.testing.assert_allclose(np.cov(x.T, bias=True), np.eye(6), atol=1e-5)


def test_whitening_agrees_with_scikit_learn_and_scipy():
    decomposition, linalg = pytest.importorskip("sklearn.decomposition"), pytest.importorskip("scipy.linalg")
    random = np.random.default_rng(0)
    x = random.normal(size=(100, 4)) @ random.normal(size=(4, 4)) + 5
    expected = decomposition.PCA(3, whiten=True).fit_transform(x) * np.sqrt(100 / 99)
    np.testing.assert_allclose(Whitening.fit(x, "pca", components=3)(x), expected, atol=1e-8)
    np.testing.assert_allclose(
        Whitening.fit(x, "zca").matrix, linalg.inv(linalg.sqrtm(np.cov(x.T, bias=True))), atol=1e-8
    )
    assert Whitening.fit(np.c_[x, x[:, 0] - x[:, 1]], "pca").matrix.shape == (5, 4)


def test_em_beats_the_mean_and_the_mode_on_hidden_values():
    random = np.random.default_rng(0)
    kind = random.integers(3, size=600)
    truth = 3 * random.normal(size=(3, 4))[kind] + random.normal(size=(600, 4))
    hidden = random.random((600, 5)) < 0.2
    columns = {f"x{j}": np.where(hidden[:, j], np.nan, truth[:, j]) for j in range(4)}
    table = Table.of(columns | {"kind": np.where(hidden[:, 4], "", np.array(list("abc"))[kind])})
    training, test = table.take(slice(400)), table.take(slice(400, None))
    mean, em = (Encoder.fit(training, None, impute=how, standardise=False).transform(test) for how in ("mean", "em"))
    errors = [np.sqrt(np.mean((x.numbers - truth[400:])[hidden[400:, :4]] ** 2)) for x in (mean, em)]
    assert errors[1] < 0.7 * errors[0]
    assert np.mean((em.codes[:, 0] - 1 == kind[400:])[hidden[400:, 4]]) > 0.9
    np.testing.assert_array_equal(em.flags, hidden[400:])
    np.testing.assert_allclose(em.numbers[~hidden[400:, :4]], truth[400:][~hidden[400:, :4]], atol=1e-5)


def test_hashed_words_agree_with_scikit_learns_tf_idf():
    text, random = pytest.importorskip("sklearn.feature_extraction.text"), np.random.default_rng(0)
    words = ["Año", "año", "the", "cat", "act", "42", "東京", "on,", "mat.", "a\n"]
    texts = [" ".join(random.choice(words, 14)) for _ in range(40)] + [""]
    tf_idf = text.TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+", min_df=2, sublinear_tf=True)
    expected, found = tf_idf.fit_transform(texts).toarray(), NGrams.fit(texts, 1000)(texts)
    assert found.shape == expected.shape
    np.testing.assert_allclose(found @ found.T, expected @ expected.T, atol=1e-6)  # the columns are in another order


def test_a_texts_n_grams_do_not_depend_on_its_neighbours():
    texts = ["acgtac", "cgta", "", "tacg", "acgt", "a"]
    ngrams = NGrams.fit(texts, 100)
    np.testing.assert_array_equal(ngrams(texts), np.vstack([ngrams([text]) for text in texts]))
    assert ngrams(["ttacgg"]).any()
