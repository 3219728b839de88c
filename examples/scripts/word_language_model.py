"""An LSTM that predicts the next word of Shakespeare, trained by truncated backpropagation through time."""

import argparse
import json
import math
import re
import time
from collections import Counter
from pathlib import Path

import torch
import torch.nn as nn
import torch.nn.functional as F

BATCH, WINDOW, VOCABULARY = 20, 35, 2000


def read_corpus(path):
    tokens = re.findall(r"[a-z']+|[.,;:?!\n]", path.read_text().lower())
    words = ["<unk>"] + [word for word, _ in Counter(tokens).most_common(VOCABULARY - 1)]
    ids = {word: i for i, word in enumerate(words)}
    return words, torch.tensor([ids.get(token, 0) for token in tokens], dtype=torch.long)


def in_columns(tokens):
    """[time, batch]: each column is a long stretch of the text."""
    rows = tokens.size(0) // BATCH
    return tokens.narrow(0, 0, rows * BATCH).view(BATCH, -1).t().contiguous()


def windows(columns):
    for start in range(0, columns.size(0) - 1, WINDOW):
        length = min(WINDOW, columns.size(0) - 1 - start)
        yield columns[start : start + length], columns[start + 1 : start + 1 + length].view(-1)


class LanguageModel(nn.Module):
    def __init__(self, words, width=128, dropout=0.1):
        super().__init__()
        self.embedding = nn.Embedding(words, width)
        self.lstm = nn.LSTM(width, width)
        self.drop = nn.Dropout(dropout)
        self.decoder = nn.Linear(width, words)
        self.decoder.weight = self.embedding.weight
        nn.init.uniform_(self.embedding.weight, -0.1, 0.1)

    def forward(self, tokens, hidden):
        output, hidden = self.lstm(self.drop(self.embedding(tokens)), hidden)
        return F.log_softmax(self.decoder(self.drop(output)).flatten(0, 1), dim=1), hidden

    def blank_state(self, batch):
        weight = next(self.parameters())
        return tuple(weight.new_zeros(self.lstm.num_layers, batch, self.lstm.hidden_size) for _ in range(2))


def evaluate(model, columns):
    model.eval()
    total, hidden = 0.0, model.blank_state(BATCH)
    with torch.no_grad():
        for tokens, targets in windows(columns):
            output, hidden = model(tokens, hidden)
            total += len(tokens) * F.nll_loss(output, targets).item()
    return total / (len(columns) - 1)


def train(model, optimizer, columns):
    model.train()
    total, hidden, started = 0.0, model.blank_state(BATCH), time.time()
    for step, (tokens, targets) in enumerate(windows(columns), 1):
        optimizer.zero_grad()
        output, hidden = model(tokens, tuple(part.detach() for part in hidden))
        loss = F.nll_loss(output, targets)
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 0.5)
        optimizer.step()
        total += loss.item()
        if step % 100 == 0:
            print(
                f"| batch {step:4d} | {(time.time() - started) * 10:5.1f} ms/batch | ppl {math.exp(total / 100):8.2f}"
            )
            total, started = 0.0, time.time()


@torch.no_grad()
def write(model, words, count):
    model.eval()
    token, hidden, text = torch.randint(len(words), (1, 1)), model.blank_state(1), []
    for _ in range(count):
        output, hidden = model(token, hidden)
        choice = torch.multinomial(output.squeeze().div(0.8).exp(), 1)[0]
        token.fill_(choice)
        text.append(words[choice])
    return " ".join(text)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("data"), help="holds tinyshakespeare/input.txt")
    parser.add_argument("--out", type=Path, default=Path("runs/word_language_model"))
    parser.add_argument("--epochs", type=int, default=1)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--quick", action="store_true", help="a few batches only")
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(args.seed)

    words, tokens = read_corpus(args.data / "tinyshakespeare" / "input.txt")
    tokens = tokens[:8000] if args.quick else tokens
    split = int(0.9 * len(tokens))
    train_data, valid_data = in_columns(tokens[:split]), in_columns(tokens[split:])
    model = LanguageModel(len(words))
    optimizer = torch.optim.Adam(model.parameters(), lr=5e-3)
    scheduler = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, factor=0.25, patience=0)

    best = math.inf
    for epoch in range(1, args.epochs + 1):
        train(model, optimizer, train_data)
        loss = evaluate(model, valid_data)
        scheduler.step(loss)
        print(f"| end of epoch {epoch} | validation ppl {math.exp(loss):.2f}")
        if loss < best:
            best = loss
            with open(args.out / "model.pt", "wb") as file:
                torch.save(model.state_dict(), file)

    model.load_state_dict(torch.load(args.out / "model.pt", weights_only=True))
    print(write(model, words, 10 if args.quick else 100))
    print(json.dumps({"perplexity": math.exp(best)}))


if __name__ == "__main__":
    main()
