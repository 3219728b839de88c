"""The events that the writer leaves, read back as TFRecords."""

import struct

import pytest

import rushlight


def test_tensors_reach_the_log(tmp_path):
    event_pb2 = pytest.importorskip("tensorboardX.proto.event_pb2")
    from rushlight.utils.tensorboard import SummaryWriter

    weights = rushlight.arange(4.0, requires_grad=True)
    with SummaryWriter(log_dir=tmp_path) as writer:
        writer.add_scalar("loss", weights.sum(), 7)
        writer.add_histogram("weights", values=weights, global_step=7)
        writer.add_image("picture", rushlight.rand(3, 5, 6), 7)
    data, values = next(tmp_path.iterdir()).read_bytes(), {}
    while data:
        (length,) = struct.unpack_from("<Q", data)
        values |= {value.tag: value for value in event_pb2.Event.FromString(data[12 : 12 + length]).summary.value}
        data = data[16 + length :]
    assert (values["loss"].simple_value, values["weights"].histo.max, values["picture"].image.width) == (6, 3, 6)
