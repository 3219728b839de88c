"""A GRU that forecasts the chaotic Mackey-Glass series twelve steps ahead, from noisy sliding windows."""

import argparse
import copy
import csv
import json
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

LOOKBACK, HORIZON = 48, 12


def mackey_glass(length, delay=17, substeps=10):
    """dx/dt = 0.2 x(t - delay) / (1 + x(t - delay)^10) - 0.1 x(t), by Euler's method (Mackey and Glass, 1977)."""
    x = [1.2] * (delay * substeps + 1)
    for _ in range((length + 500) * substeps):
        past = x[-1 - delay * substeps]
        x.append(x[-1] + (0.2 * past / (1 + past**10) - 0.1 * x[-1]) / substeps)
    return np.array(x[::substeps][-length:], dtype=np.float32)


class Windows(Dataset):
    def __init__(self, series, jitter=0.0):
        self.series = torch.from_numpy(series).unsqueeze(-1)
        self.jitter = jitter

    def __len__(self):
        return len(self.series) - LOOKBACK - HORIZON + 1

    def __getitem__(self, i):
        past = self.series[i : i + LOOKBACK]
        if self.jitter:
            past = past + self.jitter * torch.randn_like(past)
        return past, self.series[i + LOOKBACK : i + LOOKBACK + HORIZON, 0]


class Forecaster(nn.Module):
    def __init__(self, hidden=64):
        super().__init__()
        self.gru = nn.GRU(1, hidden, batch_first=True)
        self.head = nn.Sequential(nn.Linear(hidden, hidden), nn.GELU(), nn.Linear(hidden, HORIZON))

    def forward(self, x):
        out, _ = self.gru(x)
        return self.head(out[:, -1, :])


def rmse(model, loader):
    model.eval()
    with torch.no_grad():
        errors = torch.cat([model(past) - future for past, future in loader])
    return errors.pow(2).mean().sqrt().item()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, default=Path("runs/time_series"))
    parser.add_argument("--epochs", type=int, default=8)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true", help="a few batches only")
    args = parser.parse_args()
    epochs, length = (1, 800) if args.quick else (args.epochs, 8000)
    args.out.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(args.seed)

    train, valid, test = np.split(mackey_glass(length), [int(0.7 * length), int(0.85 * length)])
    mean, std = train.mean(), train.std()
    train_loader = DataLoader(Windows((train - mean) / std, jitter=0.05), batch_size=32, shuffle=True)
    valid_loader, test_loader = (DataLoader(Windows((part - mean) / std), batch_size=256) for part in (valid, test))

    model = Forecaster()
    criterion = nn.HuberLoss()
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-3)
    scheduler = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, T_max=epochs)
    best_error, best_state = float("inf"), None

    with open(args.out / "history.csv", "w", newline="") as file:
        history = csv.writer(file)
        history.writerow(["epoch", "loss", "validation_rmse"])
        for epoch in range(1, epochs + 1):
            model.train()
            losses = []
            for past, future in train_loader:
                loss = criterion(model(past), future)
                optimizer.zero_grad()
                loss.backward()
                nn.utils.clip_grad_norm_(model.parameters(), max_norm=1.0)
                optimizer.step()
                losses.append(loss.item())
            scheduler.step()
            error = rmse(model, valid_loader)
            history.writerow([epoch, np.mean(losses), error])
            print(f"epoch {epoch:2d}  loss {np.mean(losses):.5f}  validation RMSE {error:.4f}")
            if error < best_error:
                best_error, best_state = error, copy.deepcopy(model.state_dict())

    model.load_state_dict(best_state)
    torch.save({"model": best_state, "mean": float(mean), "std": float(std)}, args.out / "forecaster.pt")
    print(json.dumps({"test_rmse": rmse(model, test_loader), "validation_rmse": best_error}))


if __name__ == "__main__":
    main()
