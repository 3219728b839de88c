import numpy as np
import pytest

from rushlight.data.errors import DataError
from rushlight.data.graphs import read_graph
from rushlight.data.options import TableOptions

PEOPLE = [("ann", "bob"), ("bob", "cy"), ("cy", "ann"), ("cy", "di")]
NUMBERED = [("10", "2"), ("2", "3"), ("3", "10")]


@pytest.fixture
def saved(tmp_path):
    def save(text, name="edges.txt"):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return save


def pairs(data):
    return [(data.names[a], data.names[b]) for a, b in data.edges.T]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("ann,bob\nbob,cy\ncy,ann\ncy,di\n", PEOPLE),
        ("ann bob\nbob cy\ncy ann\ncy di\n", PEOPLE),
        ("ann bob {}\nbob cy {}\ncy ann {}\ncy di {}\n", PEOPLE),
        ("Target;Source\nbob;ann\ncy;bob\nann; cy\ndi;cy\n", PEOPLE),
        (",from,to\n0,ann,bob\n1,bob,cy\n2,cy,ann\n3,cy,di\n", PEOPLE),
        ("10 2\n2 3\n3 10\n", NUMBERED),
        ("citing,cited\n10,2.0\n2,3.0\n3,10.0\n", NUMBERED),
        ("# Directed graph\n# Nodes: 3 Edges: 3\n# FromNodeId\tToNodeId\n10\t2\n2\t3\n3\t10\n", NUMBERED),
        ("% sym unweighted\n% 3 3 3\n10 2\n2 3\n3 10\n", NUMBERED),
        ("# a b\n10 2\n2 3\n3 10\n", NUMBERED),
        ("#ai,#ml\n#ml,#go\n#go,#ai\n", [("#ai", "#ml"), ("#ml", "#go"), ("#go", "#ai")]),
        ("0 1 2\n1 2 5\n2 0 1\n", [("0", "1"), ("1", "2"), ("2", "0")]),
        ("2001,2002\n5,6\n6,7\n", [("2001", "2002"), ("5", "6"), ("6", "7")]),
        ("from,to\nNA,ZA\nna,1.10\n1.1,007\n", [("NA", "ZA"), ("na", "1.10"), ("1.1", "007")]),
    ],
)
def test_no_edge_is_lost_or_invented(saved, text, expected):
    assert pairs(read_graph(saved(text))) == expected


def test_data_in_memory():
    assert pairs(read_graph(PEOPLE)) == pairs(read_graph(dict(zip("ab", zip(*PEOPLE))))) == PEOPLE
    data = read_graph(np.array([[0, 11], [2, 1], [10, 2]]))
    assert data.names == ["0", "1", "2", "10", "11"] and data.edges.tolist() == [[0, 2, 3], [4, 1, 2]]


def test_a_first_row_in_doubt_is_asked_about(saved):
    path = saved("eve,fay\nann,bob\nbob,cy\n")
    with pytest.raises(DataError, match="may be a header or an edge"):
        read_graph(path)
    assert len(pairs(read_graph(path, options=TableOptions(header=False)))) == 3
    assert len(pairs(read_graph(path, source="eve", target="fay"))) == 2
    assert len(pairs(read_graph(path, {"id": ["ann", "bob", "cy", "eve", "fay"]}))) == 3


def test_weights_are_used_when_named(saved):
    assert read_graph(saved("a;b;Weight\nx;y;0,5\ny;z;2\n")).weights.tolist() == [0.5, 2]
    path = saved("1 2 0.5\n2 3 2\n")
    assert read_graph(path).weights is None and "not used: '3'" in read_graph(path).notes[-1]
    assert read_graph(path, weight=3).weights.tolist() == [0.5, 2]


def test_the_table_of_nodes_decides_their_order_and_features(saved):
    nodes = saved("name,age,team,label\ndi,20,red,a\neve,30,blue,\nann,40,red,b\ncy,50,blue,a\nbob,60,red,b\n", "n.csv")
    data = read_graph(PEOPLE, nodes)
    assert data.names == ["di", "eve", "ann", "cy", "bob"] and pairs(data) == PEOPLE
    x = data.features(drop=["label"])
    assert x.shape == (5, 3) and x[:, 1:].tolist() == [[0, 1], [1, 0], [0, 1], [1, 0], [0, 1]]
    np.testing.assert_allclose(x[:, 0], np.arange(-2, 3) / 2**0.5, atol=1e-6)


@pytest.mark.parametrize(
    ("edges", "nodes", "message"),
    [
        ("from,to\na,b\nc,\nb,c\n", None, "line 3: column 'to' names no node"),
        ("from,to,weight\na,b,1\nb,c,-1\n", None, "line 3: column 'weight' has '-1'"),
        ("from,to,weight\na,b,\nb,c,1\n", None, "line 2: column 'weight' has no value"),
        ("from,to\na,b\nb,C\n", ["a", "b", "c"], "line 3: 'C' is not among the nodes .* is it 'c'"),
        ("from,to\na,b\n", ["a", "b", "a"], "row 3: the node 'a' is on row 1 too"),
        ("target,weight\na,1\nb,2\n", None, "'weight' holds weights, not nodes"),
        ("a\nb\nc\n", None, "has one column"),
        ("%%MatrixMarket matrix coordinate real general\n3 3 2\n1 2 1\n2 3 1\n", None, "Matrix Market"),
        ("%%MatrixMarket matrix coordinate pattern general\n3 3 2\n1 2\n2 3\n3 1\n", None, "Matrix Market"),
    ],
)
def test_faults_are_named(saved, edges, nodes, message):
    with pytest.raises(DataError, match=message):
        read_graph(saved(edges), nodes and {"id": nodes})


def test_a_long_file_numbers_its_nodes_alike_in_every_chunk(saved):
    edges = np.random.default_rng(0).integers(3000, size=(30_000, 2))
    data = read_graph(saved("".join(f"{a}\t{b}\n" for a, b in edges.tolist())))
    np.testing.assert_array_equal(np.array(data.names, int)[data.edges.T], edges)


def test_cora(data_folder):
    data = read_graph(data_folder / "cora/cora.cites", data_folder / "cora/cora.content.gz")
    x = data.features(drop=[-1])
    assert x.shape == (2708, 1433) and data.edges.shape == (2, 5429) and pairs(data)[0] == ("35", "1033")
    np.testing.assert_allclose(x.sum(1), 1, rtol=1e-5)
