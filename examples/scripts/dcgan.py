"""A deep convolutional GAN on MNIST (Radford, Metz and Chintala, 2016)."""

import argparse
import json
import os

import numpy as np
import torch
import torch.nn as nn
import torch.nn.functional as F
import torch.optim as optim
import torch.utils.data
import torchvision.datasets as dset
import torchvision.transforms as transforms
import torchvision.utils as vutils

NOISE, WIDTH = 64, 16


def up(inputs, outputs, stride=2, padding=1):
    return [nn.ConvTranspose2d(inputs, outputs, 4, stride, padding, bias=False), nn.BatchNorm2d(outputs), nn.ReLU(True)]


def down(inputs, outputs):
    return [nn.Conv2d(inputs, outputs, 4, 2, 1, bias=False), nn.BatchNorm2d(outputs), nn.LeakyReLU(0.2, inplace=True)]


class Generator(nn.Module):
    def __init__(self):
        super().__init__()
        self.main = nn.Sequential(
            *up(NOISE, 4 * WIDTH, stride=1, padding=0),
            *up(4 * WIDTH, 2 * WIDTH),
            *up(2 * WIDTH, WIDTH),
            nn.ConvTranspose2d(WIDTH, 1, 4, 2, 1, bias=False),
            nn.Tanh(),
        )

    def forward(self, z):
        return self.main(z)


class Discriminator(nn.Module):
    def __init__(self):
        super().__init__()
        self.main = nn.Sequential(
            nn.Conv2d(1, WIDTH, 4, 2, 1, bias=False),
            nn.LeakyReLU(0.2, inplace=True),
            *down(WIDTH, 2 * WIDTH),
            *down(2 * WIDTH, 4 * WIDTH),
            nn.Conv2d(4 * WIDTH, 1, 4, bias=False),
            nn.Sigmoid(),
        )

    def forward(self, images):
        return self.main(images).view(-1)


def initialise(module):
    if "Conv" in module.__class__.__name__:
        nn.init.normal_(module.weight.data, 0.0, 0.02)
    elif "BatchNorm" in module.__class__.__name__:
        nn.init.normal_(module.weight.data, 1.0, 0.02)
        nn.init.constant_(module.bias.data, 0)


def frechet_distance(real, fake):
    """Between Gaussians fitted to the two sets of images, shrunk to 8 by 8. Lower is better."""
    a, b = (F.avg_pool2d(images, 4).flatten(1).cpu().numpy().astype(np.float64) for images in (real, fake))
    first, second = np.cov(a.T), np.cov(b.T)
    shared = np.sqrt(np.linalg.eigvals(first @ second).real.clip(0)).sum()
    return float(np.sum((a.mean(0) - b.mean(0)) ** 2) + np.trace(first + second) - 2 * shared)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", default="data", help="where MNIST is, or is downloaded to")
    parser.add_argument("--out", default="runs/dcgan")
    parser.add_argument("--steps", type=int, default=400, help="at most one epoch")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true", help="a few batches only")
    args = parser.parse_args()
    steps, scored = (5, 128) if args.quick else (args.steps, 1024)
    os.makedirs(args.out, exist_ok=True)
    torch.manual_seed(args.seed)
    device = torch.device("cuda:0" if torch.cuda.is_available() else "cpu")

    transform = transforms.Compose([transforms.Resize(32), transforms.ToTensor(), transforms.Normalize((0.5,), (0.5,))])
    dataset = dset.MNIST(root=args.data, download=True, transform=transform)
    loader = torch.utils.data.DataLoader(dataset, batch_size=64, shuffle=True, drop_last=True)

    generator, discriminator = Generator().to(device).apply(initialise), Discriminator().to(device).apply(initialise)
    optimizer_g = optim.Adam(generator.parameters(), lr=1e-3, betas=(0.5, 0.999))
    optimizer_d = optim.Adam(discriminator.parameters(), lr=2e-4, betas=(0.5, 0.999))
    criterion = nn.BCELoss()
    fixed_noise = torch.randn(64, NOISE, 1, 1, device=device)
    losses_g, losses_d = [], []

    for step, (real, _) in zip(range(1, steps + 1), loader):
        real = real.to(device)
        label = torch.full((real.size(0),), 1.0, dtype=real.dtype, device=device)

        discriminator.zero_grad()
        output = discriminator(real)
        loss_real = criterion(output, label)
        loss_real.backward()
        on_real = output.mean().item()
        fake = generator(torch.randn(real.size(0), NOISE, 1, 1, device=device))
        label.fill_(0.0)
        output = discriminator(fake.detach())
        loss_fake = criterion(output, label)
        loss_fake.backward()
        on_fake = output.mean().item()
        optimizer_d.step()

        generator.zero_grad()
        label.fill_(1.0)
        loss_g = criterion(discriminator(fake), label)
        loss_g.backward()
        optimizer_g.step()

        losses_g.append(loss_g.item())
        losses_d.append((loss_real + loss_fake).item())
        if step % 100 == 0 or step == steps:
            print(
                f"[{step}/{steps}] D {losses_d[-1]:.3f} G {losses_g[-1]:.3f} D(x) {on_real:.3f} D(G(z)) {on_fake:.3f}"
            )
            with torch.no_grad():
                vutils.save_image(generator(fixed_noise), f"{args.out}/fake_{step:04d}.png", normalize=True)

    torch.save({"generator": generator.state_dict(), "discriminator": discriminator.state_dict()}, f"{args.out}/gan.pt")
    with torch.no_grad():
        fake = torch.cat([generator(torch.randn_like(fixed_noise)) for _ in range(scored // 64)])
    real, _ = next(iter(torch.utils.data.DataLoader(dataset, batch_size=scored)))
    print(json.dumps({"frechet": frechet_distance(real, fake), "generator_loss": float(np.mean(losses_g[-100:]))}))


if __name__ == "__main__":
    main()
