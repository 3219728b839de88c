"""A network learns Burgers' equation from its residual alone (Raissi, Perdikaris and Karniadakis, 2019).

u_t + u u_x = nu u_xx for x in [-1, 1] and t in [0, 1], with u(x, 0) = -sin(pi x) and u = 0 at both ends.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import torch
import torch.nn as nn

NU = 0.1 / np.pi


def exact(x, t):
    """By the Cole-Hopf transform, with its integrals taken by Gauss-Hermite quadrature."""
    nodes, weights = np.polynomial.hermite.hermgauss(60)
    y = x - 2 * np.sqrt(NU * t) * nodes
    heat = weights * np.exp(-np.cos(np.pi * y) / (2 * np.pi * NU))
    return -(np.sin(np.pi * y) * heat).sum(1, keepdims=True) / heat.sum(1, keepdims=True)


class PINN(nn.Module):
    def __init__(self, sizes=(2, 32, 32, 32, 1)):
        super().__init__()
        self.layers = nn.ModuleList(nn.Linear(sizes[i], sizes[i + 1]) for i in range(len(sizes) - 1))
        for layer in self.layers:
            nn.init.xavier_normal_(layer.weight)
            nn.init.zeros_(layer.bias)

    def forward(self, x, t):
        h = torch.cat([x, t], dim=1)
        for layer in self.layers[:-1]:
            h = torch.tanh(layer(h))
        return self.layers[-1](h)


def derivative(y, x):
    return torch.autograd.grad(y, x, grad_outputs=torch.ones_like(y), create_graph=True)[0]


def collocation_points(count):
    return (2 * torch.rand(count, 1) - 1).requires_grad_(True), torch.rand(count, 1, requires_grad=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/physics_informed"))
    parser.add_argument("--adam-steps", type=int, default=2000)
    parser.add_argument("--lbfgs-steps", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true", help="a few steps only")
    args = parser.parse_args()
    adam_steps, lbfgs_steps = (10, 5) if args.quick else (args.adam_steps, args.lbfgs_steps)
    args.out.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(args.seed)

    start, times = torch.linspace(-1, 1, 100).view(-1, 1), torch.linspace(0, 1, 50).view(-1, 1)
    known_x = torch.cat([start, -torch.ones_like(times), torch.ones_like(times)])
    known_t = torch.cat([torch.zeros_like(start), times, times])
    known_u = torch.cat([-torch.sin(np.pi * start), torch.zeros(100, 1)])
    model = PINN()

    def total_loss(x, t):
        u = model(x, t)
        u_x = derivative(u, x)
        residual = derivative(u, t) + u * u_x - NU * derivative(u_x, x)
        return torch.mean(residual**2) + torch.mean((model(known_x, known_t) - known_u) ** 2)

    adam = torch.optim.Adam(model.parameters(), lr=5e-3)
    scheduler = torch.optim.lr_scheduler.StepLR(adam, step_size=500, gamma=0.6)
    for step in range(adam_steps):
        adam.zero_grad()
        loss = total_loss(*collocation_points(1000))
        loss.backward()
        adam.step()
        scheduler.step()
        if step % 250 == 0:
            print(f"Adam step {step}: loss {loss.item():.3e}")

    points, losses = collocation_points(2000), []
    lbfgs = torch.optim.LBFGS(model.parameters(), max_iter=lbfgs_steps, history_size=50, line_search_fn="strong_wolfe")

    def closure():
        lbfgs.zero_grad()
        loss = total_loss(*points)
        loss.backward()
        losses.append(loss.item())
        if len(losses) % 100 == 0:
            print(f"L-BFGS evaluation {len(losses)}: loss {losses[-1]:.3e}")
        return loss

    lbfgs.step(closure)
    torch.save(model.state_dict(), args.out / "pinn.pt")

    x, t = (grid.reshape(-1, 1) for grid in torch.meshgrid(start.squeeze(), times.squeeze(), indexing="ij"))
    predicted, truth = model(x, t).detach().numpy(), exact(x.numpy(), t.numpy())
    error = np.linalg.norm(predicted - truth) / np.linalg.norm(truth)
    print(json.dumps({"relative_error": float(error), "loss": min(losses)}))


if __name__ == "__main__":
    main()
