"""A mistake, or something that Rushlight lacks, raises an error that says what is wrong."""

import pytest

import rushlight as rl

MISTAKES = [
    ("rl.fft", AttributeError, "Rushlight has no 'fft'"),
    ("x.stft", AttributeError, "no attribute 'stft'"),
    ("x.sum(initial=1)", TypeError, "initial"),
    ("rl.zeros(2, names=None)", TypeError, "names"),
    ("x.half()", TypeError, "no element type rushlight.float16"),
    ("x.to(rl.bfloat16)", TypeError, "no element type rushlight.bfloat16"),
    ("x.to('cuda:0')", RuntimeError, "'cuda:0' is not available"),
    ("x.cuda()", RuntimeError, "'cuda' is not available"),
    ("x.type('torch.cuda.FloatTensor')", RuntimeError, "'cuda' is not available"),
    ("rl.autocast('cpu')", NotImplementedError, "enabled=False"),
    ("x.scatter_reduce(0, i[None], x, 'prod')", NotImplementedError, "no reduce='prod'"),
    ("x.to_sparse().relu()", AttributeError, "to_dense"),
    ("x + rl.ones(4)", RuntimeError, r"add: the shapes \(2, 3\) and \(4,\)"),
    ("x @ x", RuntimeError, r"\(2, 3\) and \(2, 3\)"),
    ("x @ x.T.double()", RuntimeError, "float32 by float64"),
    ("x.view(4)", RuntimeError, "6 elements"),
    ("x.T.view(6)", RuntimeError, "use reshape"),
    ("x.sum(2)", IndexError, "dimension 2 is out of range"),
    ("x.size(2)", IndexError, "no dimension 2"),
    ("x.softmax()", TypeError, "needs a dim"),
    ("x[2]", IndexError, "index 2 is out of range"),
    ("x[0, 0, 0]", IndexError, "too many indices"),
    ("x[::-1]", ValueError, "flip"),
    ("x[x[0]]", IndexError, "integers or booleans"),
    ("x[i + 1].tolist()", IndexError, "index 2 is out of"),
    ("x[rl.tensor([5])].tolist()", IndexError, "index 5 is out of"),
    ("x[x[0] > 0]", IndexError, "mask of shape"),
    ("x.__setitem__(0, rl.ones(2))", RuntimeError, r"\(2,\).*\(3,\)"),
    ("x.__setitem__([7], 1) or x.tolist()", IndexError, "index 7 is out of"),
    ("x.index_select(0, -i).tolist()", IndexError, "index -1 is out of range"),
    ("x.index_add(0, i, x.T)", RuntimeError, r"source \(2, 3\)"),
    ("x.gather(1, i)", RuntimeError, "does not fit"),
    ("x.scatter(1, i[None], x.double())", RuntimeError, "float64 into float32"),
    ("x.topk(4)", RuntimeError, "k is 4"),
    ("x.split(0)", RuntimeError, "must be positive"),
    ("x.repeat(2)", RuntimeError, "for each dimension"),
    ("x[0].expand(2, 3).add_(1)", RuntimeError, "clone"),
    ("x[0].add_(x)", RuntimeError, "cannot replace"),
    ("i.add_(0.5)", RuntimeError, "cannot be stored as int64"),
    ("i.mean()", RuntimeError, "floating point"),
    ("bool(x)", RuntimeError, r"any\(\) or all\(\)"),
    ("x.requires_grad_().numpy()", RuntimeError, "detach"),
    ("x.requires_grad_().__setitem__(0, 1)", RuntimeError, "leaf"),
    ("rl.cat([x, x.T])", RuntimeError, "may differ only in dimension 0"),
    ("rl.cat(x)", TypeError, "list or tuple"),
    ("rl.einsum('ij,jk', x, x)", RuntimeError, "'j' has the sizes 3 and 2"),
    ("rl.einsum('i->i', x)", RuntimeError, "does not fit"),
    ("rl.tensor(['a'])", TypeError, "holds numbers"),
    ("rl.randint(3, 3, (1,))", RuntimeError, "no whole number"),
    ("rl.linalg.inv(x)", RuntimeError, "square"),
    ("rl.linalg.inv(rl.ones(2, 2))", rl.linalg.LinAlgError, "Singular"),
    ("rl.linalg.cholesky(-rl.eye(2))", rl.linalg.LinAlgError, "positive definite"),
    ("rl.sparse_coo_tensor([[0], [5]], [1.0], (2, 2))", IndexError, "do not fit"),
]


@pytest.mark.parametrize(("expression", "error", "message"), MISTAKES, ids=[row[0] for row in MISTAKES])
def test_mistake(expression, error, message):
    with pytest.raises(error, match=message):
        eval(expression, {"rl": rl, "x": rl.tensor([[1.0, 2, 3], [4, 5, 6]]), "i": rl.tensor([0, 1])})
