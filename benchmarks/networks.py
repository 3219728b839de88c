"""The models of the widened rows. Each takes the library, so PyTorch and Rushlight run the same lines."""

from itertools import pairwise


def _normalised(nn, inputs, outputs, size, stride=1, groups=1):
    return [nn.Conv2d(inputs, outputs, size, stride, size // 2, groups=groups, bias=False), nn.BatchNorm2d(outputs)]


def _pooled_head(nn, channels):
    return [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 10)]


def plain_convnet(lib, channels, size=3, stride=1):
    nn, layers = lib.nn, []
    for inputs, outputs in pairwise(channels):
        layers += [nn.Conv2d(inputs, outputs, size, stride, size // 2), nn.ReLU()]
    return nn.Sequential(*layers, *_pooled_head(nn, channels[-1]))


def separable_convnet(lib):
    """The depthwise and pointwise pairs of MobileNet (Howard et al., 2017)."""
    nn = lib.nn
    layers = [*_normalised(nn, 3, 32, 3), nn.ReLU()]
    for inputs, outputs, stride in (32, 64, 2), (64, 64, 1), (64, 128, 2):
        layers += [*_normalised(nn, inputs, inputs, 3, stride, groups=inputs), nn.ReLU()]
        layers += [*_normalised(nn, inputs, outputs, 1), nn.ReLU()]
    return nn.Sequential(*layers, *_pooled_head(nn, 128))


def resnet18(lib):
    """He et al. (2016), with the 3x3 stem that is usual for 32x32 images."""
    nn = lib.nn

    class Block(nn.Module):
        def __init__(self, inputs, outputs):
            super().__init__()
            stride = outputs // inputs
            first, second = _normalised(nn, inputs, outputs, 3, stride), _normalised(nn, outputs, outputs, 3)
            self.branch = nn.Sequential(*first, nn.ReLU(inplace=True), *second)
            self.shortcut = nn.Sequential(*(_normalised(nn, inputs, outputs, 1, stride) if stride > 1 else []))

        def forward(self, x):
            out = self.branch(x)
            out += self.shortcut(x)
            return out.relu()

    blocks = [Block(*pair) for pair in pairwise((64, 64, 64, 128, 128, 256, 256, 512, 512))]
    return nn.Sequential(*_normalised(nn, 3, 64, 3), nn.ReLU(inplace=True), *blocks, *_pooled_head(nn, 512))


def dcgan(lib):
    """The generator and the discriminator of Radford et al. (2016), for 32x32 images."""
    nn = lib.nn
    generator = [nn.ConvTranspose2d(100, 128, 4, bias=False)]
    for inputs, outputs in pairwise((128, 64, 32, 3)):
        generator += [nn.BatchNorm2d(inputs), nn.ReLU(), nn.ConvTranspose2d(inputs, outputs, 4, 2, 1, bias=False)]
    discriminator = [nn.Conv2d(3, 32, 4, 2, 1, bias=False), nn.LeakyReLU(0.2)]
    for inputs, outputs in pairwise((32, 64, 128)):
        discriminator += [nn.Conv2d(inputs, outputs, 4, 2, 1, bias=False), nn.BatchNorm2d(outputs), nn.LeakyReLU(0.2)]
    discriminator += [nn.Conv2d(128, 1, 4, bias=False), nn.Flatten()]
    return nn.ModuleList([nn.Sequential(*generator, nn.Tanh()), nn.Sequential(*discriminator)])


def critic(lib):
    nn = lib.nn
    hidden = [nn.Linear(784, 256), nn.LeakyReLU(0.2), nn.Linear(256, 256), nn.Tanh()]
    return nn.Sequential(*hidden, nn.Linear(256, 1, bias=False))


def tagger(lib, kind, symbols, width, hidden):
    """Predicts a symbol at each step of a batch-first sequence. A cell is stepped by a Python loop."""
    nn = lib.nn

    class Tagger(nn.Module):
        def __init__(self):
            super().__init__()
            self.embed, self.head = nn.Embedding(symbols, width), nn.Linear(hidden, symbols)
            self.core = nn.LSTMCell(width, hidden) if kind == "LSTMCell" else getattr(nn, kind)(width, hidden)

        def forward(self, x):
            steps = self.embed(x.t())
            if kind != "LSTMCell":
                return self.head(self.core(steps)[0].transpose(0, 1))
            state, outputs = None, []
            for row in steps:
                state = self.core(row, state)
                outputs.append(state[0])
            return self.head(lib.stack(outputs, 1))

    return Tagger()
