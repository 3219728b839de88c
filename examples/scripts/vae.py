"""A variational autoencoder on MNIST (Kingma and Welling, 2014)."""

import argparse
import json
import os

import torch
from torch import nn, optim
from torch.distributions import Normal, kl_divergence
from torch.nn import functional as F
from torchvision import datasets, transforms
from torchvision.utils import save_image

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--data", default="data", help="where MNIST is, or is downloaded to")
parser.add_argument("--out", default="runs/vae")
parser.add_argument("--epochs", type=int, default=2)
parser.add_argument("--latent", type=int, default=20)
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--quick", action="store_true", help="a few batches only")
args = parser.parse_args()
os.makedirs(args.out, exist_ok=True)
torch.manual_seed(args.seed)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def loader(train):
    digits = datasets.MNIST(args.data, train=train, download=True, transform=transforms.ToTensor())
    if args.quick:
        digits = torch.utils.data.Subset(digits, range(1024))
    return torch.utils.data.DataLoader(digits, batch_size=128, shuffle=train)


class VAE(nn.Module):
    def __init__(self, latent):
        super().__init__()
        self.encoder = nn.Sequential(nn.Flatten(), nn.Linear(784, 400), nn.ReLU(), nn.Linear(400, 2 * latent))
        self.decoder = nn.Sequential(
            nn.Linear(latent, 400), nn.ReLU(), nn.Linear(400, 784), nn.Unflatten(1, (1, 28, 28))
        )

    def forward(self, x):
        mean, log_variance = self.encoder(x).chunk(2, dim=1)
        posterior = Normal(mean, torch.exp(0.5 * log_variance))
        return self.decoder(posterior.rsample()), posterior


def negative_elbo(x, logits, posterior):
    """Summed over the batch, in nats."""
    prior = Normal(torch.zeros_like(posterior.mean), torch.ones_like(posterior.stddev))
    return F.binary_cross_entropy_with_logits(logits, x, reduction="sum") + kl_divergence(posterior, prior).sum()


train_loader, test_loader = loader(True), loader(False)
model = VAE(args.latent).to(device)
optimizer = optim.Adam(model.parameters(), lr=1e-3)

for epoch in range(1, args.epochs + 1):
    model.train()
    train_loss = 0
    for step, (x, _) in enumerate(train_loader):
        x = x.to(device)
        optimizer.zero_grad()
        loss = negative_elbo(x, *model(x))
        loss.backward()
        train_loss += loss.item()
        optimizer.step()
        if step % 100 == 0:
            print(f"epoch {epoch} [{step}/{len(train_loader)}] loss {loss.item() / len(x):.2f}")

    model.eval()
    test_loss = 0
    with torch.no_grad():
        for step, (x, _) in enumerate(test_loader):
            x = x.to(device)
            logits, posterior = model(x)
            test_loss += negative_elbo(x, logits, posterior).item()
            if step == 0:
                save_image(torch.cat([x[:8], logits[:8].sigmoid()]).cpu(), f"{args.out}/reconstructed_{epoch}.png")
        samples = model.decoder(torch.randn(64, args.latent, device=device)).sigmoid()
        save_image(samples.cpu(), f"{args.out}/samples_{epoch}.png")
    train_loss, test_loss = train_loss / len(train_loader.dataset), test_loss / len(test_loader.dataset)
    print(f"epoch {epoch}: train {train_loss:.2f}, test {test_loss:.2f}")
    torch.save(model.state_dict(), f"{args.out}/vae.pt")

print(json.dumps({"test_nats": test_loss, "train_nats": train_loss}))
